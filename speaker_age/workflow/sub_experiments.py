"""Folds, grid cells and sweeps: further calls of run.sh, which borrow from their parent whatever is unchanged."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.threads import THREAD_VARIABLES, in_threads
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.memory import memory_limit
from speaker_age.workflow.resources import memory_estimates
from speaker_age.workflow.shards import local_threads, progress_bar


@dataclass(frozen=True)
class SubExperiment:
    folder: Path
    parent: Path
    stop_stage: int
    values: conf.Values = field(default_factory=dict)  # settings that differ from the parent's
    data: Path | None = None  # holds train/ and test/; by default the parent's data is used


def run_all(subs: list[SubExperiment], exp: Experiment, label: str) -> None:
    """Run them side by side where cores and memory allow: that also hides each step's start-up."""
    cores = local_threads(exp.settings.run)
    count = len(exp.utterances("train"))
    hungriest = max(max(memory_estimates(exp.with_values(sub.values), count).values()) for sub in subs)
    at_once = max(1, min(cores, len(subs), int(memory_limit(exp.settings.run) / 4 / hungriest)))
    with progress_bar(label, len(subs), "runs") as bar:

        def run(sub: SubExperiment) -> None:
            _run(sub, exp, cores // at_once)
            bar.update()

        in_threads(run, subs, at_once)
    print(f"{label}: {len(subs)} runs done", file=sys.stderr)


def _run(sub: SubExperiment, exp: Experiment, cores: int) -> None:
    command = [str(conf.recipe_root() / "run.sh"), f"--parent={sub.parent}", f"--exp={sub.folder}"]
    command += [f"--stop-stage={sub.stop_stage}"]
    command += [f"--{name}={sub.data / name}" for name in ("train", "test") if sub.data]
    values = sub.values if exp.settings.run.cmd else sub.values | {"nj": cores}
    command += [conf.spelled(name, value) for name, value in values.items()]
    sub.folder.mkdir(parents=True, exist_ok=True)
    log, environment = sub.folder / "run.log", os.environ | dict.fromkeys(THREAD_VARIABLES, str(cores))
    # Its words are kept here too, because the log cannot say that its own disk is full.
    said = bytearray()
    with (
        log.open("wb", buffering=0) as file,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, close_fds=False
        ) as process,
    ):
        while process.stdout and (words := os.read(process.stdout.fileno(), 1 << 16)):
            said += words
            with suppress(OSError):
                file.write(words)
    if process.returncode:
        text = said.decode(errors="replace")
        reason = text.rpartition(": error: ")[2] if ": error: " in text else "\n".join(text.splitlines()[-10:])
        raise UserError(f"in {sub.folder} (see its run.log): {reason.strip()}")
