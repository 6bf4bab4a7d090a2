"""Stage 0: the paper's choice of speakers and utterances, as a data directory inside the experiment."""

from pathlib import Path

from speaker_age.audio.stamps import audio_stamps
from speaker_age.corpora import cmu_kids, voxceleb
from speaker_age.data.backups import back_up
from speaker_age.data.datadir import data_dir_files, write_data_dir
from speaker_age.data.summary import Notes, describe
from speaker_age.errors import UserError
from speaker_age.experiments.badr import paper
from speaker_age.files import conf
from speaker_age.files.conf import flag
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.fingerprints import changed_files, digest, read_record
from speaker_age.workflow.outputs import Output, log, stale

CORPUS = "corpus"


def is_papers_corpus(exp: Experiment) -> bool:
    drawn = (exp.folder / CORPUS).resolve()
    return exp.remembered.sources["train"] == str(drawn) and read_record(drawn) is not None


def sources_of(exp: Experiment, named: dict[str, Path | None]) -> dict[str, Path]:
    """The two corpora and the speaker list: as named now, else as remembered, else the recipe's own list."""
    record = read_record(exp.folder / CORPUS)
    before = {name: Path(path) for name, path in record.extra["sources"].items()} if record else {}
    sources = {"speakers": Path(exp.remembered.recipe_conf or "") / "speakers.txt"} | before
    sources |= {name: path.resolve() for name, path in named.items() if path}
    for name in ("voxceleb", "cmu_kids"):
        if name not in sources:
            raise UserError(f"{flag(name)} DIR is missing. Name both corpora at stage 0, or a data directory: --data.")
        if (exp.folder / "data/train").exists() and sources[name] != before.get(name, sources[name]):
            raise UserError(f"{exp.folder} was trained on {before[name]}. For other data, add --exp NEW_DIR.")
        if exp.folder.resolve().is_relative_to(sources[name]):
            raise UserError(f"--exp {exp.folder} would write into the corpus {sources[name]}. Choose another --exp.")
    return sources


def draw_corpus(exp: Experiment, sources: dict[str, Path]) -> None:
    folder, notes, seed = exp.folder / CORPUS, Notes(), exp.settings.random.seed
    classes = voxceleb.read_speaker_list(sources["speakers"])
    utterances = voxceleb.read_voxceleb1(sources["voxceleb"], classes, paper.UTTERANCES_PER_ADULT, seed, notes)
    utterances += cmu_kids.read_cmu_kids(
        sources["cmu_kids"], paper.CHILDREN_PER_CLASS, paper.UTTERANCES_PER_CLASS, seed, notes
    )

    def build(partial: Path) -> str:
        write_data_dir(utterances, partial)
        if edited := [name for name in changed_files(folder) if (folder / name).exists()]:
            log.warning("%s: replacing %s; your versions are in %s", folder, ", ".join(edited), back_up(folder, edited))
        for line in notes.lines():
            log.warning("%s", line)
        return describe(utterances)

    drawn = digest([data_dir_files(utterances), audio_stamps(utterances)])
    extra = {"sources": {name: str(path) for name, path in sources.items()}, "digest": drawn}
    _output(exp, sources, extra).make(build)


def check_corpus(exp: Experiment, sources: dict[str, Path]) -> None:
    """For a later stage: the draw is there, and was made with this seed and speaker list."""
    record = read_record(exp.folder / CORPUS)
    if reason := _output(exp, sources, record and record.extra).why_stale():
        raise stale(exp.folder / CORPUS, reason, 0)


def _output(exp: Experiment, sources: dict[str, Path], extra: object) -> Output:
    return Output(
        exp.folder / CORPUS, [__name__], conf.values_of(exp.settings, ["random"]), [sources["speakers"]], extra
    )
