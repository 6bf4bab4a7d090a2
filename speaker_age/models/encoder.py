"""Pooled hidden layers of a pretrained speech encoder: Whisper, or the wav2vec 2.0 family.

torch and transformers are an optional extra and slow to load, so they are imported only when an Encoder is made.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array
from speaker_age.models.torch_arrays import torch_device

MODEL_TYPES = ("whisper", "wav2vec2", "wavlm", "hubert")
RATE = 16000
HOP = 160  # samples for each frame of the speech mask
FRAMES_PER_STATE = 2  # all these encoders give one hidden state every 20 ms
MIN_FRAMES = 10  # a little more than their convolutions span
WINDOW_FRAMES = 1000  # attention costs the square of the length, and a voice is plain well within 10 s
SPEECH_LEVEL = 0.05  # root mean square of ordinary recorded speech; Whisper does not normalise its input


class Encoder:
    """Turns a clip into one vector. Layer k is the output of the k-th transformer block, and 0 the first one's input.

    `embed` changes nothing in the object, so threads may share one. torch itself is kept to a single thread, which
    is the faster way to use several cores on short clips.
    """

    def __init__(self, name: str, layers: Sequence[int], device: str) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise UserError(
                "a pretrained encoder needs torch and transformers: run utils/install.sh encoder"
            ) from error
        torch.set_num_threads(1)

        self._layers = list(layers)
        self._device = torch_device(device)
        config = _shallow_config(name, self._layers)
        model = _load_model(name, config)
        self._log_mel = None
        if config.model_type == "whisper":
            self._log_mel = transformers.WhisperFeatureExtractor(feature_size=config.num_mel_bins)
            model = model.encoder
        elif config.do_stable_layer_norm:
            model.encoder.layer_norm = torch.nn.Identity()  # it belongs after the whole stack, not after our part
        self._model = model.to(self._device).eval()

    def embed(self, samples: Array, rate: int, speech: Array) -> Array:
        """(samples,) and a mask (10 ms frames,) -> (layers * 2 * width,): mean, then deviation, layer by layer."""
        if rate != RATE:
            samples = soxr.resample(samples.astype(np.float32), rate, RATE)
        speech = speech[: len(samples) // HOP]
        if len(samples) < MIN_FRAMES * HOP or not speech.any():
            raise UnusableAudio("too little speech for the encoder")
        samples = _at_speech_level(samples, speech)

        count, total, squares = 0, 0.0, 0.0
        for start, end in _windows(len(samples) // HOP):
            wanted = np.flatnonzero(speech[start:end:FRAMES_PER_STATE])
            if len(wanted):
                states = self._hidden_states(samples[start * HOP : end * HOP])
                states = states[:, wanted[wanted < states.shape[1]]].astype(np.float64)
                count += states.shape[1]
                total += states.sum(axis=1)
                squares += np.square(states).sum(axis=1)
        if not count:
            raise UnusableAudio("too little speech for the encoder")
        mean = total / count
        deviation = np.sqrt(np.maximum(squares / count - mean**2, 0))
        return np.stack([mean, deviation], axis=1).ravel().astype(np.float32)

    def _hidden_states(self, samples: Array) -> Array:
        """(samples,) -> (layers, states, width)."""
        import torch

        with torch.inference_mode():
            if self._log_mel is None:
                standard = (samples - samples.mean()) / np.sqrt(samples.var() + 1e-12)
                waveform = torch.from_numpy(standard)[None].to(self._device)
                states = self._model(waveform, output_hidden_states=True).hidden_states
            else:
                spectra = self._log_mel(samples, sampling_rate=RATE, padding="longest", return_tensors="pt")
                states = _whisper_states(self._model, spectra.input_features.to(self._device))
            return torch.cat([states[layer] for layer in self._layers]).cpu().numpy()


def save_encoder(name: str, layers: Sequence[int], folder: Path) -> None:
    """Write a model folder with only the weights that these layers need."""
    model = _load_model(name, _shallow_config(name, layers))
    kept = {key: value for key, value in model.state_dict().items() if not key.startswith("decoder.")}
    model.save_pretrained(folder, state_dict=kept)


def _whisper_states(encoder: Any, spectra: Any) -> list[Any]:
    """Whisper's hidden states on (1, bands, frames). Its own `forward` takes only audio that is padded to 30 s."""
    from torch.nn.functional import gelu

    hidden = gelu(encoder.conv2(gelu(encoder.conv1(spectra)))).transpose(1, 2).contiguous()
    states = [hidden + encoder.embed_positions.weight[: hidden.shape[1]]]
    for block in encoder.layers:
        states.append(block(states[-1], None))
    return states


def _windows(frames: int) -> list[tuple[int, int]]:
    """The fewest windows that cover the frames, all of about one length so that none is a scrap."""
    count = -(-frames // WINDOW_FRAMES)
    return list(pairwise(frames * index // count for index in range(count + 1)))


def _at_speech_level(samples: Array, speech: Array) -> Array:
    """The samples as float32, without their offset and scaled so that the speech frames have SPEECH_LEVEL."""
    centred = samples.astype(np.float32)
    centred -= centred.mean()
    frames = centred[: len(speech) * HOP].reshape(-1, HOP)
    power = np.einsum("ij,ij->i", frames, frames)[speech].mean() / HOP
    if not power > 0:
        raise UnusableAudio("the audio is silent")
    centred *= SPEECH_LEVEL / np.sqrt(power)
    return centred


def _shallow_config(name: str, layers: Sequence[int]) -> Any:
    """The model's configuration, cut off after the deepest of the layers."""
    from transformers import AutoConfig

    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot load the encoder '{name}': name a model folder, or a Hugging Face model and check the connection"
        ) from error
    if config.model_type not in MODEL_TYPES:
        raise UserError(f"the encoder '{name}' is a {config.model_type} model: use one of {', '.join(MODEL_TYPES)}")
    depth = config.num_hidden_layers
    if not layers or min(layers) < 0 or max(layers) > depth:
        raise UserError(f"the encoder '{name}' has layers 0 to {depth}, not {list(layers)}: choose among those")
    config.num_hidden_layers = max(*layers, 1)
    if config.model_type == "whisper":
        config.decoder_layers = 0
    return config


def _load_model(name: str, config: Any) -> Any:
    import torch
    from safetensors import SafetensorError
    from transformers import AutoModel, logging

    # The weights of a decoder and of deeper layers are left out on purpose, which transformers would report.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = AutoModel.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except (OSError, RuntimeError, SafetensorError) as error:
        raise UserError(
            f"cannot load the weights of the encoder '{name}': it needs a whole model.safetensors"
        ) from error
    # transformers fills missing weights at random. Only pretraining uses the mask embedding, and many models omit it.
    missing = sorted(key for key in report["missing_keys"] if not key.startswith(("decoder.", "masked_spec_embed")))
    if missing:
        raise UserError(f"the encoder '{name}' lacks weights such as {missing[0]}: use a complete model")
    return model
