"""The mean and deviation of a pretrained encoder's hidden layers over the speech."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from speaker_age.encoders.encoder import Encoder, is_whisper, save_encoder
from speaker_age.encoders.transformers_models import require_extra
from speaker_age.encoders.whisper_weights import encoder_config
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.vectors.kind import Context, Pretrained, VectorKind

FOLDER = "encoder"  # in a model folder


def _make(context: Context) -> Callable[[Array], Array]:
    encoder, rate = Encoder(context.settings.encoder, context.settings.run.device), context.rate
    return lambda samples: encoder.embed(samples, rate)


def _size(settings: Settings) -> int:
    config = encoder_config(settings.encoder.encoder)
    return len(settings.encoder.encoder_layers) * 2 * config.get("d_model", config.get("hidden_size", 0))


def _check(settings: Settings) -> None:
    if not is_whisper(settings.encoder):
        require_extra(settings.encoder.encoder)


def _files(settings: Settings) -> list[Path]:
    return sorted(Path(settings.encoder.encoder).glob("*.safetensors"))


def _export(settings: Settings, model: Path) -> Settings:
    name = settings.encoder.encoder
    save_encoder(settings.encoder, None, model / FOLDER)
    return _named(settings, FOLDER) if Path(name).exists() else settings  # a folder's name is nobody else's business


def _restore(settings: Settings, model: Path) -> Settings:
    return _named(settings, str(model.resolve() / FOLDER))


def _named(settings: Settings, name: str) -> Settings:
    return replace(settings, encoder=replace(settings.encoder, encoder=name))


ENCODER = VectorKind(
    "audio",
    _make,
    _size,
    ("encoder",),
    fusion_weight=4.0,
    pretrained=Pretrained(FOLDER, _check, _files, _export, _restore),
)
