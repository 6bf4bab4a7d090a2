"""Jobs as a Slurm job array. Needs sbatch, squeue and scancel, but no accounting database."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from speaker_age.errors import UserError
from speaker_age.runners.jobs import Jobs, clear_logs, describe

# The states from which a job does not come back, since it is submitted with --no-requeue.
ENDINGS = {
    "COMPLETED": "",
    "FAILED": "failed",
    "CANCELLED": "was cancelled",
    "TIMEOUT": "ran out of time (raise --time)",
    "OUT_OF_MEMORY": "ran out of memory (raise --mem)",
    "DEADLINE": "missed its deadline",
    "PREEMPTED": "was preempted",
    "NODE_FAIL": "lost its node",
    "BOOT_FAIL": "lost its node",
}
# The controller is shared by a whole site, so the pauses between questions to it double. The logs are cheap to watch.
MIN_POLL_SECONDS, MAX_POLL_SECONDS, LOG_POLL_SECONDS = 1, 30, 0.2
DEFAULT_ARRAY_SIZE = 1001
EXPLAIN_WAIT_SECONDS = 30
OUTAGE_SECONDS = 600  # how long the controller may be out of reach


class Task(NamedTuple):
    array: str
    number: str
    state: str
    reason: str


def run_on_slurm(jobs: Jobs, requests: list[str], at_once: int | None) -> dict[int, str]:
    """Run all jobs with these sbatch options. Returns what befell each one that failed."""
    if not shutil.which("sbatch"):
        raise UserError("sbatch is not on the PATH. Run this on a Slurm submit host, or use utils/run.py.")
    # Named after its logs, the array can be found by a runner that was stopped before sbatch gave it a number,
    # and by the next one if this one is killed.
    log = jobs.log(jobs.numbers[0]).absolute()
    name = f"speaker-age-{hashlib.sha256(os.fsencode(log)).hexdigest()[:10]}"
    ours = [f"--user={os.getuid()}", f"--name={name}", *_clusters(requests)]
    if any(task.state not in ENDINGS for task in _tasks(ours)):
        _say("cancelling the jobs that an earlier run left behind")
        _call("scancel", ours)
        _wait(ours, [])
    clear_logs(jobs)
    outcomes, size = dict[int, str](), _largest_array(_clusters(requests))
    for first in range(0, len(jobs.numbers), size):
        part = replace(jobs, numbers=jobs.numbers[first : first + size])
        outcomes |= _run_array(part, size, [*requests, f"--job-name={name}"], ours, at_once)
    return {number: outcome for number, outcome in outcomes.items() if outcome}


def _clusters(requests: list[str]) -> list[str]:
    """The option that makes Slurm's other programs ask the clusters that sbatch will submit to."""
    named = [found[1] for request in requests if (found := re.fullmatch(r"--clusters?=(.+)", request))]
    clusters = named[-1] if named else os.environ.get("SBATCH_CLUSTERS")
    return [f"--clusters={clusters}"] if clusters else []


def _largest_array(clusters: list[str]) -> int:
    """An index has to be below MaxArraySize, and ours start at 1. Not every site lets its users ask."""
    config = ""
    with suppress(UserError, FileNotFoundError):
        config = _call("scontrol", [*clusters, "show", "config"])
    sizes = [int(size) - 1 for size in re.findall(r"MaxArraySize\s*=\s*(\d+)", config) or [DEFAULT_ARRAY_SIZE]]
    return max(1, min(sizes + [int(size) for size in re.findall(r"max_array_tasks=(\d+)", config)]))


def _run_array(jobs: Jobs, size: int, requests: list[str], ours: list[str], at_once: int | None) -> dict[int, str]:
    """What befell each job. Its index in the array is its own number, unless that is above `size`."""
    offset = jobs.numbers[0] - 1 if jobs.numbers[-1] > size else 0
    try:
        array, _, cluster = _submit(jobs, offset, requests, at_once).partition(";")
        if cluster:  # sbatch has chosen one of several, or the site's defaults name one
            ours = [option for option in ours if not option.startswith("--clusters=")] + [f"--clusters={cluster}"]
        states = _wait(ours, [partial(jobs.logged_status, number) for number in jobs.numbers])
    except BaseException:
        with suppress(UserError):
            _call("scancel", ours)
        raise
    return {n: _outcome(states.get((array, str(n - offset))), jobs, n) for n in jobs.numbers}


def _submit(jobs: Jobs, offset: int, requests: list[str], at_once: int | None) -> str:
    """sbatch's reply: ARRAY, or ARRAY;CLUSTER."""
    cases = "".join(f"{number - offset}) {jobs.script(number)} ;;\n" for number in jobs.numbers)
    script = f"#!/usr/bin/env bash\ncase $SLURM_ARRAY_TASK_ID in\n{cases}esac\nexit 1\n"
    array = f"--array={jobs.numbers[0] - offset}-{jobs.numbers[-1] - offset}" + (f"%{at_once}" if at_once else "")
    # Slurm's own remarks on a job belong in its log, if %a can name that. A backslash would switch %a off.
    pattern = jobs.fill(jobs.log_pattern.replace("%", "%%"), "%a")
    output = os.devnull if offset or "\\" in pattern else pattern
    fixed = [array, f"--output={output}", "--open-mode=append", "--no-requeue", "--parsable"]
    reply = _call("sbatch", ["--export=ALL", "--nodes=1", "--ntasks=1", *requests, *fixed], script)
    return reply.strip().rpartition("\n")[2]


def _wait(ours: list[str], statuses: list[Callable[[], int | None]]) -> dict[tuple[str, str], str]:
    """Block until no task is active. Returns the last state seen of each array and number."""
    states: dict[tuple[str, str], str] = {}
    began = answered = time.monotonic()
    explained, pause = False, float(MIN_POLL_SECONDS)
    while True:
        pause = LOG_POLL_SECONDS if _last_log_ends(statuses, pause) else min(2 * pause, MAX_POLL_SECONDS)
        try:
            tasks, answered = _tasks(ours), time.monotonic()
        except UserError:
            if time.monotonic() - answered > OUTAGE_SECONDS:
                raise
            continue
        states |= {(task.array, task.number): task.state for task in tasks}
        active = [task for task in tasks if task.state not in ENDINGS]
        if not active:
            return states
        if not explained and answered - began > EXPLAIN_WAIT_SECONDS and all(t.state == "PENDING" for t in active):
            _say(f"job {active[0].array} is waiting in the queue ({active[0].reason})")
            explained = True


def _last_log_ends(statuses: list[Callable[[], int | None]], seconds: float) -> bool:
    """Sleep that long, or until the last of these jobs has logged its status. The list loses those that have."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(LOG_POLL_SECONDS)
        while statuses and statuses[-1]() is not None:
            statuses.pop()
            if not statuses:
                return True
    return False


def _tasks(ours: list[str]) -> list[Task]:
    """Active tasks, and those that ended in the last few minutes."""
    lines = _call("squeue", [*ours, "--all", "--states=all", "--array", "--noheader", "--format=%F|%K|%T|%r"])
    return [Task(*line.split("|", 3)) for line in lines.splitlines() if line.count("|") >= 3]


def _outcome(state: str | None, jobs: Jobs, number: int) -> str:
    """What befell a job, or nothing if it succeeded. The log speaks for a job that Slurm has forgotten."""
    if state in ENDINGS and state != "FAILED":
        return ENDINGS[state]
    status = jobs.logged_status(number)
    if status is None:
        return "was killed or cancelled before it could end its log"
    return describe(status) if status else ENDINGS.get(state or "", "")


def _call(program: str, arguments: list[str], script: str = "") -> str:
    # SQUEUE_PARTITION and its like are a user's habits of display, and would hide running jobs from the runner.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}
    done = subprocess.run([program, *arguments], input=os.fsencode(script), capture_output=True, env=environment)
    if done.returncode:
        raise UserError(f"{program} failed: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout.decode(errors="replace")


def _say(message: str) -> None:
    print(f"slurm.py: {message}", file=sys.stderr)
