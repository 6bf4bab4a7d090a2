"""A data directory as the tools in utils/ see it: the utterances, and the other tables that travel with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from speaker_age.data.backups import editable_folders
from speaker_age.data.datadir import Utterance, data_dir_files, has_labels, read_data_dir
from speaker_age.data.extras import Tables, extras_of, is_label, key_of, read_extras, write_tables
from speaker_age.data.ids import in_speaker_order
from speaker_age.data.summary import describe
from speaker_age.errors import UserError
from speaker_age.program import Parser, boolean


@dataclass(frozen=True)
class Directory:
    utterances: Sequence[Utterance]
    extras: Tables  # further labels, text, utt2dur and the like
    ages_by_speaker: bool  # spk2age stays spk2age: a new utt2age would silently override later edits to it

    @classmethod
    def read(cls, folder: Path, allow_pipes: bool) -> Directory:
        return cls.around(read_data_dir(folder, labelled=has_labels(folder), allow_pipes=allow_pipes), folder)

    @classmethod
    def around(cls, utterances: Sequence[Utterance], folder: Path) -> Directory:
        ages_by_speaker = (folder / "spk2age").exists() and not (folder / "utt2age").exists()
        return cls(utterances, read_extras(folder, utterances), ages_by_speaker)

    def subset(self, utterances: Sequence[Utterance]) -> Directory:
        return replace(self, utterances=utterances)

    def renamed(self, utterances: Sequence[Utterance]) -> Directory:
        """The same utterances, in the same order, under other ids."""
        pairs = list(zip(self.utterances, utterances, strict=True))
        extras = {
            name: {key(new): values[key(old)] for old, new in pairs if key(old) in values}
            for name, values in self.extras.items()
            for key in [key_of(name)]
        }
        return replace(self, utterances=utterances, extras=extras)

    def files(self) -> Tables:
        files = data_dir_files(self.utterances)
        if self.ages_by_speaker and (ages := files.pop("utt2age", None)):
            files["spk2age"] = {u.speaker: ages[u.id] for u in self.utterances if u.id in ages}
        return files | extras_of(self.extras, self.utterances)

    def kaldi_objections(self) -> list[str]:
        """What Kaldi's validator would reject even in sorted files. The recipe minds none of it."""
        objections = []
        if not in_speaker_order(self.utterances):
            objections.append("ids do not sort by speaker; utils/fix_data_dir.py --prefix-speakers true renames them")
        segmented = any(u.start or u.end is not None or u.recording != u.id for u in self.utterances)
        if any(u.channel is not None or (segmented and u.end is None) for u in self.utterances):
            objections.append("segments has a channel, or an end of -1")
        for name, values in self.extras.items():
            is_checked = name == "utt2lang" or not is_label(name)
            if is_checked and any(key not in values for key in map(key_of(name), self.utterances)):
                objections.append(f"{name} leaves out some ids")
        return objections


def tool_parser(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_argument(
        "--allow-pipes", metavar="true", type=boolean, default=False, help="accept commands (... |) in wav.scp"
    )
    return parser


def save_directories(outputs: Mapping[Path, Directory], inputs: Sequence[Path]) -> None:
    """Write each output whole, and say what it holds."""
    for folder in outputs:
        if folder.resolve() in [source.resolve() for source in inputs]:
            raise UserError(f"{folder} is an input, and would be overwritten. Choose another output.")
    with editable_folders(outputs) as partials:
        for folder, directory in outputs.items():
            write_tables(directory.files(), partials[folder])
    for folder, directory in outputs.items():
        report(folder, directory)


def report(folder: Path, directory: Directory, more_objections: Sequence[str] = ()) -> None:
    print(f"{folder}: {describe(directory.utterances)}")
    for objection in [*more_objections, *directory.kaldi_objections()]:
        print(f"  fine for this recipe, but not for Kaldi's validator: {objection}")
