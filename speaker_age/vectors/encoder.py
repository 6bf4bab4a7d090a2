"""The mean and deviation of a pretrained encoder's hidden layers over the speech."""

import json
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from speaker_age.dsp.features import find_speech
from speaker_age.errors import UserError
from speaker_age.hints import Array
from speaker_age.models.encoder import Encoder, save_encoder
from speaker_age.settings import FeatureSettings, Settings
from speaker_age.vectors.kind import Context, Pretrained, VectorKind

FOLDER = "encoder"  # in a model folder
USUAL_WIDTH = 768  # of the default encoder, and of most others
# The encoder expects a mask for 10 ms frames, whatever the cepstral front end has been set to.
DETECTION = FeatureSettings(frame_shift=10, min_speech=0)


def _make(context: Context) -> Callable[[Array], Array]:
    settings, rate = context.settings, context.rate
    encoder = Encoder(settings.encoder.encoder, settings.encoder.encoder_layers, settings.run.device)
    return lambda samples: encoder.embed(samples, rate, find_speech(samples, rate, DETECTION)[0])


def _size(settings: Settings) -> int:
    """Exact for an encoder in a folder, as a model's is. For one that is yet to be downloaded it is an estimate."""
    path = Path(settings.encoder.encoder, "config.json")
    config = json.loads(path.read_bytes()) if path.is_file() else {}
    return len(settings.encoder.encoder_layers) * 2 * config.get("d_model", config.get("hidden_size", USUAL_WIDTH))


def _check(settings: Settings) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise UserError("a pretrained encoder needs torch and transformers. Install them: utils/install.sh encoder")


def _files(settings: Settings) -> list[Path]:
    return sorted(Path(settings.encoder.encoder).glob("*.safetensors"))


def _export(settings: Settings, model: Path) -> Settings:
    name = settings.encoder.encoder
    save_encoder(name, settings.encoder.encoder_layers, model / FOLDER)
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
