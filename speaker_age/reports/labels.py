"""The labels of --by-label: any utt2NAME or spk2NAME file of a data directory."""

from collections.abc import Iterable
from pathlib import Path

from speaker_age.data.datadir import Utterance
from speaker_age.data.extras import PREFIXES, label_of_each, read_values
from speaker_age.errors import UserError
from speaker_age.files.text import shown
from speaker_age.reports.metrics import FEWEST_SPEAKERS

IDENTITIES = {"spk", "utt", "speaker", "utterance"}
MOST_VALUES = 300


def label_names(written: Iterable[str]) -> list[str]:
    """A label may also be given by its file's name."""
    return list(dict.fromkeys(name[4:] if name.startswith(PREFIXES) else name for name in written))


def files_of(folder: Path, names: Iterable[str]) -> list[Path]:
    return [path for name in names for prefix in PREFIXES if (path := folder / f"{prefix}{name}").is_file()]


def require_labels(folders: list[Path], names: list[str]) -> None:
    """Each label has to be in at least one of the directories, and its files must be sound."""
    present = {path.name[4:] for folder in folders for prefix in PREFIXES for path in folder.glob(f"{prefix}*")}
    for name in names:
        if name in IDENTITIES:
            raise UserError(f"--by-label {name} would put names into a report that is passed on. Name another label.")
        if name not in present:
            raise UserError(
                f"--by-label: there is no utt2{shown(name)} or spk2{shown(name)} in {' or '.join(map(str, folders))}. "
                f"Add one with the ids of utt2spk, or name one of these: {', '.join(sorted(present - IDENTITIES))}."
            )
    for folder in folders:
        for path in files_of(folder, names):
            read_values(path, strict=True)


def read_group_labels(folder: Path, names: list[str], utterances: list[Utterance]) -> dict[str, dict[str, str]]:
    """For each label that the directory has, the value of each utterance that has one."""
    return {name: _read_label(folder, name, utterances) for name in names if files_of(folder, [name])}


def _read_label(folder: Path, name: str, utterances: list[Utterance]) -> dict[str, str]:
    path = files_of(folder, [name])[-1]
    # An SVG file cannot hold control characters.
    values = {key: shown(value) for key, value in label_of_each(folder, name, utterances).items()}
    if not values:
        raise UserError(f"{path} lists none of the scored utterances or speakers. Use the ids of {folder}/utt2spk.")
    holders = {(values[u.id], u.speaker) for u in utterances if u.id in values}
    groups, speakers = (len(set(column)) for column in zip(*holders, strict=True))
    if groups > MOST_VALUES or (groups == len(holders) and speakers >= FEWEST_SPEAKERS):
        raise UserError(
            f"{path} has {groups} values for {speakers} speakers, so a table of them would single people out. Join "
            "its values into fewer groups, or leave it out of --by-label."
        )
    return values
