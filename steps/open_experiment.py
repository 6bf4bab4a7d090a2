#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Train and score age estimators, in stages. With no arguments: a demo on synthetic voices.

  0 check the data   2 UBM          4 T-matrix   6 back ends           8 export a model
  1 features         3 statistics   5 vectors    7 scores and report   9-13 Osman's experiments

An experiment remembers its data, --conf and settings, so `./run.sh --stage 6` goes on with the last run.
"""

from argparse import SUPPRESS

from speaker_age.errors import UserError
from speaker_age.pipeline import opening, request
from speaker_age.pipeline.arguments import parse_with_settings
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__, "run.sh")
    request.add_arguments(parser)
    parser.add_argument("--locate", action="store_true", help=SUPPRESS)  # run.sh needs the folder before it can lock it
    args, values = parse_with_settings(parser)
    last = args.stop_stage if args.stop_stage is not None else max(args.stage, request.LAST_MAIN_STAGE)
    if not 0 <= args.stage <= min(last, request.LAST_STAGE):
        raise UserError(f"--stage must be from 0 to {request.LAST_STAGE}, and no later than --stop-stage.")
    exp = request.requested_experiment(args, values)
    opening.check_settings(exp, with_grid=last > request.LAST_MAIN_STAGE)
    if args.locate:
        exp.folder.mkdir(parents=True, exist_ok=True)
        print(exp.folder if not str(exp.folder).startswith("-") else exp.folder.absolute())
        return

    opening.lock(exp.folder)
    exp = request.requested_experiment(args, values)  # another run may have finished meanwhile
    plan = opening.plan(exp, args.stage, last)
    opening.check_earlier_stages(exp, args.stage)
    opening.remember(exp, set(values) | ({"conf"} if args.conf else set()))
    print(plan)


if __name__ == "__main__":
    run(main, "run.sh")
