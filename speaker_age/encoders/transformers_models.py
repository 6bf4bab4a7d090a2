"""The wav2vec 2.0 family, through transformers. That and torch are an optional extra, and slow to load."""

import os
import pickle
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.errors import UserError
from speaker_age.hints import Array
from speaker_age.models.torch_arrays import torch_device

MODEL_TYPES = ("wav2vec2", "wavlm", "hubert")


class Wav2Vec:
    """torch is kept to a single thread, which is the faster way to use several cores on short clips."""

    def __init__(self, name: str, layers: Sequence[int], device: str) -> None:
        model = _load(name, layers)
        import torch

        torch.set_num_threads(1)
        torch.backends.cudnn.allow_tf32 = False  # or a GPU would convolve with ten bits of precision
        if model.config.do_stable_layer_norm:
            model.encoder.layer_norm = torch.nn.Identity()  # it belongs after the whole stack, not after our part
        self._layers, self._device = list(layers), torch_device(device)
        self._model = model.to(self._device).eval()

    def __call__(self, samples: Array) -> list[Array]:
        """(samples,) at 16 kHz -> (states, width) for each layer."""
        import torch

        standard = (samples - samples.mean()) / np.sqrt(samples.var() + 1e-12)
        with torch.inference_mode():
            states = self._model(torch.from_numpy(standard)[None].to(self._device), output_hidden_states=True)
            return [states.hidden_states[layer][0].cpu().numpy() for layer in self._layers]


def require_extra(name: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise UserError(f"the encoder '{name}' needs torch and transformers. Install them: utils/install.sh encoder")


def save(name: str, layers: Sequence[int], folder: Path) -> None:
    _load(name, layers).save_pretrained(folder)


def _load(name: str, layers: Sequence[int]) -> Any:
    """The model, cut off after the deepest of the layers."""
    require_extra(name)
    import torch
    from safetensors import SafetensorError
    from transformers import AutoConfig, AutoModel, logging

    # The weights of deeper layers are left out on purpose, which transformers would report.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # or it would ask a service of the hub to convert a pickle
    try:
        model, report = AutoModel.from_pretrained(
            name,
            config=AutoConfig.from_pretrained(name, num_hidden_layers=max(*layers, 1), trust_remote_code=False),
            dtype=torch.float32,
            weights_only=True,  # WavLM is published as a pickle, of which only the tensors may be read
            trust_remote_code=False,
            output_loading_info=True,
        )
    except (pickle.UnpicklingError, EOFError) as error:
        raise UserError(f"the weights of the encoder '{name}' are damaged, or hold more than tensors") from error
    except (OSError, RuntimeError, SafetensorError) as error:
        remedy = "it needs a whole model.safetensors or pytorch_model.bin"
        if not Path(name).is_dir():
            remedy = "either the download failed, so check the connection, or the hub has no weights for it"
        raise UserError(f"cannot load the weights of the encoder '{name}': {remedy}") from error
    # transformers fills missing weights at random. Only pretraining uses the mask embedding, and many models omit it.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("masked_spec_embed")):
        raise UserError(f"the encoder '{name}' lacks weights such as {missing[0]}: use a complete model")
    return model
