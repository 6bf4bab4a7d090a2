"""Whisper's encoder in torch, for a GPU and for training adapters. torch is an optional extra, and slow to load."""

from collections.abc import Sequence
from typing import Any

from speaker_age.dsp.log_mel import log_mel
from speaker_age.encoders.whisper_weights import WhisperWeights
from speaker_age.hints import Array

Tensor = Any


class TorchWhisper:
    """`adapters` maps a matrix's name to the pair (down, up) that is being trained for it."""

    def __init__(self, weights: WhisperWeights, layers: Sequence[int], device: str, half: bool = False) -> None:
        import torch

        self.layers, self.device, self.heads, self.bands = list(layers), device, weights.heads, weights.bands
        self.dtype = torch.bfloat16 if half else torch.float32
        self.adapters: dict[str, tuple[Tensor, Tensor]] = {}
        # The sum that runs through the blocks stays in float32, and so does all that is applied to it directly.
        self.tensors = {
            name: torch.tensor(weights[name], device=device).to(
                torch.float32 if "norm" in name or "embed" in name else self.dtype
            )
            for name in weights.names
        }

    def __call__(self, samples: Array) -> list[Array]:
        """(samples,) at 16 kHz -> (states, width) for each layer."""
        import torch

        with torch.inference_mode():
            spectrograms = torch.from_numpy(log_mel(samples, self.bands))[None].to(self.device)
            return [states[0].cpu().numpy() for states in self.hidden_states(spectrograms)]

    def hidden_states(self, spectrograms: Tensor) -> list[Tensor]:
        """(clips, frames, bands) -> (clips, frames / 2, width) for each layer."""
        from torch.nn.functional import gelu

        hidden = spectrograms.to(self.dtype)
        for name, stride in ("conv1", 1), ("conv2", 2):
            hidden = gelu(self._convolution(hidden, name, stride))
        states = [hidden + self.tensors["embed_positions.weight"][: hidden.shape[1]]]
        for block in range(max(self.layers)):
            states.append(self._block(states[-1], f"layers.{block}"))
        return [states[layer] for layer in self.layers]

    def _convolution(self, hidden: Tensor, name: str, stride: int) -> Tensor:
        """As a matrix product, which on a GPU keeps the precision of float32 where cuDNN may not."""
        from torch.nn.functional import linear, pad

        patches = pad(hidden, (0, 0, 1, 1)).unfold(1, 3, stride).flatten(2)
        return linear(patches, self.tensors[f"{name}.weight"].flatten(1), self.tensors[f"{name}.bias"])

    def _block(self, hidden: Tensor, name: str) -> Tensor:
        from torch.nn.functional import gelu, scaled_dot_product_attention

        normed = self._norm(hidden, f"{name}.self_attn_layer_norm")
        parts = (self._linear(normed, f"{name}.self_attn.{part}_proj") for part in "qkv")
        attended = scaled_dot_product_attention(
            *(part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        )
        hidden = hidden + self._linear(attended.transpose(1, 2).flatten(2), f"{name}.self_attn.out_proj")
        widened = gelu(self._linear(self._norm(hidden, f"{name}.final_layer_norm"), f"{name}.fc1"))
        return hidden + self._linear(widened, f"{name}.fc2")

    def _norm(self, hidden: Tensor, name: str) -> Tensor:
        from torch.nn.functional import layer_norm

        weight, bias = self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        return layer_norm(hidden, weight.shape, weight, bias).to(self.dtype)

    def _linear(self, inputs: Tensor, name: str) -> Tensor:
        from torch.nn.functional import linear

        outputs = linear(inputs, self.tensors[f"{name}.weight"], self.tensors.get(f"{name}.bias"))
        if name not in self.adapters:
            return outputs
        down, up = (matrix.to(self.dtype) for matrix in self.adapters[name])
        return outputs.flatten(0, 1).addmm(linear(inputs, down).flatten(0, 1), up.T).view(outputs.shape)
