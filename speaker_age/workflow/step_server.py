"""The process behind run.sh. It holds the experiment's lock, and runs each step in a fork of itself.

A step that is started afresh spends a fifth of a second on imports, and a run with its folds has about a hundred.
utils/stages.sh is the other end: it writes requests to one pipe, and reads each step's exit status from another.
"""

import os
import runpy
import signal
import sys
import time
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path
from typing import Any, BinaryIO

from speaker_age.errors import UserError
from speaker_age.files.locks import claim
from speaker_age.program import run
from speaker_age.workflow.outputs import CHECK_VARIABLE

REQUESTS, REPLIES = 7, 8  # file descriptors
_held_signals: list[int] = []


def lock(folder: Path) -> None:
    """Every step and sub-experiment inherits the lock, so it lasts while any of them lives."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / ".lock", os.O_WRONLY | os.O_CREAT, 0o666)
    os.set_inheritable(descriptor, True)
    for _ in range(20):  # the steps of a run that was just killed need a moment to go
        if claim(descriptor, folder):
            return
        time.sleep(0.1)
    raise UserError(f"another run is at work in {folder}. Wait for it, or choose another --exp.")


def reply(text: object) -> None:
    os.write(REPLIES, os.fsencode(str(text)) + b"\0")


def serve(chores: Iterator[object]) -> Iterator[tuple[bool, int]]:
    """Run each step that run.sh asks for, until run.sh ends. The `chores` are done during the first.

    After each step, and before run.sh hears of it, this yields whether the step only checked, and its exit status.
    """
    # Ctrl-C reaches the step, and run.sh then ends. One that comes just before a step is kept for it.
    on_interrupt = signal.signal(signal.SIGINT, lambda number, _: _held_signals.append(number))
    with os.fdopen(REQUESTS, "rb", buffering=0) as stream:
        words = _words(stream)
        for count in words:
            checked_stage, *command = (next(words) for _ in range(int(count)))
            # Unlike a bare fork, this ends without taking the interpreter apart, which costs more than most checks do.
            child = get_context("fork").Process(target=_become, args=(command, checked_stage, on_interrupt))
            child.start()
            for _ in chores if sys.platform == "linux" else ():
                if child.exitcode:  # a refusal must not wait for them
                    break
            child.join()
            status = child.exitcode or 0
            if status == -signal.SIGKILL:
                print(f"{Path(command[0]).name}: error: killed, perhaps for lack of memory", file=sys.stderr)
            yield bool(checked_stage), status
            reply(status if status >= 0 else 128 - status)


def _words(stream: BinaryIO) -> Iterator[str]:
    pending = b""
    while chunk := stream.read(1 << 16):
        *complete, pending = (pending + chunk).split(b"\0")
        yield from map(os.fsdecode, complete)


def _become(command: list[str], checked_stage: str, on_interrupt: Any) -> None:
    """Be the program `command`, in a child."""
    os.close(REQUESTS)
    os.close(REPLIES)
    os.environ[CHECK_VARIABLE] = checked_stage
    sys.argv = command

    def main() -> None:
        signal.signal(signal.SIGINT, on_interrupt)
        for number in _held_signals:
            signal.raise_signal(number)
        if sys.platform != "linux":  # the system libraries of macOS do not survive a fork
            os.execv(command[0], command)
        runpy.run_path(command[0], run_name="__main__")

    run(main)
