"""The general model, which comes with the package but for Whisper's own weights."""

import shutil
from pathlib import Path

from speaker_age.backends.trained_system import System
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.files.atomic import whole_folder
from speaker_age.model.card import Card
from speaker_age.model.folder import read_card, read_parameters, read_settings
from speaker_age.settings import Settings
from speaker_age.vectors import encoder
from speaker_age.vectors.general import SHIPPED, general_folder


def read_general(settings: Settings) -> tuple[Card, System]:
    card = read_card(general_folder(settings))
    return card, read_parameters(card, general_folder(settings)).system


def save_general(folder: Path) -> None:
    """As a model folder that needs neither a network nor a cache."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not empty. Name a new folder.")
    with whole_folder(folder) as partial:
        for path in SHIPPED.iterdir():
            shutil.copyfile(path, partial / path.name)
        settings = conf.with_values(read_settings(read_card(SHIPPED), SHIPPED), {"export_encoder": True})
        encoder.export(settings, partial)
