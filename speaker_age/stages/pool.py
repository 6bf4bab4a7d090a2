"""Several corpora as one training directory, with simulated children. audio/simulation.py says how those are made."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from speaker_age.audio.reading import group_by_recording, read_utterances
from speaker_age.audio.simulation import as_child, can_become_child
from speaker_age.audio.stamps import audio_stamps
from speaker_age.data.datadir import SYNTHETIC, Utterance, data_dir_files, read_data_dir, write_data_dir
from speaker_age.data.extras import Tables, extra_files, extras_of, is_label, label_of_each, write_tables
from speaker_age.data.ids import as_id
from speaker_age.data.splits import cap_speakers
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files import conf
from speaker_age.files.text import numbered_lines
from speaker_age.settings import Settings
from speaker_age.threads import parallel
from speaker_age.workflow.fingerprints import digest
from speaker_age.workflow.outputs import Output

RATE, LONGEST_SECONDS = 16000, 8


def pool_corpora(
    corpora: list[tuple[str | None, Path]],
    out: Path,
    settings: Settings,
    per_speaker: int | None,
    excluded: Path | None,
) -> None:
    """Each child keeps the speaker and the corpus that it was made from, and so stays with them in every fold."""
    left_out = {tuple(line.split()) for _, line in numbered_lines(excluded)} if excluded else set()
    utterances, labels = _joined(corpora, left_out, settings.run.allow_pipes)
    if per_speaker:
        utterances = cap_speakers(utterances, per_speaker, settings.random.seed)

    def build(partial: Path) -> str:
        (partial / "simulated").mkdir()
        sources = group_by_recording(filter(can_become_child, utterances))
        made = parallel(lambda own: _children_of(own, partial, out.resolve(), settings), sources)
        children = [child for own in made for child in own]
        write_data_dir([*utterances, *children], partial)
        write_tables(extras_of(labels, utterances), partial)
        if any((folder / SYNTHETIC).exists() for _, folder in corpora):
            (partial / SYNTHETIC).touch()
        return f"{len(utterances)} utterances, and {len(children)} of simulated children"

    source = digest([data_dir_files(utterances), audio_stamps(utterances), labels])
    inputs = [folder / "wav.scp" for _, folder in corpora]
    Output(out, [__name__], conf.values_of(settings, ["channel", "random"]), inputs, source).make(build)


def _joined(
    corpora: list[tuple[str | None, Path]], left_out: set[tuple[str, ...]], allow_pipes: bool
) -> tuple[list[Utterance], Tables]:
    """Ids stay as they are, so that stage 0 can find a speaker in a test set, unless another corpus has them too."""
    pooled: dict[str, Utterance] = {}
    labels: Tables = {}
    owners: dict[tuple[str, str], str] = {}
    unnamed: dict[str, Path] = {}
    for name, folder in corpora:
        own, path = read_data_dir(folder, allow_pipes=allow_pipes), folder.resolve()
        if not name and not all(u.corpus for u in own) and unnamed.setdefault(path.name, path) != path:
            raise UserError(f"{unnamed[path.name]} and {path} would both be the corpus {path.name}. Write NAME=DIR.")
        own = [replace(u, corpus=u.corpus or as_id(name or path.name)) for u in own]
        own = [u for u in own if (u.whole_corpus, u.speaker) not in left_out]
        before = own
        if any(owners.get(key, u.whole_corpus) != u.whole_corpus for u in own for key in _ids(u).items()):
            own = [replace(u, **{field: f"{u.whole_corpus}-{key}" for field, key in _ids(u).items()}) for u in own]  # type: ignore[arg-type]
        if repeated := [u.id for u in own if u.id in pooled]:
            raise UserError(f"{folder}: {repeated[0]} is in an earlier directory of that corpus too. Name it once.")
        pooled |= {u.id: u for u in own}
        for file, values in _further_labels(folder, before, own).items():
            labels.setdefault(file, {}).update(values)
        owners |= {key: u.whole_corpus for u in own for key in _ids(u).items()}
    return list(pooled.values()), labels


def _further_labels(folder: Path, before: list[Utterance], renamed: list[Utterance]) -> Tables:
    """All by utterance, since one corpus may have spk2site and another utt2site."""
    ids = {old.id: new.id for old, new in zip(before, renamed, strict=True)}
    names = sorted({file[4:] for file in extra_files(folder) if is_label(file)})
    return {
        file: {ids[key]: value for key, value in label_of_each(folder, name, before).items()}
        for name in names
        if is_label(file := f"utt2{name}")
    }


def _ids(utterance: Utterance) -> dict[str, str]:
    return {"id": utterance.id, "recording": utterance.recording, "speaker": utterance.speaker}


def _children_of(utterances: list[Utterance], partial: Path, final: Path, settings: Settings) -> list[Utterance]:
    children = []
    for source, samples in read_utterances(utterances, RATE, settings.audio.channel, settings.run.allow_pipes):
        if isinstance(samples, UnusableAudio) or len(samples) < RATE // 2:  # stage 1 lists the original
            continue
        rng = np.random.default_rng([settings.random.seed, zlib.crc32(source.id.encode())])
        samples, bounds = as_child(samples[: LONGEST_SECONDS * RATE], RATE, rng)
        key, name = f"{source.id}-as_child", f"simulated/{digest(source.id)}.flac"
        soundfile.write(partial / name, 0.9 * samples / (np.abs(samples).max() + 1e-9), RATE)
        labels = {"age": round(sum(bounds) / 2, 1), "age_range": bounds, "age_kind": "simulated", "label": None}
        whole = Utterance(key, key, str(final / name), source.speaker, gender=source.gender, corpus=source.corpus)
        children.append(replace(whole, **labels))  # type: ignore[arg-type]
    return children
