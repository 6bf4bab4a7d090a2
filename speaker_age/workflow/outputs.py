"""The one rule for whether a step's output is current, and how a stale one is made again.

An output is current if the code, the settings and the inputs that made it are the present ones, and its own files
are as they were left. Otherwise it is built whole under a hidden name, with a log, and then renamed.
"""

import json
import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.files.atomic import files_under, partial_folder, whole_folder, write_text, written_files
from speaker_age.workflow.fingerprints import (
    Record,
    code_digest,
    digest,
    file_digest,
    input_digest,
    is_output,
    read_record,
    why_unsound,
    write_record,
)
from speaker_age.workflow.parents import link_twin

log = logging.getLogger("speaker_age")
log.setLevel(logging.DEBUG)

# run.sh sets this to the stage's number in the stages before --stage. A step then makes nothing, and fails if stale.
CHECK_VARIABLE = "SPEAKER_AGE_CHECK_STAGE"
UNFINISHED = "unfinished"  # holds the recipe of the output that a partial folder is on its way to
LOGS = ("log", "jobs")
# Each says what kind of output a folder holds.
MAIN_FILES = ("wav.scp", "feats.scp", "ubm.npz", "stats.scp", "matrix.npz", "vectors.scp", "system.npz",
              "utt2pred", "report.html", "model.json")  # fmt: skip


def only_checking() -> bool:
    return bool(os.environ.get(CHECK_VARIABLE))


@dataclass(frozen=True)
class Output:
    folder: Path
    modules: Sequence[str]  # those whose code makes it
    settings: conf.Values
    inputs: Sequence[Path] = ()  # files, or other outputs
    extra: Any = None  # whatever else the result depends on

    def why_stale(self) -> str | None:
        present = read_record(self.folder)
        if not present:
            return "is missing or incomplete"
        if present.code != code_digest(self.modules):
            return "was made by another version of the code"
        for name, value in self.settings.items():
            if (made_with := present.settings.get(name, value)) != value:
                return (
                    f"was made with {conf.spelled(name, made_with)}, and the setting is now {conf.spelled(name, value)}"
                )
        if reason := why_unsound(self.folder.resolve()):
            return reason
        if not all(path.exists() for path in self.inputs):
            return "was made from something that is no longer there"
        wanted = self._record()
        return (
            None if (wanted.recipe, wanted.inputs) == (present.recipe, present.inputs) else "was made from other data"
        )

    def needs_making(self) -> bool:
        """Says so if it is up to date. In a stage that is only checked, a stale output is an error."""
        reason, stage = self.why_stale(), os.environ.get(CHECK_VARIABLE)
        if reason and stage:
            raise stale(self.folder, reason, stage)
        if not reason and not stage:
            print(f"{self.folder}: {summary_of(self.folder)} (up to date)", file=sys.stderr)
        return bool(reason)

    def make(self, build: Callable[[Path], str], resume: bool = False) -> None:
        """Bring it up to date. `build` fills the folder that it is given, and returns a line that sums up.

        With `resume`, it finds there what an interrupted attempt with the same recipe left.
        """
        if self.needs_making():
            build_together([self], lambda partials: {self.folder: build(partials[self.folder])}, resume)

    def _record(self) -> Record:
        here = self.folder.resolve()
        inputs = {os.path.relpath(path.resolve(), here): fingerprint_of(path) for path in self.inputs}
        return Record(self.settings, inputs, json.loads(json.dumps(self.extra)), code_digest(self.modules))


def stale(folder: Path, reason: str, stage: object) -> UserError:
    return UserError(f"{folder} {reason}. Stage {stage} makes it: run with --stage {stage}.")


def summary_of(folder: Path) -> str:
    record = read_record(folder)
    return record.summary if record else ""


def build_together(
    outputs: Sequence[Output], build: Callable[[dict[Path, Path]], dict[Path, str]], resume: bool = False
) -> None:
    """Make several outputs in one pass. `build` gets the folder to fill for each, and returns the summary of each.

    An output that the parent experiment has already is linked from there, and `build` does not get it.
    """
    for output in outputs:
        _check_not_an_input(output)
    records, started = {output.folder: output._record() for output in outputs}, time.perf_counter()
    with ExitStack() as stack:
        partials = {folder: stack.enter_context(_building(folder, records[folder], resume)) for folder in records}
        summaries = {folder: link_twin(folder, records[folder], partials[folder]) for folder in records}
        if own := {folder: partial for folder, partial in partials.items() if not summaries[folder]}:
            with _logging_to(list(own.values())):
                summaries |= build(own)
                log.info("%s", "; ".join(summaries[folder] for folder in own))
        for folder, partial in partials.items():
            (partial / UNFINISHED).unlink()
            _check_same_kind(folder, partial)
            files = {
                name: file_digest(partial / name) for name in files_under(partial) if name.split("/")[0] not in LOGS
            }
            fingerprint = digest([records[folder].recipe, files])
            write_record(
                replace(records[folder], files=files, summary=summaries[folder], fingerprint=fingerprint), partial
            )
    why_unsound.cache_clear()
    for folder, summary in summaries.items():
        print(f"{folder}: {summary} ({time.perf_counter() - started:.1f} s)", file=sys.stderr)


def fingerprint_of(path: Path) -> str:
    """Of a file, or of an output that can be built on."""
    if path.is_file():
        return input_digest(path)
    record = read_record(path)
    if not record:
        raise UserError(f"{path} is missing or incomplete. Run the step that makes it.")
    if reason := why_unsound(path.resolve()):
        raise UserError(f"{path} {reason}. Repeat the steps that lead to it.")
    return record.fingerprint


def _check_not_an_input(output: Output) -> None:
    """An output replaces its folder whole, where Kaldi's programs would add their files to it."""
    folder = output.folder
    if (folder / "wav.scp").exists() and not is_output(folder):
        raise UserError(f"{folder} is a data directory that was not written by this recipe's steps. Name a new output.")
    if folder.resolve() in [(path if path.is_dir() else path.parent).resolve() for path in output.inputs]:
        raise UserError(f"{folder} holds an input, and would be replaced. Name a new output folder.")


def _check_same_kind(folder: Path, partial: Path) -> None:
    if lost := [name for name in written_files(folder) if name in MAIN_FILES and not (partial / name).exists()]:
        shutil.rmtree(partial)
        raise UserError(f"{folder} holds the {lost[0]} of another step, which would be lost. Name a new output folder.")


@contextmanager
def _building(folder: Path, record: Record, resume: bool) -> Iterator[Path]:
    mark = partial_folder(folder.resolve()) / UNFINISHED
    with whole_folder(folder, resume and mark.exists() and mark.read_text() == record.recipe) as partial:
        write_text(mark, record.recipe)
        yield partial


@contextmanager
def _logging_to(folders: list[Path]) -> Iterator[None]:
    """Everything logged goes to each output's `log`; warnings also reach the terminal."""
    to_files = [logging.FileHandler(folder / "log", encoding="utf-8") for folder in folders]
    for handler in to_files:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    to_terminal = logging.StreamHandler()
    to_terminal.setLevel(logging.WARNING)
    logging.raiseExceptions = False  # a full disk is reported once, by the step
    outer, log.handlers = log.handlers, [*to_files, to_terminal]
    try:
        log.info("%s", shlex.join(sys.argv))
        yield
    finally:
        log.handlers = outer
        for handler in to_files:
            handler.close()
