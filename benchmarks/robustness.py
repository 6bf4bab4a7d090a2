#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""A model's error and the coverage of its intervals in ordinary recording conditions. It needs sox, with MP3 and GSM.

DATA has to hold speakers that the model has not learnt from. Each row is over the utterances that got an answer, and
its rise is the paired difference from their clean error, with a 95% interval over speakers.
"""

import shutil
from pathlib import Path

import numpy as np
from conditions import CONDITIONS, RATE

from speaker_age import load_model
from speaker_age.audio.reading import read_utterances
from speaker_age.backends.base import Examples
from speaker_age.data.datadir import read_data_dir
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array
from speaker_age.model.prediction import Prediction
from speaker_age.program import Parser, positive, run
from speaker_age.reports.metrics import mean_of
from speaker_age.reports.tables import Table

CHILD_UNDER, ADULT_FROM = 13, 18
HEADER = ["condition", "answered", "MAE", "rise", "coverage", "width", "unlike_training", "children put at 18+"]


def column(predictions: list[Prediction], name: str) -> Array:
    """With NaN where a prediction has none."""
    return np.array([getattr(prediction, name) for prediction in predictions], float)


def row(name: str, predictions: list[Prediction], clean: list[Prediction], truth: Examples) -> list[str]:
    predicted, low, high, unlike = (column(predictions, each) for each in ("age", "low", "high", "unlike_training"))
    errors, before = np.abs(predicted - truth.ages), np.abs(column(clean, "age") - truth.ages)
    used = np.isfinite(errors - before)
    if not used.any():
        return [name, f"0/{len(used)}", *[""] * (len(HEADER) - 2)]
    children, covered = used & (truth.ages < CHILD_UNDER), (low <= truth.ages) & (truth.ages <= high)
    has_intervals = np.isfinite(low[used]).all()
    return [
        name,
        f"{used.sum()}/{len(used)}",
        f"{errors[used].mean():.2f}",
        mean_of((errors - before)[used], truth.speakers[used], 1000).text(),
        f"{covered[used].mean():.0%}" if has_intervals else "",
        f"{np.mean((high - low)[used]):.1f}" if has_intervals else "",
        f"{unlike[used].mean():.0%}",
        f"{np.mean(predicted[children] >= ADULT_FROM):.0%}" if children.any() else "",
    ]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("model", type=Path, nargs="?", metavar="MODEL", help="default: the general model")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--every", type=positive, default=1, metavar="N", help="use only every Nth utterance")
    args = parser.parse_args()
    if not shutil.which("sox"):
        raise UserError("sox is not on the PATH. Install it; on Debian that is sox and libsox-fmt-all.")
    model = load_model(args.model)
    if model.card.held_out.measure != "mae":
        raise UserError(f"{args.model} predicts classes. Name a model that predicts ages.")
    read = read_utterances([u for u in read_data_dir(args.data)[:: args.every] if u.age], RATE)
    pairs = [(utterance, samples) for utterance, samples in read if not isinstance(samples, UnusableAudio)]
    truth, clips = Examples([utterance for utterance, _ in pairs], {}), [samples for _, samples in pairs]
    found = {}
    for name, condition in CONDITIONS.items():
        rng = np.random.default_rng(0)
        found[name] = list(model.stream((condition(samples, clips, rng) for samples in clips), RATE))
    constant = np.abs(np.median(truth.ages) - truth.ages).mean()
    caption = f"Error in years. The median age of these speakers, as a constant guess, has {constant:.2f}."
    print(Table("", caption, HEADER, [row(name, found[name], found["clean"], truth) for name in found]).text())


if __name__ == "__main__":
    run(main)
