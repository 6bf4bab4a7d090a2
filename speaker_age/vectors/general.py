"""What the general model hears: the vector of its own, tuned encoder, whatever --encoder is."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.vectors import encoder
from speaker_age.vectors.kind import Context, Pretrained, VectorKind

SHIPPED = Path(__file__).parents[1] / "general_model"  # egs/general makes it
SYSTEM = "encoder_ladder"
FOLDER = "general"  # in the folder of a model that builds on it, since a later release may ship another
CARD_FILE = "model.json"


def general_folder(settings: Settings) -> Path:
    return Path(settings.general.general_model or SHIPPED)


def general_settings(settings: Settings) -> conf.Values:
    """Those of the general model that shape its vectors."""
    folder = general_folder(settings)
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (card := json.loads((folder / CARD_FILE).read_bytes()))["system"] == SYSTEM:
            groups = card["settings"]
            return conf.checked_values(groups["encoder"] | groups["adapters"] | groups["windows"], str(folder))
    raise UserError(f"{folder} is not a general model. Name one that egs/general/run.sh has exported.")


def _with_its_encoder(settings: Settings) -> Settings:
    return encoder.restore(conf.with_values(settings, general_settings(settings)), general_folder(settings))


def _make(context: Context) -> Callable[[Array], Array]:
    return encoder.make(replace(context, settings=_with_its_encoder(context.settings)))


def _check(settings: Settings) -> None:
    _with_its_encoder(settings)


def _files(settings: Settings) -> list[Path]:
    """Its card changes with any of its parts."""
    return [general_folder(settings) / CARD_FILE]


def _export(settings: Settings, model: Path) -> Settings:
    (model / FOLDER).mkdir()
    shutil.copyfile(general_folder(settings) / CARD_FILE, model / FOLDER / CARD_FILE)
    encoder.export(_with_its_encoder(settings), model / FOLDER)
    return conf.with_values(settings, {"general_model": FOLDER})


def _restore(settings: Settings, model: Path) -> Settings:
    return conf.with_values(settings, {"general_model": str(model.resolve() / FOLDER)})


GENERAL = VectorKind(
    "audio",
    _make,
    lambda settings: encoder.size(_with_its_encoder(settings)),
    fusion_weight=encoder.ENCODER.fusion_weight,
    pretrained=Pretrained(("general",), _check, _files, _export, _restore),
)
