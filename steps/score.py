#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Score predictions against the labels of DATA, and print the errors: OUT/report.html, RESULTS.md and results.json.

PREDICTIONS is the output of apply_backend.py, or any file of <utterance> <age> lines. A system is named after it.
"""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.reports.document import SUMMARY_FILE, publish
from speaker_age.stages.predictions import scored_sets
from speaker_age.stages.score import public_name, score
from speaker_age.workflow.experiment import Experiment, read_remembered
from speaker_age.workflow.outputs import only_checking
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory; utt2spk and its labels are enough")
    parser.add_argument("predictions", type=Path, nargs="+", metavar="PREDICTIONS", help="one for each system")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument(
        "--also", default="", metavar='"SET ..."', help="also score PREDICTIONS/SET against DATA/../SET"
    )
    parser.add_argument(
        "--publish", type=Path, metavar="DIR", help="copy the report into DIR, the folder that holds OUT"
    )
    args, settings = parse_step(parser, "scoring", "classes", "study")
    sets = scored_sets(args.data, args.predictions, args.also.split())
    in_experiment = args.settings and args.publish and read_remembered(args.publish)
    score(sets, args.out, settings, Experiment.at(args.publish, settings).setup() if in_experiment else None)
    if only_checking():
        return
    if args.publish:
        publish(args.out, args.publish)
    summary = (args.out / SUMMARY_FILE).read_text(encoding="utf-8")
    for number, each in enumerate(sets, start=1):
        if (title := public_name(each.name, number, settings)) != each.name:
            summary = summary.replace(f"\n{title}: ", f"\n{title} ({each.name}): ")
    print(f"\n{summary}\n\nThe full report: {(args.publish or args.out) / 'report.html'}\n")


if __name__ == "__main__":
    run(main)
