"""Stage 7 under --folds or --corpus-folds: each training utterance is predicted by the fold that held it out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from speaker_age.backends.base import PROBABILITIES
from speaker_age.data.archive import Archive
from speaker_age.data.datadir import real
from speaker_age.data.index import SKIPPED, Index
from speaker_age.data.keyed import read_table
from speaker_age.data.splits import speaker_folds
from speaker_age.files import conf
from speaker_age.hints import Array
from speaker_age.stages.apply_backend import CONSTANT, write_predictions
from speaker_age.stages.folds import each_corpus, run_folds
from speaker_age.stages.skipped import tally
from speaker_age.stages.train_backend import read_about
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.outputs import Output

FOLDS = "folds"  # the sub-experiments' folder, and the file in scores/SYSTEM/ that holds their number
CORPUS = "corpus"  # what that file holds instead, under --corpus-folds


def cross_validate(exp: Experiment) -> None:
    """The folds are run only if a back end has changed, since the same data and settings go into both."""
    values = conf.values_of(exp.settings, ["folds", "corpus_folds", "random", "skip", "held_out", "at_least"])
    outputs = {}
    for name in exp.specs:
        output = Output(exp.folder / "scores" / name, [__name__], values, [exp.folder / "backends" / name])
        calibrated = name in exp.calibrated
        outputs[name] = (
            replace(output, inputs=[*output.inputs, exp.folder / "calibration" / name]) if calibrated else output
        )
    if stale := [name for name in outputs if outputs[name].needs_making()]:
        utterances, changes = real(exp.utterances("train")), conf.Values(systems=list(exp.specs))
        if exp.settings.systems.corpus_folds:
            sides = each_corpus(utterances, exp.remembered.sources["train"])
            # A corpus of telephone speech is to be scored, not refused. The corpora that remain may be only one.
            changes |= {"allow_narrowband": True} | ({"held_out_by": "speaker"} if len(sides) == 2 else {})
        else:
            sides = speaker_folds(utterances, exp.settings.systems.folds, exp.settings.random.seed)
        folds = run_folds(exp, FOLDS, sides, changes)
        for name in stale:
            outputs[name].make(lambda partial, name=name: _gather(exp, name, folds, partial))  # type: ignore[misc]


def _gather(exp: Experiment, name: str, folds: list[Path], partial: Path) -> str:
    backend, index = exp.folder / "backends" / name, Index()
    about, probabilities = read_about(backend), dict[str, Array]()
    for folder in (fold / "scores" / name for fold in folds):
        index += Index(tables={path.name: read_table(path) for path in (*folder.glob("utt2*"), folder / SKIPPED)})
        if about.classes:
            # A fold may lack a rare class, which then has probability 0.
            archive = Archive.of_output(folder / f"{PROBABILITIES}.scp")
            spread = np.array(read_about(folder).classes)[:, None] == np.array(about.classes)
            probabilities |= zip(archive.keys, archive.stack(archive.keys) @ spread, strict=True)
    if about.classes and exp.settings.systems.folds:
        # Among classes of about one size, a fold's most frequent is the rarest in its test side.
        index.tables[CONSTANT] = dict.fromkeys(probabilities, about.constant)
    write_predictions(index, probabilities, backend, partial, exp.folder / "scores" / name)
    (partial / FOLDS).write_text(f"{CORPUS if exp.settings.systems.corpus_folds else len(folds)}\n")
    return tally(index.tables[SKIPPED], len(exp.utterances("train")), exp.settings.skip.max_skipped, "the folds")
