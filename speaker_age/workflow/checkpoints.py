"""EM that carries on from its last finished iteration."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from speaker_age.files import store
from speaker_age.workflow.outputs import log


def iterate[T](start: Callable[[], T], update: Callable[[T, int], T], count: int, kind: Any, path: Path) -> T:
    """Apply `update(model, iteration)` `count` times, and leave the result, of type `kind`, at `path`."""
    checkpoints = {int(found.suffixes[0][1:]): found for found in path.parent.glob("checkpoint.*.npz")}
    done = max(checkpoints, default=0)
    model = store.load(kind, checkpoints[done]) if done else start()
    if done:
        log.warning("resuming after pass %d of %d", done, count)
    for iteration in range(done, count):
        model = update(model, iteration)
        store.save(model, path.with_name(f"checkpoint.{iteration + 1}.npz"))
        path.with_name(f"checkpoint.{iteration}.npz").unlink(missing_ok=True)
    path.with_name(f"checkpoint.{count}.npz").replace(path)
    for older in checkpoints.values():
        older.unlink(missing_ok=True)
    return model
