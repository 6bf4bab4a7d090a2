#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""The i-vector chain beside Kaldi's on the same cores: time, memory, the UBM's likelihood and the error in years.

The audio must be 16 kHz WAV files, which is all that Kaldi reads. Settings such as --num-gaussians apply to both.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from kaldi import Kaldi
from measure import measure_recipe, require_new

from speaker_age.backends.base import Examples
from speaker_age.data import archive
from speaker_age.data.archive import Archive
from speaker_age.data.datadir import read_data_dir
from speaker_age.data.keyed import read_table
from speaker_age.dsp.features import model_input
from speaker_age.files import conf, store
from speaker_age.hints import Array
from speaker_age.models.gmm import Aligner, Gmm
from speaker_age.program import Parser, boolean, positive, run
from speaker_age.reports.metrics import mean_of
from speaker_age.settings import Settings
from speaker_age.workflow.step_options import parse_with_settings

STAGES = {"1": "features", "2": "UBM", "3": "statistics", "4": "T-matrix", "5": "extraction"}


def compare_speed(exp: Path, kaldi: Kaldi) -> None:
    ours = measure_recipe("--exp", exp, "--stage", 1, "--stop-stage", 5)
    theirs = kaldi.chain(exp / "data/train", exp / "data/test")
    theirs["total"] = sum(theirs.values())
    ours["total"].seconds -= ours["start"].seconds  # the check that stage 0 still holds, which Kaldi's side has not
    print(f"{'':12}{'Kaldi':>9}{'ours':>10}{'memory':>9}{'ratio':>8}")
    for stage, name in (STAGES | {"total": "total"}).items():
        print(f"{name:12}{theirs[stage]:7.1f} s {ours[stage]}{theirs[stage] / ours[stage].seconds:8.1f}", flush=True)
    print(f"before stage 1, run.sh took {ours['start'].seconds:.1f} s to check the data")


def compare_likelihood(exp: Path, kaldi: Kaldi) -> None:
    """Kaldi's UBM trained on our features, and both judged on the frames of the test speakers."""
    kaldi.work.mkdir()
    for name in "train", "test":
        feats = Archive.of_output(exp / "feats" / name / "feats.scp")
        with (kaldi.work / f"{name}.ark").open("wb") as ark:
            for key, features in zip(feats.keys, feats.read(feats.keys), strict=True):
                archive.append(ark, key, model_input(features, kaldi.settings))
    kaldi.run(kaldi.ubm_command("ark:train.ark"))
    kaldi.run("gmm-global-get-frame-likes final.dubm ark:test.ark ark:likes.ark")
    likes, frames = (Archive.of_user(kaldi.work / name) for name in ("likes.ark", "test.ark"))
    theirs = np.concatenate(list(likes.read(likes.keys))).mean(dtype=np.float64)
    ours = Aligner(store.load(Gmm, exp / "ubm/ubm.npz")).accumulate(frames.read(frames.keys)).per_frame
    print(f"held-out log-likelihood for each frame: Kaldi {theirs:.4f}, ours {ours:.4f}", flush=True)


def errors_of_both(exp: Path, kaldi: Kaldi, test: Examples) -> Array:
    """Absolute errors under one back end: ours, Kaldi's, the constant's. -> (3, utterances); NaN where unscored."""
    costs = measure_recipe("--exp", exp, "--stage", 6, "--stop-stage", 7)
    print(f"stages 6 and 7: {costs['total']}", flush=True)
    archives = conf.spelled("archives", [f"kaldi={path}" for path in kaldi.work.resolve().glob("ivectors.*.ark")])
    measure_recipe("--exp", exp, "--stage", 5, "--stop-stage", 7, "--systems", "ivector_lssvr kaldi_lssvr", archives)
    tables = (read_table(exp / "scores" / name / "utt2pred") for name in ("ivector_lssvr", "kaldi_lssvr", "constant"))
    return np.abs(np.array([[t.get(u.id, "nan") for u in test.utterances] for t in tables], float) - test.ages)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--kaldi", type=Path, required=True, help="the folder that holds Kaldi's bin/")
    parser.add_argument("--seeds", type=positive, default=3)
    parser.add_argument("--accuracy", type=boolean, default=True, help="false: compare only the speed")
    args, values = parse_with_settings(parser, ("ubm", "extractor"))
    require_new(args.work)
    test, errors = Examples(read_data_dir(args.test), {}), []
    for seed in range(args.seeds):
        # Our i-vectors are always normalised in length, so Kaldi's get the same.
        exp, own = args.work / f"ours{seed}", values | {"seed": seed, "systems": ["ivector_lssvr"], "length_norm": True}
        options = [conf.spelled(name, value) for name, value in own.items()]
        measure_recipe("--train", args.train, "--test", args.test, "--exp", exp, "--stop-stage", 0, *options)
        kaldi = Kaldi(args.kaldi, args.work / f"kaldi{seed}", conf.with_values(Settings(), conf.read_folders([]) | own))
        print(f"\nseed {seed}")
        compare_speed(exp, kaldi)
        if args.accuracy:
            errors.append(errors_of_both(exp, kaldi, test))
            print("MAE: ours {:.3f}, Kaldi's {:.3f}, constant {:.3f}".format(*np.nanmean(errors[-1], axis=1)))
        if args.accuracy and seed == 0:
            compare_likelihood(exp, replace(kaldi, work=args.work / "likelihood"))
    if errors:
        ours, theirs, _ = np.mean(errors, axis=0)
        both = np.isfinite(ours - theirs)
        difference = mean_of((ours - theirs)[both], test.speakers[both], 10_000).text()
        print(f"\nours minus Kaldi's over {args.seeds} seeds, paired over speakers: {difference} years")


if __name__ == "__main__":
    run(main)
