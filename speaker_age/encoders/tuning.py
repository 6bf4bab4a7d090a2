"""Training low-rank adapters (LoRA) for Whisper, so that its hidden layers say more about age and less about the rest.

A small head on the pooled layers learns the ladder "older than q?" and the gender along with them. Only the adapters
are kept: a back end that is fitted afterwards, on whole windows, does at least as well as that head.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from speaker_age.encoders.whisper_torch import Tensor, TorchWhisper
from speaker_age.encoders.whisper_weights import DOWN, UP, WhisperWeights
from speaker_age.hints import Array
from speaker_age.settings import TuningSettings

ADAPTED = ("self_attn.q_proj", "self_attn.v_proj", "self_attn.out_proj", "fc1", "fc2")
FROZEN_BLOCKS = 2  # the first ones describe sound as such, and leaving them saves a quarter of the backward pass
ADAPTER_SCALE = 0.25
HEAD_WIDTH, HEAD_RATES, DROPOUT = 64, {"head.inner": 1e-3, "head.outer": 3e-3, "head.bias": 3e-3}, 0.2
WARM_UP_STEPS, WEIGHT_DECAY, MAX_GRADIENT = 60, 0.05, 20
FIRST_BATCHES = 16  # they give the scale of the pooled layers, and the head's first guess
MOMENTS = ("exp_avg", "exp_avg_sq")  # Adam's state for each tensor


class Batch(NamedTuple):
    spectrograms: Array  # (clips, frames, bands)
    speech: Array  # (clips, frames) of bool
    targets: Array  # (clips, outputs), from 0 to 1


@dataclass(frozen=True)
class TuningState:
    """All that it takes to carry on."""

    trained: dict[str, Array]
    moments: dict[str, list[Array]]
    mean: Array  # of the pooled layers before tuning
    deviation: Array
    steps_done: int
    loss: float  # the mean over the last run of steps

    def adapters(self) -> dict[str, Array]:
        """As WhisperWeights reads them. Half precision loses nothing that int8 would keep."""
        scales = {DOWN: 1, UP: ADAPTER_SCALE}
        kept = {name: scales[part] for name in self.trained if (part := name.rpartition(".")[2]) in scales}
        return {name: (scale * self.trained[name]).astype(np.float16) for name, scale in kept.items()}


class BatchesAhead:
    """The same batches as `batch_at`, made ahead by forked workers while the steps are asked for in order."""

    def __init__(self, batch_at: Callable[[int], Batch], steps: int, workers: int) -> None:
        self._batch_at, self._steps, self._workers = batch_at, steps, workers
        self._next_step: int | None = None
        self._coming: Iterator[Batch] = iter(())

    def __call__(self, step: int) -> Batch:
        from torch.utils.data import DataLoader

        if step != self._next_step:
            # The first is made here, so that the workers inherit the compiled loops and an error keeps its words.
            batch = self._batch_at(step)
            loader = DataLoader(
                range(step + 1, self._steps),
                batch_size=None,
                collate_fn=self._batch_at,
                num_workers=self._workers,
                multiprocessing_context="fork",
                worker_init_fn=lambda _: threadpool_limits(1),
            )
            self._coming = iter(loader)
        else:
            batch = next(self._coming)
        self._next_step = step + 1
        return batch


class Tuner:
    """`batch_at` gives the batch for a step. `importance`, (outputs,), weighs the loss of each target."""

    def __init__(
        self,
        weights: WhisperWeights,
        layers: Sequence[int],
        batch_at: Callable[[int], Batch],
        importance: Array,
        settings: TuningSettings,
        device: str,
    ) -> None:
        import torch

        self.torch, self.batch_at, self.settings, self.device = torch, batch_at, settings, device
        self.encoder = TorchWhisper(weights, layers, device, half=_has_bfloat16(device))
        self.importance = torch.tensor(importance, dtype=torch.float32, device=device)
        first = min(FROZEN_BLOCKS, max(layers) - 1)
        self.matrices = [f"layers.{block}.{name}" for block in range(first, max(layers)) for name in ADAPTED]

    def start(self, rng: np.random.Generator) -> TuningState:
        """Adapters that change nothing yet, and a head that gives the usual answer."""
        self.encoder.adapters = {}
        batches = [self.batch_at(step) for step in range(min(FIRST_BATCHES, self.settings.tuning_steps))]
        with self.torch.no_grad():
            pooled = np.concatenate([self._pooled(batch).cpu().numpy() for batch in batches])
        usual = np.concatenate([batch.targets for batch in batches]).mean(axis=0).clip(0.01, 0.97)
        trained = {
            "head.inner": rng.normal(0, 0.007, (HEAD_WIDTH, pooled.shape[1])),
            "head.outer": rng.normal(0, 0.07, (len(usual), HEAD_WIDTH)),
            "head.bias": np.log(usual / (1 - usual)),
        }
        for name in self.matrices:
            outputs, inputs = self.encoder.tensors[f"{name}.weight"].shape
            trained[f"{name}.{DOWN}"] = rng.normal(0, inputs**-0.5, (self.settings.tuning_rank, inputs))
            trained[f"{name}.{UP}"] = np.zeros((outputs, self.settings.tuning_rank))
        trained = {name: tensor.astype(np.float32) for name, tensor in trained.items()}
        moments = {name: [np.zeros_like(tensor) for _ in MOMENTS] for name, tensor in trained.items()}
        return TuningState(trained, moments, pooled.mean(axis=0), pooled.std(axis=0) + np.float32(1e-6), 0, 0.0)

    def advance(self, state: TuningState, steps: int, on_step: Callable[[], object]) -> TuningState:
        """Each step follows its own number alone, so a run that is resumed gives the numbers of an undisturbed one."""
        trained = {name: self._put(array).requires_grad_() for name, array in state.trained.items()}
        optimiser, losses = self._optimiser(trained, state), []
        for step in range(state.steps_done, state.steps_done + steps):
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min((step + 1) / WARM_UP_STEPS, 1 - step / self.settings.tuning_steps)
            batch = self.batch_at(step)
            self.torch.manual_seed(step)
            loss = self._loss(batch, trained, state)
            optimiser.zero_grad()
            loss.backward()
            self.torch.nn.utils.clip_grad_norm_(list(trained.values()), MAX_GRADIENT)
            optimiser.step()
            losses.append(loss.item())
            on_step()
        return TuningState(
            {name: tensor.detach().cpu().numpy() for name, tensor in trained.items()},
            {name: [optimiser.state[each][key].cpu().numpy() for key in MOMENTS] for name, each in trained.items()},
            state.mean,
            state.deviation,
            state.steps_done + steps,
            float(np.mean(losses)),
        )

    def _optimiser(self, trained: dict[str, Tensor], state: TuningState) -> Tensor:
        adapters = [tensor for name, tensor in trained.items() if name not in HEAD_RATES]
        groups = [{"params": adapters, "peak": self.settings.tuning_rate, "weight_decay": WEIGHT_DECAY}] + [
            {"params": [trained[name]], "peak": rate, "weight_decay": WEIGHT_DECAY if name == "head.inner" else 0}
            for name, rate in HEAD_RATES.items()
        ]
        optimiser = self.torch.optim.AdamW(groups, betas=(0.9, 0.98))
        for name, tensor in trained.items():
            moments = dict(zip(MOMENTS, map(self._put, state.moments[name]), strict=True))
            optimiser.state[tensor] = {"step": self.torch.tensor(float(state.steps_done)), **moments}
        return optimiser

    def _loss(self, batch: Batch, trained: dict[str, Tensor], state: TuningState) -> Tensor:
        functional = self.torch.nn.functional
        self.encoder.adapters = {
            name: (trained[f"{name}.{DOWN}"], ADAPTER_SCALE * trained[f"{name}.{UP}"]) for name in self.matrices
        }
        pooled = (self._pooled(batch) - self._put(state.mean)) / self._put(state.deviation) * 2 / len(state.mean) ** 0.5
        inner = functional.linear(functional.dropout(pooled, DROPOUT), trained["head.inner"])
        logits = functional.linear(inner, trained["head.outer"], trained["head.bias"])
        losses = functional.binary_cross_entropy_with_logits(logits, self._put(batch.targets), reduction="none")
        return (losses @ self.importance).mean()

    def _pooled(self, batch: Batch) -> Tensor:
        """As Encoder.embed pools, but with gradients. -> (clips, layers * 2 * width)."""
        shares = self._put(batch.speech[:, ::2] + 1e-4)
        shares = (shares / shares.sum(1, keepdim=True))[:, None]
        parts = []
        for states in self.encoder.hidden_states(self._put(batch.spectrograms)):
            mean = shares @ states
            parts += [mean[:, 0], (shares @ states.square() - mean.square())[:, 0].clamp(min=1e-6).sqrt()]
        return self.torch.cat(parts, 1)

    def _put(self, array: Array) -> Tensor:
        return self.torch.tensor(array, dtype=self.torch.float32, device=self.device)


def _has_bfloat16(device: str) -> bool:
    """In hardware. It is three times as fast as float32 there, and far slower anywhere else."""
    import torch

    if device != "cpu":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
