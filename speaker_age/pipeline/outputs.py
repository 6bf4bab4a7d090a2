"""Making one output of a step: skipped if current, borrowed from a parent experiment, or built whole with a log."""

import json
import logging
import shlex
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from speaker_age.files.atomic import link_or_copy, partial_folder, whole_folder, write_text, written_files
from speaker_age.files.records import RECORD, Record, new_record, read_record, require_record, write_record
from speaker_age.settings import Settings

log = logging.getLogger("speaker_age")
log.setLevel(logging.DEBUG)

EXPERIMENT_FILE = "experiment.json"
UNFINISHED = "unfinished"  # holds the fingerprint of the output that a partial folder is on its way to


def produce(
    folder: Path,
    build: Callable[[Path], str],
    settings: Settings,
    groups: Iterable[str],
    inputs: Iterable[Path],
    extra: Any = None,
    resume: bool = False,
) -> None:
    """Bring `folder` up to date. `build` fills the folder that it is given, and returns a line that sums up.

    With `resume`, it finds there what an interrupted attempt at the same fingerprint left.
    """
    wanted = new_record(folder, settings, groups, inputs, extra)
    present = read_record(folder)
    if present and (present.fingerprint, present.inputs) == (wanted.fingerprint, wanted.inputs):
        print(f"{folder}: {present.summary} (up to date)", file=sys.stderr)
        return
    mark = partial_folder(folder.resolve()) / UNFINISHED
    started = time.perf_counter()
    with whole_folder(folder, resume and mark.exists() and mark.read_text() == wanted.fingerprint) as partial:
        if twin := _find_twin(folder, wanted):
            _link_files(twin, partial)
            summary = require_record(twin).summary
        else:
            write_text(mark, wanted.fingerprint)
            summary = _with_log(build, partial)
        mark.unlink(missing_ok=True)
        write_record(replace(wanted, summary=summary), partial)
    print(f"{folder}: {summary} ({time.perf_counter() - started:.1f} s)", file=sys.stderr)


def in_parent(folder: Path) -> Path | None:
    """The same place in the parent experiment, if `folder` lies in a sub-experiment."""
    folder = folder.resolve()
    for exp in folder.parents:
        if (exp / EXPERIMENT_FILE).is_file():
            parent = json.loads((exp / EXPERIMENT_FILE).read_bytes()).get("parent")
            return (exp / parent).resolve() / folder.relative_to(exp) if parent else None
    return None


def _find_twin(folder: Path, wanted: Record) -> Path | None:
    """An output of the parent's with this fingerprint. It may be named otherwise, as stats/train_whole is."""
    place = in_parent(folder)
    for candidate in sorted(place.parent.glob("[!.]*")) if place else ():
        if (record := read_record(candidate)) and record.fingerprint == wanted.fingerprint:
            return candidate
    return None


def _link_files(source: Path, target: Path) -> None:
    """Hard links cost no disk, and stay right when the parent replaces its output. The record is not shared."""
    for name in written_files(source):
        if name != RECORD and not (target / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(source / name, target / name)


def _with_log(build: Callable[[Path], str], partial: Path) -> str:
    """Everything logged goes to the output's `log`; warnings also reach the terminal."""
    to_file, to_terminal = logging.FileHandler(partial / "log", encoding="utf-8"), logging.StreamHandler()
    to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    to_terminal.setLevel(logging.WARNING)
    logging.raiseExceptions = False  # a full disk is reported once, by the step
    outer, log.handlers = log.handlers, [to_file, to_terminal]
    try:
        log.info("%s", shlex.join(sys.argv))
        summary = build(partial)
        log.info("%s", summary)
        return summary
    finally:
        log.handlers = outer
        to_file.close()
