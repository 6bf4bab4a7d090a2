"""Systems compared in pairs, on the utterances that both have scored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from speaker_age.reports import metrics
from speaker_age.reports.cells import Cell, number, p_value, with_interval
from speaker_age.reports.results import Scored
from speaker_age.reports.tables import Table, Title

MAE, ACCURACY = "mae", "accuracy"


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    measure: str
    count: int  # of utterances
    speakers: int
    first_value: float
    second_value: float
    constant: float  # the same measure of the first one's constant guess
    difference: metrics.Difference  # the first minus the second
    holm_p: float | None = None  # its p-value, corrected for the number of pairs with this measure


def compare_pairs(scored: dict[str, Scored], names: Iterable[tuple[str, str]], samples: int) -> list[Pair]:
    """Two systems that share no utterance, or of which only one is a classifier, are no pair."""
    found = [pair for first, second in names if (pair := _pair(first, second, scored, samples))]
    pairs: list[Pair] = []
    for measure in MAE, ACCURACY:
        own = [pair for pair in found if pair.measure == measure]
        corrected = metrics.holm(np.array([pair.difference.p or 1 for pair in own])).tolist()
        pairs += (replace(pair, holm_p=pair.difference.p and p) for pair, p in zip(own, corrected, strict=True))
    return pairs


def _pair(first: str, second: str, scored: dict[str, Scored], samples: int) -> Pair | None:
    one, other = scored[first], scored[second]
    ids, other_ids = (np.array([utterance.id for utterance in own.utterances]) for own in (one, other))
    _, rows, other_rows = np.intersect1d(ids, other_ids, return_indices=True)
    if one.is_classifier != other.is_classifier or not len(rows):
        return None
    values, others = one.measured(one.predicted)[rows], other.measured(other.predicted)[other_rows]
    speakers = one.truth.speakers[rows]
    return Pair(
        first,
        second,
        ACCURACY if one.is_classifier else MAE,
        count=len(rows),
        speakers=len(np.unique(speakers)),
        first_value=float(values.mean()),
        second_value=float(others.mean()),
        constant=float(one.measured(one.constant)[rows].mean()),
        difference=metrics.paired(values - others, speakers, samples),
    )


def pair_tables(name: str, pairs: list[Pair]) -> list[Table]:
    layouts = {
        MAE: ("pairs", "MAE", 2, 1, "in years; below 0, the first system is better"),
        ACCURACY: ("class_pairs", "accuracy", 1, 100, "in per cent; above 0, the first system is better"),
    }
    tables = []
    for measure, (suffix, title, digits, scale, reading) in layouts.items():
        if not (own := [pair for pair in pairs if pair.measure == measure]):
            continue
        sizes = {(pair.count, pair.speakers) for pair in own}
        columns: dict[Title, list[Cell]] = {
            "first": [pair.first for pair in own],
            "second": [pair.second for pair in own],
            "difference": [with_interval(pair.difference, digits, scale) for pair in own],
            "p": [p_value(pair.difference.p) for pair in own],
            "Holm's p": [p_value(pair.holm_p) if len(own) > 1 else "" for pair in own],
            f"first {title}": [number(pair.first_value * scale, digits) for pair in own],
            f"second {title}": [number(pair.second_value * scale, digits) for pair in own],
            "constant": [number(pair.constant * scale, digits) for pair in own],
            "utterances": [pair.count if len(sizes) > 1 else "" for pair in own],
            "speakers": [pair.speakers if len(sizes) > 1 else "" for pair in own],
        }
        size = ", on {} utterances of {} speakers".format(*min(sizes)) if len(sizes) == 1 else ""
        caption = f"{name}: paired differences in {title} [95% interval]{size}, {reading}."
        tables.append(Table.of_columns(f"{name}_{suffix}", caption, columns))
    return tables
