#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Train and score age estimators, in stages. With no arguments: a demo on synthetic voices.

  0 check the data   2 UBM          4 T-matrix   6 back ends           8 export a model
  1 features         3 statistics   5 vectors    7 scores and report   9-13 Osman's experiments

An experiment remembers its data, --conf and settings, so `./run.sh --stage 6` goes on with the last run.
"""

import sys
from argparse import SUPPRESS

from speaker_age.errors import UserError
from speaker_age.files.atomic import write_text
from speaker_age.files.conf import spelled
from speaker_age.program import Parser, run
from speaker_age.workflow import run_options, step_server
from speaker_age.workflow.experiment import SETTINGS_FILE, Experiment
from speaker_age.workflow.parents import EXPERIMENT_FILE
from speaker_age.workflow.plan import check_settings, plan
from speaker_age.workflow.preload import preload
from speaker_age.workflow.step_options import parse_with_settings


def say_what_is_remembered(exp: Experiment, stated: set[str]) -> None:
    earlier = [f"--conf={folder}" for folder in exp.remembered.confs if "conf" not in stated]
    earlier += [spelled(name, pair[0]) for name, pair in exp.remembered.overrides.items() if name not in stated]
    if earlier:
        print(f"{exp.folder} remembers: {' '.join(earlier)}", file=sys.stderr)


def main() -> None:
    parser = Parser(__doc__, "run.sh")
    run_options.add_arguments(parser)
    parser.add_argument("--check-only", action="store_true", help=SUPPRESS)  # for a recipe with stages of its own
    args, values = parse_with_settings(parser)
    last = args.stop_stage if args.stop_stage is not None else max(args.stage, run_options.LAST_MAIN_STAGE)
    if not 0 <= args.stage <= min(last, run_options.LAST_STAGE):
        raise UserError(f"--stage must be from 0 to {run_options.LAST_STAGE}, and no later than --stop-stage.")
    exp = run_options.requested_experiment(args, values)
    check_settings(exp, with_grid=last > run_options.LAST_MAIN_STAGE)
    step_server.lock(exp.folder)
    exp = run_options.requested_experiment(args, values)  # another run may have finished meanwhile
    variables = plan(exp, last + 1 if args.check_only else args.stage, last)
    paths = (exp.folder / EXPERIMENT_FILE, exp.folder / SETTINGS_FILE)
    before = {path: path.read_text(encoding="utf-8") for path in paths if path.exists()}
    exp.save()
    say_what_is_remembered(exp, {*values, "conf"} if args.conf else set(values))
    step_server.reply(variables)
    for only_checked, status in step_server.serve(preload(exp, last)):
        if only_checked and status:  # a command that was refused leaves no settings behind
            for path, text in before.items():
                write_text(path, text)


if __name__ == "__main__":
    run(main, "run.sh")
