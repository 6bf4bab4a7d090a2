"""Reading the output of stage 2 or 4 in a later step. As in Kaldi, an extractor's folder also holds its UBM."""

from dataclasses import dataclass
from pathlib import Path

from speaker_age.data.origin import KIND, WINDOW_OPTIONS, Origin, read_origin
from speaker_age.errors import UserError
from speaker_age.files.atomic import link_or_copy
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS
from speaker_age.workflow.fingerprints import digest, file_digest, is_output
from speaker_age.workflow.given_models import MATRIX_FILE, UBM_FILE
from speaker_age.workflow.outputs import fingerprint_of

__all__ = ["MATRIX_FILE", "UBM_FILE", "TrainedModel", "carry_ubm", "weights_origin"]


@dataclass(frozen=True)
class TrainedModel:
    path: Path

    @classmethod
    def ubm(cls, folder: Path) -> TrainedModel:
        return cls._at(folder, UBM_FILE, "train_ubm.py")

    @classmethod
    def extractor(cls, folder: Path) -> TrainedModel:
        return cls._at(folder, MATRIX_FILE, "train_extractor.py")

    @classmethod
    def _at(cls, folder: Path, name: str, step: str) -> TrainedModel:
        if not (folder / name).is_file():
            raise UserError(f"{folder} is missing or incomplete: it has no {name}. steps/{step} makes one.")
        return cls(folder / name)

    @property
    def origin(self) -> Origin:
        """With the model's own digest, so that numbers from two models are never taken for one kind."""
        name = "UBM" if self.path.name == UBM_FILE else "extractor"
        origin = {key: value for key, value in read_origin(self.path.parent).items() if key not in WINDOW_OPTIONS}
        return origin | {f"{name}_digest": file_digest(self.path)}

    @property
    def dependency(self) -> Path:
        return self.path.parent if is_output(self.path.parent) else self.path


def carry_ubm(source: Path, partial: Path) -> None:
    if (source / UBM_FILE).is_file():
        link_or_copy(source / UBM_FILE, partial / UBM_FILE)


def weights_origin(kind: str, settings: Settings) -> Origin:
    """The kind of vector, and a digest of any pretrained weights that no setting names."""
    pretrained = KINDS[kind].pretrained if kind in KINDS else None
    if not pretrained:
        return {KIND: kind}
    return {KIND: kind, "weights_digest": digest([fingerprint_of(path) for path in pretrained.files(settings)])}
