#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""A model's errors on corpora that it has not learnt from: by age band and gender, and children taken for adults.

The constant guess is each corpus's own median age, which no model could know. Brackets hold 95% intervals.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from robustness import ADULT_FROM, CHILD_UNDER, column

from speaker_age import load_model
from speaker_age.backends.base import Examples
from speaker_age.data.datadir import read_data_dir
from speaker_age.hints import Array
from speaker_age.model.prediction import Prediction
from speaker_age.program import Parser, run
from speaker_age.reports.metrics import calibration_error, mean_of
from speaker_age.reports.tables import Table

BANDS = (0, CHILD_UNDER, 20, 30, 45, 60, 120)
GROWN_UP_FROM, THRESHOLDS = 20, (18, 30, 65)
HEADER = ["group", "speakers", "utterances", "MAE", "constant", "mean error", "coverage", "width", "gender right"]


def groups(truth: Examples) -> dict[str, Array]:
    genders = np.array([utterance.gender for utterance in truth.utterances])
    bands = {f"{low} to {high - 1}": (low <= truth.ages) & (truth.ages < high) for low, high in pairwise(BANDS)}
    return {"all": truth.ages > 0, **bands, "female": genders == "f", "male": genders == "m"}


def row(name: str, chosen: Array, predictions: list[Prediction], truth: Examples) -> list[str]:
    predicted, low, high = (column(predictions, each)[chosen] for each in ("age", "low", "high"))
    ages, speakers = truth.ages[chosen], truth.speakers[chosen]
    pairs = [(truth.utterances[n].gender, predictions[n].gender) for n in np.flatnonzero(chosen)]
    hits = [true == found for true, found in pairs if true and found]
    return [
        name,
        str(len(np.unique(speakers))),
        str(len(ages)),
        mean_of(np.abs(predicted - ages), speakers, 1000).text(),
        f"{np.abs(np.median(truth.ages) - ages).mean():.2f}",
        f"{np.mean(predicted - ages):+.1f}",
        f"{np.mean((low <= ages) & (ages <= high)):.1%}",
        f"{np.mean(high - low):.1f}",
        f"{np.mean(hits):.1%}" if hits else "",
    ]


def wrong_side(predictions: list[Prediction], truth: Examples) -> Iterator[str]:
    predicted, low, unlike = (column(predictions, each) for each in ("age", "low", "unlike_training"))
    children, adults = truth.ages < CHILD_UNDER, truth.ages >= GROWN_UP_FROM
    for text, chosen, wrong in (
        (f"under {CHILD_UNDER}, put at {ADULT_FROM} or over", children, predicted >= ADULT_FROM),
        (
            "the same, with the whole interval there and no unlike_training",
            children,
            (low >= ADULT_FROM) & (unlike == 0),
        ),
        (f"{GROWN_UP_FROM} or over, put under {ADULT_FROM}", adults, predicted < ADULT_FROM),
        ("marked unlike_training", truth.ages > 0, unlike == 1),
    ):
        if chosen.any():
            yield f"{text}: {mean_of(1.0 * wrong[chosen], truth.speakers[chosen], 1000).text(1, 100)}%"
    for age in THRESHOLDS:
        error = calibration_error(np.array([each.at_least(age) for each in predictions]), truth.ages >= age)
        yield f"calibration error of the probability of {age} or more: {error:.3f}"


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA")
    parser.add_argument("--model", type=Path, metavar="DIR", help="default: the general model")
    args = parser.parse_args()
    model = load_model(args.model)
    for folder in args.data:
        found = {prediction.id: prediction for prediction in model.stream(folder)}
        truth = Examples([u for u in read_data_dir(folder) if u.age and found[u.id].age], {})
        predictions = [found[utterance.id] for utterance in truth.utterances]
        rows = [row(name, chosen, predictions, truth) for name, chosen in groups(truth).items() if chosen.any()]
        print(Table("", f"{folder}: {len(predictions)} of {len(found)} utterances", HEADER, rows).text())
        print(*wrong_side(predictions, truth), sep="\n", end="\n\n")


if __name__ == "__main__":
    run(main)
