#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Run one stage of the experiments of Osman et al. 2023 in EXP/grid/, and update EXP/grid/report/.

   9 number of frames   11 training against test length       13 the two regressors, and the feature types
  10 their position     12 pooled features against i-vectors

Only what is missing or stale is computed, so a stopped stage carries on.
"""

from pathlib import Path

from speaker_age.experiments.osman.stages import run_stage
from speaker_age.experiments.osman.studies import STUDIES
from speaker_age.program import Parser, run
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    parser.add_argument("stage", type=int, choices=sorted({study.stage for study in STUDIES}))
    args, settings = parse_step(parser, "grid")
    page = run_stage(Experiment.at(args.exp, settings), args.stage)
    print(f"The tables and plots of Osman's experiments: {page}")


if __name__ == "__main__":
    run(main)
