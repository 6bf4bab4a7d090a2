"""The general model that comes with the package. Its answers need Whisper's weights, and so a download."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soxr

import speaker_age
from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir
from speaker_age.model.folder import read_card
from speaker_age.vectors.general import SHIPPED

RATE = 16000
needs_download = pytest.mark.skipif(
    not os.environ.get("SPEAKER_AGE_TEST_DOWNLOAD"), reason="SPEAKER_AGE_TEST_DOWNLOAD is not set"
)


def command(*arguments, **environment):
    program = Path(sys.executable).with_name("speaker-age")
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run([program, *arguments], capture_output=True, text=True, env=environment, check=False)


@pytest.fixture(scope="module")
def model():
    return speaker_age.load_model()


@pytest.fixture(scope="module")
def unseen(real_speech):
    """Utterances of a corpus that the model has not learnt from, each with its samples."""
    return list(read_utterances(read_data_dir(real_speech / "accent_archive")[::16], RATE))


def test_it_is_small_and_has_no_room_for_the_speakers_vectors():
    card = read_card(SHIPPED)
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15e6
    with np.load(SHIPPED / "parameters.npz") as arrays:
        assert max(min(array.shape) for array in arrays.values() if array.ndim > 1) < card.training_data.speakers / 10
    assert not card.warnings()
    assert card.training_data.youngest <= 6 and card.training_data.oldest >= 85


def test_without_a_network_the_message_says_what_to_do(corpus, tmp_path):
    done = command("predict", corpus / "test", HF_ASSETS_CACHE=tmp_path, HF_HUB_OFFLINE=1)
    assert done.returncode and "speaker-age save-model" in done.stderr and "Traceback" not in done.stderr


@needs_download
@pytest.mark.parametrize(("rate", "share"), [(16000, 0.85), (8000, 1)])
def test_it_beats_the_median_of_a_corpus_that_it_has_never_heard(model, unseen, rate, share):
    predictions = model.predict([soxr.resample(samples, RATE, rate) for _, samples in unseen], rate)
    ages = np.array([utterance.age for utterance, _ in unseen])
    found, low, high = np.array([(each.age, each.low, each.high) for each in predictions], float).T
    assert np.abs(found - ages).mean() < share * np.abs(np.median(ages) - ages).mean()
    assert np.mean((low <= ages) & (ages <= high)) > 0.8
    assert np.mean([each.unlike_training for each in predictions]) < 0.2  # it has learnt the telephone band too
    assert np.mean([each.gender == u.gender for each, (u, _) in zip(predictions, unseen, strict=True)]) > 0.95


@needs_download
def test_an_answer_does_not_depend_on_its_batch(model, unseen):
    clips = [samples for _, samples in unseen[:5]]
    assert model.predict(clips, RATE)[2].age == pytest.approx(model.predict(clips[2], RATE).age, abs=1e-3)


@needs_download
def test_music_gets_no_age_and_a_voice_over_it_does(model, unseen):
    time, voice = np.arange(RATE // 2) / RATE, unseen[0][1]
    chords = [(262, 330, 392), (220, 262, 330), (175, 220, 262), (196, 247, 294)] * 3
    organ = np.concatenate([sum(np.sign(np.sin(2 * np.pi * hertz * time)) for hertz in chord) for chord in chords])
    organ *= np.exp(-3 * np.tile(time, len(chords))) * voice.std() / organ.std()
    alone, behind = model.predict([organ, voice + 0.2 * organ[: len(voice)]], RATE)
    assert alone.age is None and "music" in alone.refused
    assert behind.age


@needs_download
def test_a_saved_copy_answers_alike_with_no_network_and_no_cache(model, real_speech, tmp_path):
    recording = min((real_speech / "accent_archive/audio").iterdir())
    assert command("save-model", tmp_path / "model").returncode == 0
    offline = {"HF_ASSETS_CACHE": tmp_path / "cache", "HF_HUB_OFFLINE": 1}
    done = command("predict", "--model", tmp_path / "model", "--format", "json", recording, **offline)
    assert json.loads(done.stdout)[0]["age"] == pytest.approx(model.predict(recording).age, abs=0.01)
    assert "is not empty" in command("save-model", tmp_path / "model").stderr
