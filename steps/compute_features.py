#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute the features of the speech frames: OUT/feats.scp.

An entry is an utterance, or one window of a long one; OUT/windows lists them. OUT/skipped says why any is missing.
"""

from pathlib import Path

from speaker_age.program import Parser, boolean, run
from speaker_age.stages.from_audio import FEATURES, Product, compute_from_audio
from speaker_age.vectors import KINDS
from speaker_age.workflow.experiment import DEGRADED, Experiment
from speaker_age.workflow.step_options import parse_step


def needed_later(exp: Experiment, name: str) -> list[Product]:
    """What else the experiment's systems need from the audio of the data set `name`."""
    sets = [name, DEGRADED] if name == "train" else [name]
    products = [
        Product(kind, each == DEGRADED, exp.folder / "vectors" / kind / each)
        for kind, each in exp.vector_sets
        if each in sets and kind in KINDS and KINDS[kind].source == "audio"
    ]
    if DEGRADED in sets and any(KINDS[kind].source != "audio" for kind in exp.degraded_kinds):
        products.append(Product(FEATURES, True, exp.folder / "feats" / DEGRADED))
    return products


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory; wav.scp is enough")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--degraded", type=boolean, default=False, metavar="true", help="of degraded copies instead")
    parser.add_argument("--ahead", metavar="EXP", help="in the same pass, make all else that EXP needs from this audio")
    args, settings = parse_step(parser, "audio", "windows", "features", "degradation", "skip")
    ahead = needed_later(Experiment.at(Path(args.ahead), settings), args.data.name) if args.ahead else []
    compute_from_audio(args.data, Product(FEATURES, args.degraded, args.out), settings, ahead)


if __name__ == "__main__":
    run(main)
