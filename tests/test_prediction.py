"""The exported model, through the command and through Python."""

import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from datadirs import table
from recipes import SMALL, ages, assert_same_ages, copy_data, data_options, run, state

import speaker_age
from speaker_age.dsp.synthesis import speak


@pytest.fixture(scope="module")
def exp(corpus, tmp_path_factory):
    exp = tmp_path_factory.mktemp("exported") / "exp"
    run("run.sh", *data_options(corpus), "--exp", exp, *SMALL, "--systems=fusion")
    return exp


@pytest.fixture(scope="module")
def folder(exp):
    return shutil.copytree(exp / "model", exp.parent / "moved model")


@pytest.fixture(scope="module")
def model(folder):
    return speaker_age.load_model(folder)


@pytest.fixture(scope="module")
def file(corpus):
    return corpus / table(corpus / "test/wav.scp")["synthetic0030-00"]


def predict(folder, *arguments, status=0):
    command = [Path(sys.executable).with_name("speaker-age"), "predict", "--model", folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout or done.stderr


def rows_of(text, delimiter="\t"):
    return list(csv.DictReader(io.StringIO(text), delimiter=delimiter))


def by_id(predictions):
    return {prediction.id: prediction.age for prediction in predictions}


def test_the_command_gives_the_recipes_ages_and_intervals(exp, folder, corpus):
    rows, intervals = rows_of(predict(folder, corpus / "test")), table(exp / "scores/fusion/utt2interval")
    assert list(rows[0])[:2] == ["id", "age"]
    assert_same_ages({row["id"]: float(row["age"]) for row in rows}, ages(exp, "fusion"))
    for row in rows:
        expected = np.array(intervals[row["id"]].split(), float)
        np.testing.assert_allclose([float(row["low"]), float(row["high"])], expected, atol=0.05)
        assert "synthetic" in row["note"]
        assert (row["model_youngest"], row["model_oldest"]) == ("6.0", "80.0")


def test_a_file_an_array_and_other_lossless_forms_agree(exp, model, file, tmp_path):
    samples, rate = soundfile.read(file, dtype="int16")
    soundfile.write(tmp_path / "stereo.flac", np.column_stack([samples, samples]), rate)
    found = [model.predict(file), model.predict(samples, rate), model.predict(samples / 1e6, rate)]
    found += model.predict([tmp_path / "stereo.flac", file])
    np.testing.assert_allclose([each.age for each in found], ages(exp, "fusion")[file.stem], atol=0.02)


def test_a_speakers_utterances_pool(exp, model, corpus):
    each = ages(exp, "fusion")
    pooled = by_id(model.predict(corpus / "test", by_speaker=True))
    assert_same_ages(pooled, {s: np.mean([each[key] for key in each if key.startswith(s)]) for s in pooled})
    assert len(pooled) == 10


def test_shorter_clips_get_wider_intervals(model):
    (low, high), (lower, higher) = (model.card.held_out.intervals(np.array(40), np.array(s)) for s in (2, 0.5))
    assert lower < low < 40 < high < higher


def test_bad_files_get_reasons_and_the_batch_goes_on(folder, file, tmp_path):
    samples, time = soundfile.read(file)[0], np.arange(48000) / 16000
    sounds = {
        "silence": np.zeros(48000),
        "tone": 0.3 * np.sin(2 * np.pi * 440 * time),
        "noise": np.random.default_rng(0).normal(0, 0.1, 48000),
        "too short": samples[8000:9600],
    }
    for reason, sound in sounds.items():
        soundfile.write(tmp_path / f"{reason}.wav", sound, 16000)
    (tmp_path / "empty.wav").touch()
    *refused, good = json.loads(
        predict(folder, tmp_path, tmp_path / "No such file.wav", file, "--format=json", status=1)
    )
    assert len(refused) == 6
    for row in refused:
        assert row["age"] is None
        assert Path(row["id"]).stem in row["refused"].replace(row["id"], "")
    assert good["age"] > 0


def test_telephone_audio_is_answered_only_by_a_model_that_has_learnt_it(folder, by_gender, file, tmp_path):
    soundfile.write(path := tmp_path / "call.wav", soxr.resample(soundfile.read(file)[0], 16000, 8000), 8000, "ULAW")
    [row] = rows_of(predict(folder, path))
    assert row["age"] and row["unlike_training"] == "false"
    assert "bandwidth" in rows_of(predict(by_gender / "model", path, status=1))[0]["refused"]
    [row] = rows_of(predict(by_gender / "model", path, "--allow-narrowband", "true"))
    assert row["age"] and row["unlike_training"] == "true"


def test_an_offset_or_hum_does_not_move_the_age(model, file):
    samples = soundfile.read(file)[0]
    hum = 0.3 * samples.std() * np.sin(2 * np.pi * 50 * np.arange(len(samples)) / 16000)
    clean, offset, humming = model.predict([samples, samples + 0.1, samples + hum], 16000)
    assert offset.age == pytest.approx(clean.age, abs=0.01)
    assert humming.age == pytest.approx(clean.age, abs=0.3)


def test_faint_talk_of_any_length_is_left_out(model):
    child, adult = speak(7, "f", 500, 0, 8, 16000), speak(60, "m", 501, 0, 30, 16000) / 100
    alone = model.predict(child, 16000)
    found = model.predict([np.r_[child, np.resize(adult, seconds * 16000)] for seconds in (5, 21, 23, 300)], 16000)
    np.testing.assert_allclose([each.age for each in found], alone.age, atol=1)
    assert np.ptp([each.age for each in found]) < 0.05
    assert all("background" in each.note for each in found) and "background" not in alone.note
    assert model.predict(np.r_[child, 15 * adult], 16000, background_gap=0).age > alone.age + 10


def test_no_answer_jumps_with_length(model):
    samples = speak(40, "m", 502, 0, 36, 16000)
    found = np.array([p.age for p in model.predict([samples[:n] for n in range(48000, 576000, 2000)], 16000)])
    in_one_window, later = np.split(np.abs(np.diff(found)), [16])
    assert later.max() <= in_one_window.max()


def test_what_is_assumed_is_said_and_can_be_set(folder, model, file, tmp_path):
    samples = soundfile.read(file, dtype="int16")[0]
    samples.tofile(tmp_path / "voice.raw")
    assert "--raw-rate 8000" in model.predict(tmp_path / "voice.raw").note
    [row] = rows_of(predict(folder, tmp_path / "voice.raw", "--raw-rate", "16000", "--age-bands", "100"))
    assert float(row["age"]) == pytest.approx(model.predict(file).age, abs=0.01)
    assert "--raw-rate 16000" in row["note"] and row["age_group"] == "0-99"
    assert "only number 1 was used" in model.predict(np.c_[0 * samples, samples], 16000).note
    assert "not channel 1" in model.predict(file, channel=1).note
    assert "--raw-rate" in predict(folder, file, "--raw-rate", "fast", status=1)


def test_a_search_says_what_it_passed_over(model, file, tmp_path, caplog):
    for name in "a.wav", "b.pcm", ".c.wav", "d":
        shutil.copy(file, tmp_path / name)
    (tmp_path / "linked").symlink_to(file.parent)
    assert len(model.predict(tmp_path)) == 1
    assert all(str(tmp_path / name) in caplog.text for name in ("b.pcm", ".c.wav", "d", "linked"))


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card["settings"]["features"].update(num_ceps=20),
        lambda card: card["settings"]["features"].update(feature_type="lfcc"),
        lambda card: card["settings"]["windows"].update(high_pass="none"),
        lambda card: card["held_out"]["intervals"].update(above="wide"),
        lambda card: card.update(held_out=None),
        lambda card: card.update(sample_rate=0),
        lambda card: card.update(id="that of another model"),
    ],
)
def test_a_card_that_does_not_fit_its_parameters_is_refused(change, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "model")
    change(card := json.loads((copy / "model.json").read_text()))
    (copy / "model.json").write_text(json.dumps(card))
    with pytest.raises(speaker_age.UserError, match=r"model\.json"):
        speaker_age.load_model(copy)


def test_another_models_parameters_are_refused(folder, by_gender, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "model")
    for other in by_gender / "model", Path(__file__).parent / "released/format1/fusion":
        shutil.copy(other / "parameters.npz", copy)
        with pytest.raises(speaker_age.UserError, match="does not belong"):
            speaker_age.load_model(copy)


def test_audio_unlike_the_training_data_is_marked(model, file):
    samples = soundfile.read(file)[0]
    assert not model.predict(samples, 16000).unlike_training
    assert model.predict(np.diff(samples, 4), 16000).unlike_training


def test_a_name_stays_text_in_a_spreadsheet(folder, file, tmp_path):
    (tmp_path / "wav.scp").write_text(f"=1+1 {file}\n")
    assert rows_of(predict(folder, tmp_path, "--format", "csv"), ",")[0]["id"] == "'=1+1"


def test_long_audio_is_read_in_windows(model, file):
    samples = soundfile.read(file)[0]
    one, many = model.predict(samples, 16000), model.predict(np.tile(samples, 40), 16000)
    assert many.speech_seconds == pytest.approx(40 * one.speech_seconds, rel=0.1)
    assert many.age == pytest.approx(one.age, abs=8)


def test_the_recipe_reads_long_audio_as_the_model_does(exp, model, corpus, tmp_path):
    clips = [soundfile.read(corpus / path)[0] for path in table(corpus / "test/wav.scp").values()]
    soundfile.write(tmp_path / "long.wav", np.concatenate(clips), 16000)
    files = {
        "wav.scp": "r long.wav\n",
        "segments": "a r 0 31\nb r 20 60\n",
        "utt2spk": "a s\nb s\n",
        "spk2age": "s 30\n",
    }
    (tmp_path / "long").mkdir()
    for name, text in files.items():
        (tmp_path / "long" / name).write_text(text)
    copy = shutil.copytree(exp, tmp_path / "exp")
    run("run.sh", "--exp", copy, "--test", tmp_path / "long", "--stop-stage", 7)
    assert_same_ages(by_id(model.predict(tmp_path / "long")), ages(copy, "fusion", "long"))


def test_the_folder_holds_no_pickle_and_no_path(folder, corpus, exp):
    with np.load(folder / "parameters.npz", allow_pickle=False) as arrays:
        assert all(arrays[name].dtype.kind in "fiub" for name in arrays)
    for path in state(folder):
        assert not any(str(private).encode() in path.read_bytes() for private in (corpus, exp)), path


def test_a_wrong_damaged_or_newer_folder_is_named(exp, folder, file, tmp_path):
    assert f"Did you mean {exp / 'model'}?" in predict(exp, file, status=1)
    copy = shutil.copytree(folder, tmp_path / "model")
    (copy / "parameters.npz").write_bytes((folder / "parameters.npz").read_bytes()[:5000])
    assert "damaged" in predict(copy, file, status=1)
    (copy / "model.json").write_text('{"format_version": 99}')
    assert "Upgrade" in predict(copy, file, status=1)


@pytest.fixture(scope="module")
def by_gender(corpus, tmp_path_factory):
    exp = tmp_path_factory.mktemp("by_gender")
    run("run.sh", *data_options(corpus), "--exp", exp, *SMALL, "--systems=ivector_lssvr", "--by-gender=true")
    return exp


def test_models_for_each_gender_need_only_audio(by_gender, corpus, tmp_path):
    copy_data(corpus / "test", tmp_path / "labelled")
    (tmp_path / "audio_only").mkdir()
    shutil.copy(tmp_path / "labelled/wav.scp", tmp_path / "audio_only")
    predictions = speaker_age.load_model(by_gender / "model").predict(tmp_path / "audio_only")
    assert_same_ages(by_id(predictions), ages(by_gender))
    assert "routed by true gender" in (by_gender / "RESULTS.md").read_text()


def test_a_back_end_is_retrained_over_an_exported_extractor(by_gender, corpus, tmp_path):
    run(
        "run.sh",
        "--train",
        corpus / "test",
        "--exp",
        tmp_path,
        "--extractor",
        by_gender / "model",
        "--held-out-folds=2",
    )
    with np.load(tmp_path / "model/parameters.npz") as new, np.load(by_gender / "model/parameters.npz") as old:
        assert all(np.array_equal(new[name], old[name]) for name in ("matrix", "ubm.means"))
    assert speaker_age.load_model(tmp_path / "model").card.training_data.speakers == 10


def test_an_encoder_travels_inside_the_model(corpus, tmp_path):
    pytest.importorskip("torch")
    from test_encoder import tiny_model

    tiny_model("whisper").save_pretrained(tmp_path / "encoder")
    options = ["--systems=fusion_encoder", "--fusion-vectors=pooled", "--encoder-layers=1 2", "--encoder"]
    run("run.sh", *data_options(corpus), "--exp", tmp_path / "exp", *SMALL, *options, tmp_path / "encoder")
    shutil.rmtree(tmp_path / "encoder")
    predictions = speaker_age.load_model(tmp_path / "exp/model").predict(corpus / "test")
    assert_same_ages(by_id(predictions), ages(tmp_path / "exp", "fusion_encoder"))
