"""A trained system: one back end, or one for each gender with a classifier that chooses between them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speaker_age.backends.base import AGE, FEMALE, Examples, Fit, Outputs, Vectors, joined
from speaker_age.backends.lssvr import Lssvr
from speaker_age.backends.systems import SystemSpec
from speaker_age.data.datadir import real
from speaker_age.errors import UserError
from speaker_age.files import store
from speaker_age.hints import Array
from speaker_age.models.lssvr import Kernel, solver
from speaker_age.models.projection import fit_projection
from speaker_age.models.ridge import Linear, fit_linear
from speaker_age.settings import Settings

EVERYONE, UNKNOWN_GENDER = "all", "unknown"
GENDER_RIDGE, GENDER_EXAMPLES = 0.3, 4096


def age_if(gender: str | None) -> str:
    """The name of the output that holds the age by the model for this gender."""
    return f"age_if_{gender or UNKNOWN_GENDER}"


@dataclass(frozen=True)
class System:
    spec: SystemSpec
    models: dict[str, Any]  # one for EVERYONE, or one for each gender
    router: Lssvr | None  # scores each gender, in the order of `models`
    classes: list[str]  # empty for a regressor
    age_range: list[float]  # of the training data; empty for a classifier
    notes: str
    gender: Linear | None = None  # gives FEMALE where the back end does not

    def predict(self, vectors: Vectors) -> Outputs:
        """The back end's outputs for each row. Ages stay within the training range."""
        vectors = {kind: vectors[kind] for kind in self.spec.kinds}
        each = {gender: self._within_range(model.predict(vectors)) for gender, model in self.models.items()}
        female = {FEMALE: self.gender(joined(vectors))[:, 0].clip(0, 1)} if self.gender else {}
        if not self.router:
            return each[EVERYONE] | female
        routes = self.router.machine.predict(self.router.projection(joined(vectors))).argmax(axis=1)
        ages = {age_if(gender): outputs[AGE] for gender, outputs in each.items()}
        return {AGE: np.choose(routes, list(ages.values())), **ages, **female}

    def rebuilt(self) -> System:
        """Its models as objects, after `store.load`, which cannot know their type."""
        kind = self.spec.backend.model_type
        return replace(self, models={group: store.rebuild(kind, tree) for group, tree in self.models.items()})

    def _within_range(self, outputs: Outputs) -> Outputs:
        return outputs if self.classes else outputs | {AGE: np.clip(outputs[AGE], self.age_range[0], self.age_range[1])}


def fit_system(spec: SystemSpec, examples: Examples, settings: Settings, start: System | None = None) -> System:
    """`start` is the general model, for a back end that builds on it."""
    backend, examples = spec.backend, replace(examples, start=start and start.models[EVERYONE])
    ages = [*Examples(real(examples.utterances), {}).ages, *(start.age_range if start else ())]
    by_gender = "gender" in backend.settings and settings.gender.by_gender
    groups = _gender_groups(examples) if by_gender else {}
    fits: dict[str, Fit] = {name: backend.fit(examples.subset(rows), settings) for name, rows in groups.items()}
    fits = fits or {EVERYONE: backend.fit(examples, settings)}
    return System(
        spec,
        models={name: fit.model for name, fit in fits.items()},
        router=_fit_router(examples, groups, settings) if groups else None,
        classes=np.unique(examples.labels).tolist() if backend.classifier else [],
        age_range=[] if backend.classifier else [min(ages), max(ages)],
        notes="; ".join(f"{name}: {fit.notes}" if groups else fit.notes for name, fit in fits.items()),
        gender=None if backend.gives_gender or not spec.kinds else _fit_gender(examples),
    )


def _fit_gender(examples: Examples) -> Linear | None:
    if not examples.female.size:
        return None
    sample = examples.at_most(GENDER_EXAMPLES, 0)
    targets, weights = np.array([[u.female_target] for u in sample.utterances]), np.ones(len(sample.utterances))
    return fit_linear(joined(sample.vectors), targets, weights, GENDER_RIDGE, sample.mixed_units)


def _gender_groups(examples: Examples) -> dict[str, Array]:
    genders = np.array([utterance.gender or UNKNOWN_GENDER for utterance in examples.utterances])
    if len(set(genders)) < 2:
        raise UserError("--by-gender=true needs both genders among the training speakers. Add spk2gender, or unset it.")
    return {str(name): genders == name for name in np.unique(genders)}


def _fit_router(examples: Examples, groups: dict[str, Array], settings: Settings) -> Lssvr:
    """A least-squares classifier: one output for each group, trained towards 1 for its members."""
    vectors = joined(examples.vectors)
    projection = fit_projection(vectors, examples.mixed_units, length_norm=True)
    targets = np.column_stack(list(groups.values())).astype(float)
    problem = solver(projection(vectors), targets, Kernel("rbf"), settings.lssvr.max_exact, seed=settings.random.seed)
    return Lssvr(projection, problem.fit([0.3]))
