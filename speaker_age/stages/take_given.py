"""Stages 2 and 4 under --ubm or --extractor: the given model takes the place of a trained one."""

from pathlib import Path

from speaker_age.data.origin import Origin, write_origin
from speaker_age.files import conf, store
from speaker_age.settings import Settings
from speaker_age.stages.input_archives import Features, Input
from speaker_age.stages.input_models import MATRIX_FILE, UBM_FILE, carry_ubm
from speaker_age.workflow.given_models import read_given
from speaker_age.workflow.outputs import Output


def take_ubm(given: Path, feats: Features, out: Path, settings: Settings) -> bool:
    """Whether `given` has a UBM. If so, `out` now holds it."""
    models = read_given(given)
    origin = feats.origin | conf.values_of(settings, ["normalisation", "num_gaussians"])
    return models.ubm is not None and _take(models.ubm, UBM_FILE, origin, models.files, feats, out)


def take_matrix(given: Path, stats: Input, out: Path, settings: Settings) -> bool:
    models = read_given(given)
    origin = stats.origin | conf.values_of(settings, ["ivector_dim"])
    return models.matrix is not None and _take(models.matrix, MATRIX_FILE, origin, models.files, stats, out)


def _take(model: object, name: str, origin: Origin, files: list[Path], source: Input, out: Path) -> bool:
    def build(partial: Path) -> str:
        store.save(model, partial / name)
        write_origin(origin, partial)
        if name == MATRIX_FILE:
            carry_ubm(source.folder, partial)
        return f"taken from {files[0].parent}"

    Output(out, [__name__], {}, files, origin).make(build)
    return True
