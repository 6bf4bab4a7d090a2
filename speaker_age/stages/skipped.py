"""The count of used and skipped utterances that a step ends with."""

from collections.abc import Container

from speaker_age.errors import UserError
from speaker_age.workflow.outputs import log

ALWAYS_TOLERATED = 2  # in a small set, one odd file is already a large share
SHOWN = 10


def tally(skipped: dict[str, str], total: int, max_skipped: float, subject: object, known: Container[str] = ()) -> str:
    """Fails if too many could not be used. Those that are `known` have been shown to the user before."""
    for key, reason in sorted(skipped.items()):
        log.info("skipped %s: %s", key, reason)
    if len(skipped) == total or len(skipped) > max(max_skipped * total, ALWAYS_TOLERATED if max_skipped else 0):
        raise UserError(
            f"{len(skipped)} of the {total} utterances of {subject} cannot be used:\n{listing(skipped)}\n"
            f"Mend or remove them, or raise --max-skipped (now {max_skipped:g})."
        )
    news = {key: reason for key, reason in skipped.items() if key not in known}
    if news and max_skipped < 1:
        log.warning("%s: skipping\n%s", subject, listing(news))
    return f"{total - len(skipped)} utterances done, {len(skipped)} skipped"


def listing(table: dict[str, str]) -> str:
    lines = [f"  {key}: {text}" for key, text in sorted(table.items())[:SHOWN]]
    if len(table) > SHOWN:
        lines.append(f"  ... and {len(table) - SHOWN} more")
    return "\n".join(lines)
