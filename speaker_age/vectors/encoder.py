"""The mean and deviation of a pretrained encoder's hidden layers over the speech."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from speaker_age.encoders.encoder import Encoder, is_whisper, save_encoder
from speaker_age.encoders.hub import PINNED
from speaker_age.encoders.transformers_models import require_extra
from speaker_age.encoders.whisper_weights import encoder_config
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.vectors.kind import Context, Pretrained, VectorKind

FOLDER = "encoder"  # in a model folder
ADAPTERS_FILE = "adapters.safetensors"  # in the output of steps/train_adapters.py


def adapters_of(settings: Settings) -> Path | None:
    named = Path(settings.adapters.encoder_adapters)
    return None if not named.name else named if named.suffix == ".safetensors" else named / ADAPTERS_FILE


def make(context: Context) -> Callable[[Array], Array]:
    settings, rate = context.settings, context.rate
    encoder = Encoder(settings.encoder, settings.run.device, adapters_of(settings))
    return lambda samples: encoder.embed(samples, rate)


def size(settings: Settings) -> int:
    config = encoder_config(settings.encoder.encoder)
    return len(settings.encoder.encoder_layers) * 2 * config.get("d_model", config.get("hidden_size", 0))


def _check(settings: Settings) -> None:
    if not is_whisper(settings.encoder):
        if settings.tuning.tuning_steps:
            raise UserError(f"only Whisper can be tuned, not '{settings.encoder.encoder}'. Use --tuning-steps 0.")
        require_extra(settings.encoder.encoder)


def files(settings: Settings) -> list[Path]:
    adapters = adapters_of(settings)
    folder = Path(settings.encoder.encoder)
    return sorted([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]) + (
        [adapters] if adapters else []
    )


def export(settings: Settings, model: Path) -> Settings:
    name, adapters, copy = settings.encoder.encoder, adapters_of(settings), ""
    if settings.systems.export_encoder or name not in PINNED:
        save_encoder(settings.encoder, adapters, model / FOLDER)
    if adapters:  # named after its contents, so that another model's cannot take its place
        data = adapters.read_bytes()
        copy = f"adapters.{hashlib.sha256(data).hexdigest()[:8]}.safetensors"
        (model / copy).write_bytes(data)
    # A folder's name is nobody else's business.
    return conf.with_values(settings, {"encoder": FOLDER if Path(name).exists() else name, "encoder_adapters": copy})


def restore(settings: Settings, model: Path) -> Settings:
    """A model without its encoder's weights can take only those that are pinned, which are known to be the same."""
    name, adapters, model = settings.encoder.encoder, Path(settings.adapters.encoder_adapters).name, model.resolve()
    name = name if name in PINNED and not (model / FOLDER).exists() else str(model / FOLDER)
    return conf.with_values(settings, {"encoder": name, "encoder_adapters": adapters and str(model / adapters)})


ENCODER = VectorKind(
    "audio",
    make,
    size,
    ("encoder",),
    fusion_weight=4.0,
    pretrained=Pretrained(("encoder", "adapters"), _check, files, export, restore, tunable=True),
)
