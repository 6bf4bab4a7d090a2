"""The whole pipeline again, as sub-experiments on folds of the training speakers.

A T-matrix remembers the utterances that it was trained on, so cross-validating only the back end gives errors
that are far too low. Each fold therefore retrains the UBM and the T-matrix too.
"""

from collections.abc import Sequence
from pathlib import Path

from speaker_age.data.datadir import Utterance, write_data_dir
from speaker_age.data.extras import extras_of, is_label, read_extras, write_tables
from speaker_age.data.windows import read_windows
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.files.atomic import whole_folder
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.sub_experiments import SubExperiment, run_all

SCORES_STAGE = 7


def run_folds(exp: Experiment, name: str, test_sides: Sequence[list[Utterance]], values: conf.Values) -> list[Path]:
    """Score each of `test_sides` with the other speakers as training data, in EXP/NAME/1, 2, and so on."""
    if exp.needs_feats:
        _check_no_copies(exp)
    home, numbers = exp.folder / name, [str(number + 1) for number in range(len(test_sides))]
    labels = read_extras(exp.folder / "data/train", exp.utterances("train"), is_label)
    with whole_folder(home / "splits") as partial:
        for number, test in zip(numbers, test_sides, strict=True):
            speakers = {utterance.speaker for utterance in test}
            train = [u for u in exp.utterances("train") if u.speaker not in speakers]
            for part, utterances in ("train", train), ("test", test):
                (partial / number / part).mkdir(parents=True)
                write_data_dir(utterances, partial / number / part)
                write_tables(extras_of(labels, utterances), partial / number / part)
    # The parent has judged the share of unusable audio already; a fold may hold all of it by chance.
    values = values | {"max_skipped": 1}
    subs = [SubExperiment(home / n, exp.folder, SCORES_STAGE, values, home / "splits" / n) for n in numbers]
    run_all(subs, exp, str(home))
    return [sub.folder for sub in subs]


def each_corpus(utterances: list[Utterance], source: str) -> list[list[Utterance]]:
    """A test side for each whole corpus, since a part that stayed in training would give its recordings away."""
    names = sorted({utterance.whole_corpus for utterance in utterances})
    if len(names) < 2 or "" in names:
        raise UserError(
            f"--corpus-folds needs two or more corpora, and one for every utterance, in {source}/utt2corpus. "
            "Write lines of <utterance> <corpus> there."
        )
    return [[utterance for utterance in utterances if utterance.whole_corpus == name] for name in names]


def _check_no_copies(exp: Experiment) -> None:
    """One recording under two speakers' names could land on both sides of a fold."""
    utterances, first = {u.id: u for u in exp.utterances("train")}, dict[str, Utterance]()
    for window in read_windows(exp.folder / "feats/train"):
        one = utterances[window.utterance]
        if (other := first.setdefault(window.checksum, one)).speaker != one.speaker:
            raise UserError(
                f"{exp.remembered.sources['train']}: {other.id} and {one.id} are the same audio under two speakers, "
                "which would flatter the error. Remove one, and run from stage 0."
            )
