"""Stage 0: reading an experiment's data directories, and refusing what would give wrong or flattering results."""

from collections import Counter
from pathlib import Path

from speaker_age.audio.shared import shared_audio
from speaker_age.backends.systems import labelled_for
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.data.speakers import lookalikes
from speaker_age.data.weights import corpus_factors
from speaker_age.errors import UserError
from speaker_age.files.text import Problems
from speaker_age.stages.copy_data import copy_data, read_survey
from speaker_age.stages.folds import each_corpus
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.outputs import fingerprint_of, only_checking
from speaker_age.workflow.resources import check_resources


def take_in_data(exp: Experiment) -> None:
    """The problems of all the data directories are reported together."""
    sources, data = {name: Path(source) for name, source in exp.remembered.sources.items()}, exp.folder / "data"
    sets, failures = {}, []
    for name, source in sources.items():
        try:
            if source.exists() or not (data / name).exists():
                sets[name] = read_data_dir(source, allow_pipes=str(source) in exp.remembered.piped)
            elif only_checking():  # later stages need only the copy, as long as that is intact
                fingerprint_of(data / name)
            else:
                option = "--train" if name == "train" else "--test"
                failures.append(f"{source} no longer exists. If it has moved, name its new place with {option}.")
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n".join(failures))
    is_top = not exp.remembered.parent  # a sub-experiment's data is its parent's, split by speaker
    if is_top and "train" in sets:
        _check_labels(exp, sets)
    if is_top and not only_checking():
        for name in exp.test_sets:
            _check_separate(sets["train"], sets[name], sources[name], exp.settings.speakers.similar_speakers)
    for name, utterances in sets.items():
        copy_data(utterances, sources[name], data / name, data / "train", exp.settings)
    if is_top:
        check_resources(exp, read_survey(data / "train").mean_seconds)


def _check_labels(exp: Experiment, sets: dict[str, list[Utterance]]) -> None:
    source, train = exp.remembered.sources["train"], sets["train"]
    genders = Counter({utterance.speaker: utterance.gender for utterance in train}.values())
    if exp.settings.gender.by_gender and sum(count >= 2 for count in genders.values()) < 2:
        raise UserError(f"--by-gender=true needs two speakers of each gender in {source}. Add spk2gender, or unset it.")
    if exp.settings.systems.folds > genders.total():
        raise UserError(f"{source} has {genders.total()} speakers. Lower --folds to that or less.")
    if exp.settings.systems.corpus_folds:
        each_corpus(train, source)  # refuses before the long work
    corpora = {utterance.whole_corpus for utterance in train}
    if unknown := corpus_factors(exp.settings.weights).keys() - corpora:
        names = ", ".join(sorted(filter(None, corpora))) or "none"
        raise UserError(f"--corpus-weights names {min(unknown)}. Use the corpora in {source}/utt2corpus: {names}.")
    for name, spec in exp.specs.items():
        usable = labelled_for(spec.backend.classifier, train, exp.settings)
        if not usable and spec.backend.classifier:
            raise UserError(f"{source} has no classes for {name}. Add utt2class or spk2gender, or edit --classes.")
        if not usable:
            raise UserError(f"{source} has no ages for {name}. Add utt2age, or name a classifier: --systems pnn_tuned.")
        if spec.kinds and spec.backend.learns and len({utterance.speaker for utterance in usable}) < 2:
            raise UserError(
                f"{source} has one speaker, and {name} cannot learn age from one voice. "
                "Check utt2spk, or add speakers; --systems constant needs only one."
            )
        if not spec.backend.classifier:
            continue
        for test in list(sets)[1:]:
            known, found = ({u.label for u in each} for each in (usable, labelled_for(True, sets[test], exp.settings)))
            if found and not found & known:
                raise UserError(
                    f"{exp.remembered.sources[test]} has other classes than {source}, such as {min(map(str, found))}. "
                    "Give both a utt2class with the same names, or edit --classes."
                )


def _check_separate(train: list[Utterance], test: list[Utterance], source: Path, similar_speakers: str) -> None:
    """Refuse a test set that shares a speaker or audio with the training set: its error would be too low."""
    problems, speakers = Problems(), [sorted({u.speaker for u in part}) for part in (test, train)]
    for speaker in sorted(set(speakers[0]) & set(speakers[1])):
        problems.add("speaker", f"speaker {speaker} is also in the training data")
    if similar_speakers == "refuse":
        for speaker, other in lookalikes(*speakers).items():
            remedy = "If they are two people, add --similar-speakers distinct"
            problems.add("spelling", f"speaker {speaker} looks like the training speaker {other}. {remedy}")
    tested = set(map(id, test))  # both sets may use one id
    for pair in shared_audio([*train, *test]):
        trained, one = sorted(pair, key=lambda u: id(u) in tested)
        if id(one) in tested and id(trained) not in tested:
            problems.add("audio", f"{one.id} is the same audio as the training utterance {trained.id}")
    problems.raise_any(source, "Keep each speaker and recording on one side; utils/split_data_dir.py does that.")
