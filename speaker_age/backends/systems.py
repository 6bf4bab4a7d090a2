"""A system names vectors and a back end: `<vectors>_<back end>`, or one of the short names below."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.backends import BACKENDS
from speaker_age.backends.base import Backend, Examples, Fit, Vectors, joined
from speaker_age.backends.fusion import stated_weights
from speaker_age.backends.lssvr import Lssvr
from speaker_age.data.classes import with_classes
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError
from speaker_age.files import store
from speaker_age.hints import Array
from speaker_age.models.lssvr import Kernel, solver
from speaker_age.models.projection import fit_projection
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS

EVERYONE, UNKNOWN_GENDER = "all", "unknown"


@dataclass(frozen=True)
class Design:
    name: str
    backend_name: str
    kinds: tuple[str, ...]

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.backend_name]

    @property
    def stand_ins(self) -> Vectors:
        """For each kind that an utterance may lack, the vector that marks it as missing."""
        fused = [kind for kind in self.kinds if kind in KINDS and len(self.kinds) > 1]
        return {kind: missing for kind in fused if (missing := KINDS[kind].missing) is not None}


def own_archives(settings: Settings) -> dict[str, list[Path]]:
    """The user's kinds of vector, each with the archives that --archives names for it."""
    archives: dict[str, list[Path]] = {}
    for entry in settings.own.archives:
        kind, _, path = entry.partition("=")
        if not path or kind in KINDS or not re.fullmatch(r"[a-z][a-z0-9]*", kind):
            raise UserError(f"--archives: write NAME=PATH, with a new name in lower-case letters, not '{entry}'.")
        archives.setdefault(kind, []).append(Path(path.strip("'\"")).expanduser())
    return archives


def design_of(name: str, settings: Settings) -> Design:
    fused = tuple(stated_weights(settings))
    short_names = {
        "constant": ("constant", ()),
        "fusion": ("fusion", fused),
        "fusion_encoder": ("fusion", (*fused, "encoder")),
        "pnn": ("pnn", ("voice",)),
        "pnn_tuned": ("pnn_tuned", ("voice",)),
    }
    kind, _, backend = name.partition("_")
    backend, kinds = short_names.get(name, (backend, (kind,)))
    known = [*KINDS, *own_archives(settings)]
    if backend not in BACKENDS or (name != "constant" and not kinds) or not set(kinds) <= set(known):
        plain = [backend for backend in BACKENDS if backend not in ("constant", "fusion")]
        problem = f"--fusion-vectors='{' '.join(fused)}' will not do" if name in short_names else "unknown system"
        raise UserError(
            f"{name}: {problem}. Use {', '.join(short_names)}, or VECTORS_BACKEND.\n"
            f"  vectors: {' '.join(known)}, or a name from --archives\n  back ends: {' '.join(plain)}"
        )
    return Design(name, backend, tuple(dict.fromkeys(kinds)))


def labelled_for(design: Design, utterances: list[Utterance], settings: Settings) -> list[Utterance]:
    """The utterances that have what this system predicts: a class or an age."""
    if design.backend.classifier:
        return with_classes(utterances, settings.classes.classes)
    return [utterance for utterance in utterances if utterance.age is not None]


@dataclass(frozen=True)
class System:
    design: Design
    models: dict[str, Any]  # one for EVERYONE, or one for each gender
    router: Lssvr | None  # scores each gender, in the order of `models`
    classes: list[str]  # empty for a regressor
    age_range: list[float]  # of the training data; empty for a classifier
    notes: str

    def predict(self, vectors: Vectors, genders: list[str | None] | None = None) -> Array:
        """Ages within the training range, or class probabilities. The gender is predicted unless it is given."""
        vectors = {kind: vectors[kind] for kind in self.design.kinds}
        answers = [model.predict(vectors) for model in self.models.values()]
        if self.router:
            names = list(self.models)
            routes = self.router.machine.predict(self.router.projection(joined(vectors))).argmax(axis=1)
            for row, gender in enumerate(genders or []):
                if (gender or UNKNOWN_GENDER) in names:
                    routes[row] = names.index(gender or UNKNOWN_GENDER)
            answers = [np.choose(routes, answers)]
        return answers[0] if self.classes else np.clip(answers[0], min(self.age_range), max(self.age_range))

    def decide(self, answers: Array) -> Array:
        """Ages as they are; for probabilities, the name of the likeliest class."""
        return np.array(self.classes)[answers.argmax(axis=1)] if self.classes else answers

    def rebuilt(self) -> "System":
        """Its models as objects, after `store.load`, which cannot know their type."""
        kind = self.design.backend.model_type
        return replace(self, models={group: store.rebuild(kind, tree) for group, tree in self.models.items()})


def fit_system(design: Design, examples: Examples, settings: Settings) -> System:
    backend = design.backend
    by_gender = "gender" in backend.groups and settings.gender.by_gender
    groups = _gender_groups(examples) if by_gender else {}
    fits: dict[str, Fit] = {name: backend.fit(examples.subset(rows), settings) for name, rows in groups.items()}
    fits = fits or {EVERYONE: backend.fit(examples, settings)}
    return System(
        design,
        models={name: fit.model for name, fit in fits.items()},
        router=_fit_router(examples, groups, settings) if groups else None,
        classes=np.unique(examples.labels).tolist() if backend.classifier else [],
        age_range=[] if backend.classifier else [examples.ages.min(), examples.ages.max()],
        notes="; ".join(f"{name}: {fit.notes}" if groups else fit.notes for name, fit in fits.items()),
    )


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
