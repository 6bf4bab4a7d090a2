"""Kaldi data directories, read as they come and written as Kaldi wants them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from speaker_age.data import fields
from speaker_age.data.added_segments import cut_recordings, segments_were_added
from speaker_age.data.fields import Span, number_text
from speaker_age.data.keyed import KeyedFile, audio_exists, is_command, locate, read_keyed, write_keyed
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, shown

LABEL_FILES = ("utt2age", "spk2age", "utt2class")
DETAIL_FILES = ("utt2age_kind", "utt2age_range", "utt2corpus")
FILES = ("wav.scp", "segments", "utt2spk", "spk2utt", *LABEL_FILES, *DETAIL_FILES, "spk2gender", "utt2gender")
SYNTHETIC = "synthetic"  # an empty file that marks generated voices, in every report and model made from them


@dataclass(frozen=True)
class Utterance:
    id: str
    recording: str  # the key in wav.scp; equals `id` where there are no segments
    audio: str  # an absolute path, perhaps with ":offset" into an archive, or a command that ends in "|"
    speaker: str
    start: float = 0.0
    end: float | None = None  # None: to the end of the recording
    channel: int | None = None  # counted from 0
    age: float | None = None
    gender: str | None = None  # "f", "m" or unknown
    label: str | None = None  # the class
    age_kind: str = "exact"  # "decade" or "range" must not be passed off as exact; a "simulated" one is never scored
    age_range: tuple[float, float] | None = None  # from the first age up to the second, where the data gives one
    corpus: str = ""  # or CORPUS/PART, for parts that can be left out on their own, such as languages

    @property
    def whole_corpus(self) -> str:
        """Without its part."""
        return self.corpus.partition("/")[0]

    @property
    def age_is_inexact(self) -> bool:
        return self.age_kind in ("decade", "range")

    @property
    def is_simulated(self) -> bool:
        return self.age_kind == "simulated"

    @property
    def female_target(self) -> float:
        """What a back end learns: 1 or 0, or a half where the gender is unknown or the voice has been changed."""
        return 0.5 if self.is_simulated or not self.gender else float(self.gender == "f")

    @property
    def age_bounds(self) -> tuple[float, float]:
        """Between which ages the speaker was. A decade reaches equally far on both sides of its given age."""
        assert self.age is not None
        if self.age_range:
            return self.age_range
        reach = min(self.age % 10, 10 - self.age % 10) if self.age_kind == "decade" else 0
        return self.age - reach, self.age + reach


def real(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Without the simulated ones, which are learnt from but never counted or scored."""
    return [utterance for utterance in utterances if not utterance.is_simulated]


def read_data_dir(
    folder: Path, *, labelled: bool = True, allow_pipes: bool = False, check_audio: bool = True
) -> list[Utterance]:
    """The utterances in order of id, or one error that lists every problem.

    With `labelled`, each needs a speaker, and an age or a class; without it a lone wav.scp will do.
    `check_audio` looks whether the audio files exist. None is opened.
    """
    utterances, problems = scan_data_dir(folder, labelled=labelled, allow_pipes=allow_pipes, check_audio=check_audio)
    problems.raise_any(folder, "Correct these lines, or let utils/fix_data_dir.py drop their utterances.")
    return utterances


def read_labels(folder: Path) -> list[Utterance]:
    """The labelled utterances, for a step that opens no audio. Like a directory of features, it may lack wav.scp."""
    if (folder / "wav.scp").exists() or not ((folder / "utt2spk").exists() and has_labels(folder)):
        return read_data_dir(folder, allow_pipes=True, check_audio=False)
    problems = Problems()
    speakers, labels = read_keyed(folder / "utt2spk", fields.parse_word, problems), _Labels(folder, problems)
    problems.raise_any(folder, "Correct these lines.")
    return [
        Utterance(key, key, "", speaker, **labels.of(key, speaker)) for key, speaker in sorted(speakers.values.items())
    ]


def label_files(folder: Path) -> list[Path]:
    """The files that `read_labels` takes ids and labels from. Audio that moves changes none of them."""
    return [folder / name for name in (*FILES, SYNTHETIC) if name != "wav.scp" and (folder / name).is_file()]


def scan_data_dir(
    folder: Path, *, labelled: bool, allow_pipes: bool, check_audio: bool
) -> tuple[list[Utterance], Problems]:
    """The sound utterances, and what is wrong with the rest."""
    _require_files(folder, labelled)
    problems = Problems()
    recordings = read_keyed(folder / "wav.scp", str, problems)
    spans = _read_spans(recordings, problems)
    if not spans.lines:
        raise UserError(f"{spans.path} is empty. List at least one utterance.")
    utt2spk = read_keyed(folder / "utt2spk", cache(fields.parse_word), problems)
    labels = _Labels(folder, problems)
    if segments_were_added(recordings, spans, utt2spk):
        cut_recordings(spans, utt2spk, labels.by_utterance, problems)
        speakers, place = utt2spk.values, utt2spk.place
    else:
        speakers, place = _matched_speakers(utt2spk, spans, problems), spans.place
    used = {span.recording for span in spans.values.values()}
    audio = _find_audio(recordings, used, problems, allow_pipes=allow_pipes, check_audio=check_audio)

    utterances = []
    for key in sorted(spans.values.keys() & speakers.keys()):
        (recording, start, end, channel), speaker = spans.values[key], speakers[key]
        if labelled and not labels.mention(key, speaker):
            message = f"{shown(key)} (speaker {shown(speaker)}) has no age or class. Add it to {labels.main_file}."
            problems.add("unlabelled", f"{place(key)}: {message}")
        own = labels.of(key, speaker)
        if recording in audio and not (labelled and own["age"] is None and own["label"] is None):
            utterances.append(Utterance(key, recording, audio[recording], speaker, start, end, channel, **own))
    return utterances, problems


def write_data_dir(utterances: Iterable[Utterance], folder: Path) -> None:
    """Write the files that these utterances need into an existing, empty folder. Ids stay as they are."""
    for name, values in data_dir_files(utterances).items():
        write_keyed(folder / name, values)


def data_dir_files(utterances: Iterable[Utterance]) -> dict[str, dict[str, str]]:
    """The keys and values of each file."""
    ordered = sorted(utterances, key=lambda u: u.id)
    _check_writable(ordered)
    speakers = by_speaker(ordered)
    files = {
        "wav.scp": {u.recording: u.audio for u in ordered},
        "utt2spk": {u.id: u.speaker for u in ordered},
        "spk2utt": {speaker: " ".join(u.id for u in own) for speaker, own in speakers.items()},
        "utt2age": {u.id: number_text(u.age) for u in ordered if u.age is not None},
        "utt2age_kind": {u.id: u.age_kind for u in ordered if u.age_kind != "exact"},
        "utt2age_range": {u.id: " ".join(map(number_text, u.age_range)) for u in ordered if u.age_range},
        "utt2corpus": {u.id: u.corpus for u in ordered if u.corpus},
        "utt2class": {u.id: u.label for u in ordered if u.label},
    }
    if any((u.recording, u.start, u.end, u.channel) != Span(u.id) for u in ordered):
        files["segments"] = {u.id: _span_text(u) for u in ordered}
    # Kaldi rejects a spk2gender that leaves out a speaker or holds anything but m and f.
    if all(u.gender and u.gender == own[0].gender for own in speakers.values() for u in own):
        files["spk2gender"] = {u.speaker: u.gender for u in ordered if u.gender}
    else:
        files["utt2gender"] = {u.id: u.gender for u in ordered if u.gender}
    return {name: values for name, values in files.items() if values}


def has_labels(folder: Path) -> bool:
    return any((folder / name).exists() for name in LABEL_FILES)


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    """Each speaker's utterances, in the order given."""
    speakers: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        speakers.setdefault(utterance.speaker, []).append(utterance)
    return speakers


class _Labels:
    """The label files. What is said of an utterance overrides what is said of its speaker.

    They may list more ids than are used, because Kaldi's tools do not know them and so cannot subset them.
    """

    def __init__(self, folder: Path, problems: Problems) -> None:
        parse_age = cache(fields.parse_age)
        self.utt2age = read_keyed(folder / "utt2age", parse_age, problems)
        self.spk2age = read_keyed(folder / "spk2age", parse_age, problems)
        self.utt2age_kind = read_keyed(folder / "utt2age_kind", fields.parse_age_kind, problems)
        self.utt2age_range = read_keyed(folder / "utt2age_range", cache(fields.parse_age_range), problems)
        self.utt2corpus = read_keyed(folder / "utt2corpus", str, problems)
        self.utt2class = read_keyed(folder / "utt2class", fields.parse_word, problems)
        self.utt2gender = read_keyed(folder / "utt2gender", fields.parse_gender, problems)
        self.spk2gender = read_keyed(folder / "spk2gender", fields.parse_gender, problems)
        self.by_utterance = (
            self.utt2age,
            self.utt2age_kind,
            self.utt2age_range,
            self.utt2corpus,
            self.utt2class,
            self.utt2gender,
        )
        self.main_file = next((name for name in LABEL_FILES if (folder / name).exists()), LABEL_FILES[0])

    def mention(self, key: str, speaker: str) -> bool:
        return key in self.utt2age.lines or speaker in self.spk2age.lines or key in self.utt2class.lines

    def of(self, key: str, speaker: str) -> dict[str, Any]:
        """The fields of an Utterance that come from these files."""
        age = self.utt2age.values.get(key) if key in self.utt2age.lines else self.spk2age.values.get(speaker)
        age_range = self.utt2age_range.values.get(key) if age else None
        kind = "range" if age_range else "exact"
        if age and key in self.utt2age_kind.lines:  # a mark that cannot be read is no licence to call the age exact
            kind = self.utt2age_kind.values.get(key, "decade")
        return {
            "age": age,
            "gender": self.utt2gender.values.get(key, self.spk2gender.values.get(speaker)),
            "label": self.utt2class.values.get(key),
            "age_kind": kind,
            "age_range": age_range,
            "corpus": self.utt2corpus.values.get(key, ""),
        }


def _require_files(folder: Path, labelled: bool) -> None:
    if not (folder / "wav.scp").exists():
        if not folder.exists():
            raise UserError(f"{folder} does not exist. Name a data directory: a folder that holds wav.scp.")
        inner = sorted(str(path.parent) for path in folder.glob("*/wav.scp"))
        remedy = (
            f"Did you mean {' or '.join(inner[:3])}?" if inner else "local/prepare_table.py makes one from a table."
        )
        raise UserError(f"{folder} is not a data directory: it has no wav.scp. {remedy}")
    missing = []
    if not (folder / "utt2spk").exists():
        missing.append("utt2spk (lines of <utterance> <speaker>)")
    if not has_labels(folder):
        missing.append("utt2age (lines of <utterance> <years>; spk2age or utt2class will also do)")
    if labelled and missing:
        raise UserError(f"{folder} lacks labels. Add {' and '.join(missing)}.")


def _read_spans(recordings: KeyedFile[str], problems: Problems) -> KeyedFile[Span]:
    """What each utterance is: a line of segments, or else a whole recording."""
    path = recordings.path.with_name("segments")
    if not (path.exists() or path.is_symlink()):
        return KeyedFile(recordings.path, recordings.lines, {key: Span(key) for key in recordings.values})
    spans = read_keyed(path, fields.parse_span, problems)
    if spans.values and recordings.lines and not any(s.recording in recordings.lines for s in spans.values.values()):
        raise UserError(
            f"{spans.place(next(iter(spans.values)))}: no line names a recording of wav.scp. Write <utterance> "
            f"<recording> <start> <end>, with an id from wav.scp such as {shown(next(iter(recordings.lines)))} second."
        )
    for key, span in spans.values.items():
        if span.recording not in recordings.lines:
            problems.add(
                "recording", f"{spans.place(key)}: recording {shown(span.recording)} is not in wav.scp. Add it."
            )
    return spans


def _matched_speakers(speakers: KeyedFile[str], spans: KeyedFile[Span], problems: Problems) -> dict[str, str]:
    if not speakers.path.exists():
        return {key: key for key in spans.lines}
    for one, other in (spans, speakers), (speakers, spans):
        for key in one.lines:
            if key not in other.lines:
                problems.add(
                    f"not in {other.path}", f"{one.place(key)}: {shown(key)} is not in {other.path.name}. Add it."
                )
    return speakers.values


def _find_audio(
    recordings: KeyedFile[str], used: set[str], problems: Problems, *, allow_pipes: bool, check_audio: bool
) -> dict[str, str]:
    """The absolute path or the command of each recording that is used and usable."""
    entries = {key: entry for key, entry in recordings.values.items() if key in used}
    commands = {key: entry for key, entry in entries.items() if is_command(entry)}
    if commands and not allow_pipes:
        key = next(iter(commands))
        raise UserError(
            f"{recordings.place(key)} is a command, and a data directory may not run commands unless you say so:\n"
            f"  {shown(key)} {shown(commands[key], width=2000)}\n"
            f"If you trust all that the file holds ({len(commands):,} in all), add --allow-pipes true."
        )
    paths = {key: entry for key, entry in entries.items() if key not in commands}
    folder = recordings.path.parent.resolve()
    located = locate(paths.values(), [Path.cwd(), folder, folder.parent], recordings.path)
    audio = dict(commands)
    for key, entry in paths.items():
        path = located.get(entry, entry)
        if not check_audio or audio_exists(path):
            audio[key] = path
        elif entry in ("-", "/dev/stdin") or Path(path).is_fifo():
            fault = f"{shown(entry)} is a stream, which can be read only once. Save it, and name the file."
            problems.add("audio", f"{recordings.place(key)}: {fault}")
        else:
            where = " (relative to the working directory, the data directory or its parent)" if entry in located else ""
            problems.add(
                "audio", f"{recordings.place(key)}: audio file {shown(entry)} is missing. Correct the path{where}."
            )
    return audio


def _span_text(utterance: Utterance) -> str:
    end = -1 if utterance.end is None else utterance.end
    channel = "" if utterance.channel is None else f" {utterance.channel}"
    return f"{utterance.recording} {number_text(utterance.start)} {number_text(end)}{channel}"


def _check_writable(ordered: list[Utterance]) -> None:
    """Refuse what would read back as something else."""
    audio: dict[str, str] = {}
    previous = None
    for u in ordered:
        if u.id == previous:
            raise UserError(f"two utterances have the id {shown(u.id)}. Rename one.")
        if audio.setdefault(u.recording, u.audio) != u.audio:
            raise UserError(f"two different recordings have the id {shown(u.recording)}. Rename one.")
        if "\n" in u.audio or "\r" in u.audio or u.audio != u.audio.strip():
            raise UserError(
                f"wav.scp cannot hold '{shown(u.audio)}': it has a line break or ends in a space. Rename it."
            )
        previous = u.id
        try:
            fields.parse_word(f"{u.id}{u.recording}{u.speaker}{u.label or ''}")
        except ValueError:
            raise UserError(f"'{shown(u.id)}': ids and class names cannot hold spaces. Rename it.") from None
