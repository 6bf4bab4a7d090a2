"""A system names vectors and a back end: `<vectors>_<back end>`, or one of the short names below."""

import re
from dataclasses import dataclass
from pathlib import Path

from speaker_age.backends import BACKENDS
from speaker_age.backends.base import Backend
from speaker_age.backends.fusion import stated_weights
from speaker_age.data.classes import with_classes
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS

SHORT_NAMES = {
    "pnn": "voice_pnn",
    "pnn_tuned": "voice_pnn_tuned",
    "general": "general_general",
    "adapted": "general_adapted",
}
KIND_NAME = r"[a-z][a-z0-9]*"  # of a user's own vectors
EVERY_SYSTEM, NO_SYSTEM = ("true", "all", "yes"), ("false", "none", "no")  # for --augment


@dataclass(frozen=True)
class SystemSpec:
    """What a system's name stands for, before anything is trained."""

    name: str
    backend_name: str
    kinds: tuple[str, ...]

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.backend_name]

    @property
    def works_from_audio(self) -> bool:
        return bool(self.kinds) and all(kind in KINDS for kind in self.kinds)

    def can_do_without(self, kind: str) -> bool:
        return self.backend.fuses and len(self.kinds) > 1 and kind in KINDS and KINDS[kind].optional


def own_archives(settings: Settings) -> dict[str, list[Path]]:
    """The user's kinds of vector, each with the archives that --archives names for it."""
    archives: dict[str, list[Path]] = {}
    for entry in settings.own.archives:
        kind, _, path = entry.partition("=")
        if not path or kind in KINDS or not re.fullmatch(KIND_NAME, kind):
            raise UserError(f"--archives: write NAME=PATH, with a new name in lower-case letters, not '{entry}'.")
        archives.setdefault(kind, []).append(Path(path.strip("'\"")).expanduser())
    return archives


def spec_of(name: str, settings: Settings) -> SystemSpec:
    """`fusion` joins the kinds of --fusion-vectors, and `fusion_KIND` one more."""
    if name == "constant":
        return SystemSpec(name, name, ())
    known, fused = [*KINDS, *own_archives(settings)], list(stated_weights(settings))
    first, _, rest = SHORT_NAMES.get(name, name).partition("_")
    backend, kinds = (first, [*fused, *rest.split()]) if first == "fusion" else (rest, [first])
    plain = [key for key, each in BACKENDS.items() if key not in ("constant", "fusion") and not each.builds_on_general]
    if not (backend in (*plain, "fusion") or name in SHORT_NAMES) or not kinds or not set(kinds) <= set(known):
        problem = "unknown system"
        if first == "fusion" and (not rest or rest in known):
            problem = f"--fusion-vectors='{' '.join(fused)}' will not do"
        raise UserError(
            f"{name}: {problem}. Use constant, fusion, fusion_VECTORS, {', '.join(SHORT_NAMES)}, or VECTORS_BACKEND.\n"
            f"  vectors: {' '.join(known)}, or a name from --archives\n  back ends: {' '.join(plain)}"
        )
    return SystemSpec(name, backend, tuple(dict.fromkeys(kinds)))


def is_augmented(spec: SystemSpec, settings: Settings) -> bool:
    """Whether the system also learns from degraded copies. A user's own vectors have none."""
    words = {word.lower() for word in settings.augmentation.augment}
    named = {spec_of(word, settings).name for word in words - {"auto", *EVERY_SYSTEM, *NO_SYSTEM}}
    if spec.name in named and not spec.works_from_audio:
        raise UserError(f"--augment names {spec.name}, whose vectors are not all made from audio here. Leave it out.")
    wanted = spec.name in named or not words.isdisjoint(EVERY_SYSTEM) or ("auto" in words and spec.backend.fuses)
    return wanted and spec.works_from_audio and settings.degradation.degraded_copies > 0


def labelled_for(classifier: bool, utterances: list[Utterance], settings: Settings) -> list[Utterance]:
    """The utterances that have what a system predicts: a class or an age."""
    if classifier:
        return with_classes(utterances, settings.classes.classes)
    return [utterance for utterance in utterances if utterance.age is not None]
