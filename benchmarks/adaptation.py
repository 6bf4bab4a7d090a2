#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""How the error falls with the number of labelled speakers, for the systems of experiments that have reached stage 5.

Each draw trains the back ends on some of the training speakers, and scores all the others. All EXP need the same data.
A UBM or T-matrix stays the one of all the speakers, which favours the systems that use one.
"""

from pathlib import Path

import numpy as np

from speaker_age.backends.base import AGE
from speaker_age.backends.trained_system import fit_system
from speaker_age.data.datadir import Utterance
from speaker_age.data.splits import hold_out
from speaker_age.model.general import read_general
from speaker_age.program import Parser, positive, run
from speaker_age.reports.tables import Table
from speaker_age.stages.input_vectors import VectorInputs
from speaker_age.workflow.experiment import SETTINGS_FILE, Experiment
from speaker_age.workflow.step_options import read_settings


def error_of(exp: Experiment, name: str, train: list[Utterance], test: list[Utterance]) -> float:
    """The mean absolute error over the windows of `test`."""
    spec = exp.specs[name]

    def vectors(sets: list[str]) -> VectorInputs:
        return VectorInputs([exp.folder / "vectors" / kind / each for kind in spec.kinds for each in sets])

    start = read_general(exp.settings)[1] if spec.backend.builds_on_general else None
    examples, _ = vectors(exp.training_sets(spec) or ["train"]).examples(spec, train)
    unseen, windows = (inputs := vectors(["train"])).examples(spec, test)
    predicted = fit_system(spec, examples, exp.settings, start).predict(inputs.vectors(windows))[AGE]
    return float(np.abs(predicted - unseen.ages).mean())


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exps", type=Path, nargs="+", metavar="EXP")
    parser.add_argument("--speakers", type=positive, nargs="+", default=[10, 30, 100, 300], metavar="N")
    parser.add_argument("--draws", type=positive, default=8, metavar="N")
    args = parser.parse_args()
    exps = [Experiment.at(folder, read_settings(folder / SETTINGS_FILE)) for folder in args.exps]
    systems, rows = {name: exp for exp in exps for name in exp.specs}, []
    for count in args.speakers:
        draws = [hold_out(exps[0].utterances("train"), count, seed) for seed in range(args.draws)]
        errors = ([error_of(exp, name, train, test) for test, train in draws] for name, exp in systems.items())
        rows.append([str(count), *(f"{np.mean(own):.2f}" for own in errors)])
    print(Table("", f"MAE, as the mean of {args.draws} draws", ["labelled speakers", *systems], rows).text())


if __name__ == "__main__":
    run(main)
