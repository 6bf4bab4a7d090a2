#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Export the system that --export names as a self-contained folder for `speaker-age predict`: EXP/model/."""

import shlex
from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.export import export_model
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, metavar="EXP", help="an experiment folder")
    args, settings = parse_step(parser, "systems")
    exp, model = Experiment.at(args.exp, settings), args.exp / "model"
    if exp.exported:
        export_model(exp, exp.exported)
        print(f"Use it with: . ./path.sh; speaker-age predict --model {shlex.quote(str(model))} recording.wav")
        return
    if settings.held_out.held_out_folds:
        print("No model was exported: one has to work from audio, and none of these systems does alone.")
    else:
        print("No model was exported: it needs the measurements that --held-out-folds 0 leaves out.")
    if model.exists():
        print(f"{model} is still that of an earlier run.")


if __name__ == "__main__":
    run(main)
