"""Pooled hidden layers of a pretrained speech encoder: Whisper, or the wav2vec 2.0 family."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import soxr

from speaker_age.dsp.features import find_speech
from speaker_age.dsp.log_mel import HOP, RATE
from speaker_age.encoders import transformers_models
from speaker_age.encoders.whisper_onnx import OnnxWhisper
from speaker_age.encoders.whisper_torch import TorchWhisper
from speaker_age.encoders.whisper_weights import WhisperWeights, encoder_config, read_adapters
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array
from speaker_age.models.torch_arrays import torch_device
from speaker_age.settings import EncoderSettings, FeatureSettings

MODEL_TYPES = ("whisper", *transformers_models.MODEL_TYPES)
FRAMES_PER_STATE = 2  # all these encoders give one hidden state every 20 ms
MIN_FRAMES = 10  # a little more than their convolutions span
PIECE_FRAMES = 1000  # attention costs the square of the length, and a voice is plain well within 10 s
SPEECH_LEVEL = 0.05  # root mean square of ordinary recorded speech; Whisper does not normalise its input
# An encoder expects a mask for 10 ms frames, whatever the cepstral front end has been set to.
DETECTION = FeatureSettings(frame_shift=10, min_speech=0)


class Encoder:
    """Turns a clip into one vector. Layer k is the output of the k-th transformer block, and 0 the first one's input.

    `embed` changes nothing in the object and uses one core, so threads may share one.
    """

    def __init__(self, settings: EncoderSettings, device: str = "cpu", adapters: Path | None = None) -> None:
        self._pause = settings.encoder_pause
        self._voice_detector = read_adapters(adapters).get(detector_name(settings)) if adapters else None
        self._hidden_states: Callable[[Array], list[Array]]
        if not is_whisper(settings):
            if adapters:
                raise UserError(f"only Whisper takes adapters, and the encoder '{settings.encoder}' is none.")
            self._hidden_states = transformers_models.Wav2Vec(settings.encoder, settings.encoder_layers, device)
        elif device == "cpu":
            int8 = settings.encoder_precision == "int8"
            self._hidden_states = OnnxWhisper(whisper_weights(settings, adapters), settings.encoder_layers, int8)
        else:
            place = torch_device(device)
            self._hidden_states = TorchWhisper(whisper_weights(settings, adapters), settings.encoder_layers, place)

    def embed(self, samples: Array, rate: int, speech: Array | None = None) -> Array:
        """(samples,) -> (layers * 2 * width,): the mean over the speech, then the deviation, layer by layer."""
        samples, speech = prepared(samples, rate, self._pause, speech)
        pieces = []
        for start, end in _pieces(len(samples) // HOP):
            wanted = np.flatnonzero(speech[start:end:FRAMES_PER_STATE])
            if len(wanted):
                layers = self._hidden_states(samples[start * HOP : end * HOP])
                pieces.append([states[wanted[wanted < len(states)]] for states in layers])
        if not sum(len(piece[0]) for piece in pieces):
            raise UnusableAudio("too little speech for the encoder")
        vector = np.concatenate([_mean_and_deviation(np.concatenate(states)) for states in zip(*pieces, strict=True)])
        if self._voice_detector is not None and np.r_[vector, 1] @ self._voice_detector < 0:
            raise UnusableAudio("music or another sound, not speech")
        return vector


def detector_name(settings: EncoderSettings) -> str:
    """Of the tensor among the adapters that tells a voice from music, which holds only for the same layers."""
    return "voice_detector." + "_".join(map(str, settings.encoder_layers))


def is_whisper(settings: EncoderSettings) -> bool:
    """Raises UserError for an encoder that cannot be used with these layers."""
    name, layers = settings.encoder, settings.encoder_layers
    config = encoder_config(name)
    if (kind := config.get("model_type")) not in MODEL_TYPES:
        raise UserError(f"the encoder '{name}' is a {kind} model: use one of {', '.join(MODEL_TYPES)}")
    depth = config["encoder_layers" if kind == "whisper" else "num_hidden_layers"]
    if not layers or min(layers) < 0 or max(layers) > depth:
        raise UserError(f"the encoder '{name}' has layers 0 to {depth}, not {list(layers)}: choose among those")
    return kind == "whisper"


def whisper_weights(settings: EncoderSettings, adapters: Path | None = None) -> WhisperWeights:
    return WhisperWeights(settings.encoder, max(settings.encoder_layers), adapters)


def save_encoder(settings: EncoderSettings, adapters: Path | None, folder: Path) -> None:
    """Write a model folder with only the weights that these layers need."""
    if not is_whisper(settings):
        return transformers_models.save(settings.encoder, settings.encoder_layers, folder)
    weights = whisper_weights(settings, adapters)
    weights.save(folder)
    if settings.encoder_precision == "int8":
        OnnxWhisper(weights, settings.encoder_layers, int8=True).save_graph(folder)
    return None


def prepared(samples: Array, rate: int, pause: float, speech: Array | None = None) -> tuple[Array, Array]:
    """What an encoder hears, in use and in training: 16 kHz, at SPEECH_LEVEL, with pauses cut to `pause` seconds.

    `speech` marks the frames of 10 ms, and is found if it is not given. -> (samples,), and its mask.
    """
    speech = find_speech(samples, rate, DETECTION)[0] if speech is None else speech
    samples = samples.astype(np.float32) if rate == RATE else soxr.resample(samples.astype(np.float32), rate, RATE)
    speech = speech[: len(samples) // HOP]
    if len(samples) < MIN_FRAMES * HOP or not speech.any():
        raise UnusableAudio("too little speech for the encoder")
    samples -= samples.mean()
    frames = samples[: len(speech) * HOP].reshape(-1, HOP)
    power = np.vecdot(frames, frames)[speech].mean() / HOP
    if not power > 0:
        raise UnusableAudio("the audio is silent")
    samples *= SPEECH_LEVEL / np.sqrt(power)
    if not pause:
        return samples, speech
    reach = max(round(pause * RATE / HOP / 2), 1)
    kept = np.convolve(speech, np.ones(2 * reach + 1))[reach:-reach] > 0
    return (frames[kept].ravel(), speech[kept]) if np.count_nonzero(kept) >= MIN_FRAMES else (samples, speech)


def _pieces(frames: int) -> list[tuple[int, int]]:
    """The fewest that cover the frames, all of about one length so that none is a scrap."""
    count = -(-frames // PIECE_FRAMES)
    return list(pairwise(frames * index // count for index in range(count + 1)))


def _mean_and_deviation(states: Array) -> Array:
    """(states, width) -> (2 * width,)."""
    mean = states.mean(axis=0)
    centred = states - mean
    return np.concatenate([mean, np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(states))])
