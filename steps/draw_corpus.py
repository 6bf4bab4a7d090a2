#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Draw the utterances of Badr and Abdul-Hassan 2022 from VoxCeleb1 and CMU Kids: EXP/corpus/.

It takes the arguments of run.sh, and after stage 0 only checks that the draw still holds. To draw outside an
experiment, or in other numbers, use local/prepare_voxceleb1_cmukids.py.
"""

from pathlib import Path

from speaker_age.experiments.badr.corpus import check_corpus, draw_corpus, sources_of
from speaker_age.program import Parser, run
from speaker_age.workflow import run_options
from speaker_age.workflow.plan import check_settings
from speaker_age.workflow.step_options import parse_with_settings
from speaker_age.workflow.step_server import lock


def main() -> None:
    parser = Parser(__doc__)
    run_options.add_arguments(parser)
    parser.add_argument("--voxceleb", type=Path, metavar="DIR", help="the unpacked VoxCeleb1")
    parser.add_argument("--cmu-kids", type=Path, metavar="DIR", help="the unpacked CMU Kids")
    parser.add_argument("--speakers", type=Path, metavar="FILE", help="lines of <VoxCeleb1 id> <class>")
    args, values = parse_with_settings(parser, ("random",))
    exp = run_options.requested_experiment(args, values)
    check_settings(exp)
    sources = sources_of(exp, {"voxceleb": args.voxceleb, "cmu_kids": args.cmu_kids, "speakers": args.speakers})
    if args.stage > 0:
        check_corpus(exp, sources)
        return
    lock(exp.folder)
    draw_corpus(exp, sources)


if __name__ == "__main__":
    run(main, "run.sh")
