"""Shards as jobs of a Kaldi-style runner: `$cmd JOB=1:N log command...`. Run as a module, this file is one job."""

import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

from speaker_age import program
from speaker_age.errors import UserError
from speaker_age.files import store
from speaker_age.files.conf import recipe_root
from speaker_age.settings import RunSettings
from speaker_age.threads import limit_threads, one_blas_thread
from speaker_age.workflow.fingerprints import digest
from speaker_age.workflow.shards import Shard

PYTHON = "speaker-age-python"  # path.sh looks for it
NFS_DELAY_SECONDS = 60  # for how long NFS may keep an old listing of a folder


@dataclass(frozen=True)
class Request:
    module: str
    task: str
    arguments: dict[str, Any]
    sizes: list[int]  # the shards' count, total and block
    directory: Path  # commands in wav.scp may name files relative to it


def run_jobs(
    task: Callable[..., Any], arguments: dict[str, Any], shard: Shard, run: RunSettings, folder: Path
) -> Iterator[Any]:
    """Submit one job for each shard, wait for all, and yield their results one at a time."""
    # The logs keep their place, by which a runner finds the jobs of a killed run. The results get a new folder each
    # time, so that those of such a job cannot pass for ours.
    logs = folder.resolve() / "jobs" / task.__name__.strip("_")
    logs.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix="work.", dir=logs))
    sizes = [shard.count, shard.total, shard.block]
    store.save(Request(task.__module__, task.__name__, arguments, sizes, Path.cwd()), work / "request.npz")
    script = shlex.join([sys.executable, "-X", "utf8", "-m", "speaker_age.workflow.cluster", str(work)])
    (work / "job.sh").write_text(f'exec {script} "$1"\n', encoding="utf-8")
    # Kaldi's runners pass on only PATH, and their jobs source path.sh, which would then install a Python of its own.
    (work / PYTHON).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n', encoding="utf-8")
    (work / PYTHON).chmod(0o755)

    gpu = ["--gpu", "1"] if run.on_gpu else []
    with _plain_name(logs) as name:
        jobs = [f"JOB=1:{shard.count}", f"{name}/JOB.log", "sh", f"{name}/{work.name}/job.sh", "JOB"]
        environment = os.environ | {"PATH": f"{os.environ['PATH']}:{recipe_root() / name / work.name}"}
        status = subprocess.call([*_runner(run.cmd), *gpu, *jobs], cwd=recipe_root(), env=environment)
    results = [work / f"{number}.npz" for number in range(1, shard.count + 1)]
    failed = _missing(results, 0 if status else NFS_DELAY_SECONDS)
    if status or failed:
        which = f"job {failed[0].stem} of {shard.count} did not finish" if failed else f"status {status}"
        log = logs / f"{failed[0].stem}.log" if failed else logs
        raise UserError(f"--cmd {run.cmd}: {which}; see {log}. The same command carries on from here.")
    for path in results:
        yield store.load(get_args(get_type_hints(task)["return"])[1], path)
    shutil.rmtree(work)


def _missing(results: list[Path], patience: float) -> list[Path]:
    """Those that have not appeared in their folder after `patience` seconds."""
    deadline = time.monotonic() + patience
    while (missing := [path for path in results if not path.exists()]) and time.monotonic() < deadline:
        time.sleep(0.5)
        with tempfile.TemporaryFile(dir=missing[0].parent):
            pass  # a change to the folder makes NFS read it again
    return missing


def _runner(cmd: str) -> list[str]:
    """The runner's words. It is started in the recipe's root, where Kaldi's look for path.sh and conf/."""
    name, *options = shlex.split(cmd)
    found = shutil.which(name) or shutil.which(str(recipe_root() / name))
    if not found:
        raise UserError(f"--cmd: {name} is not a program. Name a runner, such as utils/slurm.py or utils/run.py.")
    return [str(Path(found).absolute()), *options]


@contextmanager
def _plain_name(folder: Path) -> Iterator[str]:
    """A name for `folder` that survives a runner, which replaces JOB everywhere and hands the rest to a shell."""
    if re.fullmatch(r"[A-Za-z0-9_./+-]+", str(folder)) and "JOB" not in str(folder):
        yield str(folder)
        return
    link = recipe_root() / ".jobs" / digest(str(folder))
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(folder)
    try:
        yield f".jobs/{link.name}"
    finally:
        link.unlink()


def _run_job() -> None:
    work, number = Path(sys.argv[1]), int(sys.argv[2])
    request: Request = store.load(Request, work / "request.npz")
    os.chdir(request.directory)
    task = getattr(importlib.import_module(request.module), request.task)
    hints = get_type_hints(task)
    arguments = {name: store.rebuild(hints[name], value) for name, value in request.arguments.items()}
    count, total, block = request.sizes
    limit_threads(1)
    with one_blas_thread():
        store.save(task(**arguments)(Shard(number - 1, count, total, block)), work / f"{number}.npz")


if __name__ == "__main__":
    program.run(_run_job)
