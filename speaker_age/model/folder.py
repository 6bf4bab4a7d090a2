"""The model folder: model.json to read, parameters.npz to compute with, and any pretrained weights.

Users keep these folders. A change to the layout, to the dataclasses stored here, or to what a setting means needs
a new FORMAT_VERSION and a step in migrations.py. So does a new setting whose default would change an old answer.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from speaker_age.backends import BACKENDS
from speaker_age.backends.trained_system import System
from speaker_age.dsp.cepstra import FEATURE_TYPES
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.hints import Array
from speaker_age.model.card import Card
from speaker_age.model.migrations import CARD_MIGRATIONS, PARAMETER_MIGRATIONS, agree_without_seal
from speaker_age.models.gmm import Gmm
from speaker_age.models.novelty import Novelty
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS

FORMAT_VERSION = 2
CARD_FILE, PARAMETERS_FILE = "model.json", "parameters.npz"
REMEDY = "Export or copy the whole model again."
DAMAGE = (ValueError, KeyError, TypeError, AttributeError, msgspec.ValidationError)


@dataclass(frozen=True)
class Parameters:
    system: System
    ubm: Gmm | None
    matrix: Array | None
    novelty: Novelty | None
    seal: str | None = None  # ties them to one card; format 1 has none


def write_model(card: Card, parameters: Parameters, folder: Path) -> None:
    (folder / CARD_FILE).write_text(json.dumps(asdict(card), indent=1) + "\n", encoding="utf-8")
    store.save(replace(parameters, seal=_seal(card)), folder / PARAMETERS_FILE)


def is_model(folder: Path) -> bool:
    return (folder / CARD_FILE).is_file()


def read_card(folder: Path) -> Card:
    """In the present format. Only `format_version` still says what the folder holds."""
    path = folder / CARD_FILE
    if not is_model(folder):
        inner = folder / "model"
        usual = "Stage 8 of run.sh exports one; for the general model, name none."
        remedy = f"Did you mean {inner}?" if is_model(inner) else usual
        raise UserError(f"{folder} is not a model folder: it has no {CARD_FILE}. {remedy}")
    try:
        tree = json.loads(path.read_bytes())
        if tree["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} has format {tree['format_version']}, which is too new. Upgrade speaker-age.")
        for version in range(tree["format_version"], FORMAT_VERSION):
            CARD_MIGRATIONS[version](tree)
        return store.rebuild(Card, tree)
    except DAMAGE as error:
        detail = f" ({error})" if isinstance(error, msgspec.ValidationError) else ""
        raise UserError(f"{path} is damaged{detail}. {REMEDY}") from None


def read_settings(card: Card, folder: Path) -> Settings:
    """The model's own settings. It reads no conf file, and can use only the pretrained weights that it holds."""
    values = {name: value for group in card.settings.values() for name, value in group.items()}
    if unknown := [name for name in values if name not in conf.options() or conf.options()[name].group == "run"]:
        raise UserError(f"{folder / CARD_FILE} has the unknown setting {unknown[0]}. Upgrade speaker-age.")
    try:
        settings = conf.with_values(
            Settings(), conf.checked_values(values | {"sample_rate": card.sample_rate}, "it has")
        )
    except UserError as error:
        raise UserError(f"{folder / CARD_FILE} is damaged: {error} {REMEDY}") from None
    if settings.features.feature_type not in FEATURE_TYPES:
        raise UserError(f"{folder / CARD_FILE} has an unknown feature type. Upgrade speaker-age, or export it again.")
    for kind in KINDS.values():
        if kind.pretrained:
            settings = kind.pretrained.restore(settings, folder)
    return settings


def read_parameters(card: Card, folder: Path) -> Parameters:
    """Raises UserError unless they are the ones that `card` describes."""
    path = folder / PARAMETERS_FILE
    if not path.is_file():
        raise UserError(f"{path} is missing. {REMEDY}")
    tree = store.load(dict, path)
    try:
        for version in range(card.format_version, FORMAT_VERSION):
            PARAMETER_MIGRATIONS[version](tree)
        parameters: Parameters = store.rebuild(Parameters, tree)
        spec = parameters.system.spec
        if spec.backend_name not in BACKENDS or not spec.works_from_audio:
            raise UserError(f"{folder} holds the system {spec.name}, which is unknown here. Upgrade speaker-age.")
        parameters = replace(parameters, system=parameters.system.rebuilt())
        if card.id and parameters.seal == _seal(card):
            return parameters
        if not card.id and agree_without_seal(card, read_settings(card, folder), parameters.system, parameters.ubm):
            return parameters
    except DAMAGE:
        pass
    raise UserError(f"{path} does not belong to {folder / CARD_FILE}, or one of them was edited. {REMEDY}")


def _seal(card: Card) -> str:
    """A digest of all in the card that the parameters depend on."""
    shaping = {group: values for group, values in card.settings.items() if group != "scoring"}
    text = json.dumps([card.id, card.system, card.sample_rate, shaping], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
