"""How much memory a run may use."""

import os
from collections.abc import Iterator
from pathlib import Path

from speaker_age.settings import RunSettings

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller: cgroups 2, and 1


def memory_limit(run: RunSettings) -> float:
    """In bytes: --memory, or else the least of what the machine, a container and a Slurm job allow."""
    if run.memory:
        return run.memory * 1e9
    return min(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits(), _slurm_limit())


def _cgroup_limits() -> Iterator[int]:
    """A limit may be set on any group that holds this process's own."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controller, own = line.split(":", 2)
        for group in (Path(own), *Path(own).parents) if controller in LIMIT_FILES else ():
            file = CGROUPS / controller / group.relative_to("/") / LIMIT_FILES[controller]
            if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdigit():
                yield int(limit)


def _slurm_limit() -> float:
    """Sites without cgroups enforce it too. Slurm counts in MiB, and 0 stands for the whole node."""
    for_node, for_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return (for_node or for_cpu * cpus or float("inf")) * 2**20
