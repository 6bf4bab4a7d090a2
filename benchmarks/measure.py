"""Wall time and memory of whole commands. Memory is the resident size summed over all their processes (Linux)."""

import os
import re
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from speaker_age.errors import UserError
from speaker_age.files.conf import recipe_root


@dataclass
class Cost:
    seconds: float = 0.0
    gigabytes: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:7.1f} s {self.gigabytes:5.2f} GB"


def measure(*command: object) -> dict[str, Cost]:
    """The cost in all ("total"), and of each stage that the command announces ("0", "1" and so on)."""
    costs, stage, lines = {"total": Cost(), "start": Cost()}, "start", []
    began = stage_began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def watch() -> None:
        while process.returncode is None:
            size = _resident_bytes(process.pid) / 1e9
            for cost in costs["total"], costs[stage]:
                cost.gigabytes = max(cost.gigabytes, size)
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    for line in process.stdout or ():
        lines.append(line)
        if found := re.match(r"== Stage (\d+)", line):
            now = time.perf_counter()
            costs[stage].seconds, costs[found[1]] = now - stage_began, Cost()
            stage, stage_began = found[1], now
    if process.wait():
        raise UserError(f"{command[0]} failed:\n{''.join(lines[-20:])}")
    costs[stage].seconds, costs["total"].seconds = (time.perf_counter() - start for start in (stage_began, began))
    return costs


def measure_recipe(*options: object) -> dict[str, Cost]:
    return measure(recipe_root() / "run.sh", *options)


def require_new(folder: Path) -> None:
    if folder.exists():
        raise UserError(f"{folder} exists, and finished work would be skipped, not timed. Name a new folder.")
    folder.mkdir(parents=True)


def _resident_bytes(pid: int) -> int:
    with suppress(OSError):  # the process has just ended
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(_resident_bytes(int(child)) for child in children.split())
    return 0
