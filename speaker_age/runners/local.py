"""Jobs as processes on this machine."""

import os
import signal
import subprocess
import time
from contextlib import suppress

from speaker_age.runners.jobs import Jobs, clear_logs, describe

POLL_SECONDS = 0.005
GRACE_SECONDS = 5
# Each job is a process group, with one member that kills it all when the pipe from the runner closes.
# So nothing outlives its job, or a runner that got SIGKILL.
LIFELINE = "exec 3<&0; (trap '' TERM; read -r -u 3; kill -KILL 0) &>/dev/null &\nexec 3<&-"


def run_locally(jobs: Jobs, at_once: int | None) -> dict[int, str]:
    """Run all jobs, by default as many at once as the cores allow. Returns what befell each one that failed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    at_once = at_once or max(1, cores // jobs.threads)
    clear_logs(jobs)
    waiting, failures = list(reversed(jobs.numbers)), {}
    running: dict[int, subprocess.Popen[bytes]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                number = waiting.pop()
                script = LIFELINE + jobs.script(number)
                running[number] = subprocess.Popen(
                    ["bash", "-c", script], stdin=subprocess.PIPE, start_new_session=True
                )
            time.sleep(POLL_SECONDS)
            for number in [number for number, process in running.items() if process.poll() is not None]:
                if status := _finish(running.pop(number)):
                    failures[number] = describe(status)
    finally:
        _stop(list(running.values()))
    return failures


def _finish(process: subprocess.Popen[bytes]) -> int:
    assert process.stdin
    process.stdin.close()
    return process.wait()


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(deadline - time.monotonic())
        _finish(process)
