"""What a sub-experiment can take from its parent."""

import json
from collections.abc import Iterator
from pathlib import Path

from speaker_age.files.atomic import link_or_copy
from speaker_age.workflow.fingerprints import Record, read_record, why_unsound

EXPERIMENT_FILE = "experiment.json"


def parents_outputs(folder: Path) -> Iterator[tuple[Path, Record]]:
    """If `folder` lies in a sub-experiment: the sound outputs at and beside the same place in the parent.

    A fold of a sweep lies in two, and so also finds the same fold of the experiment that is swept.
    """
    folder = folder.resolve()
    for exp in (exp for exp in folder.parents if (exp / EXPERIMENT_FILE).is_file()):
        if not (parent := json.loads((exp / EXPERIMENT_FILE).read_bytes()).get("parent")):
            return
        for candidate in sorted(((exp / parent).resolve() / folder.relative_to(exp)).parent.glob("[!.]*")):
            if (record := read_record(candidate)) and not why_unsound(candidate):
                yield candidate, record


def link_twin(folder: Path, wanted: Record, partial: Path) -> str:
    """If the parent has an output with this recipe, link its files into `partial` and return its summary.

    Hard links cost no disk, and stay right when the parent replaces its output.
    """
    for twin, record in parents_outputs(folder):
        if record.recipe == wanted.recipe:
            for name in record.files:
                (partial / name).unlink(missing_ok=True)
                link_or_copy(twin / name, partial / name)
            return record.summary
    return ""
