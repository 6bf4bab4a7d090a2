"""One LSSVR for each kind of vector, stacked on their predictions for speakers that nothing has been trained on."""

from dataclasses import dataclass

import numpy as np

from speaker_age.backends.base import Backend, Examples, Fit, Vectors, is_short_clip, joined
from speaker_age.backends.lssvr import Lssvr
from speaker_age.files.datadir import Utterance
from speaker_age.hints import Array
from speaker_age.models.lssvr import Kernel, solver
from speaker_age.models.projection import fit_projection
from speaker_age.models.stacking import apply_stack, fit_stack
from speaker_age.settings import Settings

RIDGES = (0.01, 0.1, 0.3, 1.0, 3.0)


@dataclass(frozen=True)
class Fusion:
    members: dict[str, Lssvr]
    stack: Array

    def predict(self, vectors: Vectors) -> Array:
        columns = [member.predict({kind: vectors[kind]}) for kind, member in self.members.items()]
        return apply_stack(self.stack, np.column_stack(columns))


def fit(examples: Examples, settings: Settings) -> Fit:
    kinds = list(examples.vectors)
    utterances: list[Utterance] = []
    parts, sizes = [], []
    for training, held_out in examples.held_out():
        members = {kind: _member(training, kind, RIDGES, settings) for kind in kinds}
        parts.append(np.stack([m.machine.predict(m.projection(held_out.vectors[k])) for k, m in members.items()], 1))
        utterances += held_out.utterances
        sizes.append(len(held_out.utterances))
    candidates, folds = np.concatenate(parts), np.repeat(np.arange(len(sizes)), sizes)
    ages, whole = Examples(utterances, {}).ages, np.array([not is_short_clip(u.id) for u in utterances])
    best = np.abs(candidates[whole] - ages[whole, None, None]).mean(axis=0).argmin(axis=1)
    predictions = candidates[:, np.arange(len(kinds)), best]
    stack = fit_stack(predictions[whole], ages[whole])
    fused = apply_stack(stack, predictions)
    model = Fusion({k: _member(examples, k, (RIDGES[b],), settings) for k, b in zip(kinds, best, strict=True)}, stack)
    return Fit(model, str(stack), {u.id: float(age) for u, age in zip(utterances, fused, strict=True)})


def _member(examples: Examples, kind: str, ridges: tuple[float, ...], settings: Settings) -> Lssvr:
    own = Examples(examples.utterances, {kind: examples.vectors[kind]})
    projection = fit_projection(joined(own.vectors), own.mixed_units)
    problem = solver(projection(joined(own.vectors)), own.ages[:, None], Kernel("rbf"), settings.lssvr.max_exact)
    return Lssvr(projection, problem.fit(ridges))


FUSION = Backend(fit, Fusion, groups=("fusion", "held_out", "lssvr", "random"), needs_held_out=True)
