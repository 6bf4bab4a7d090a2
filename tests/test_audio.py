import io
import os
import shlex
import struct
import subprocess
import sys
import tracemalloc
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.audio import recording, sources
from speaker_age.audio.reading import open_array, open_clips, read_utterances
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.dsp.synthesis import speak
from speaker_age.errors import UnusableAudio
from speaker_age.settings import AudioSettings

RATE = 16000
PCM = np.round(speak(30, "f", 1, 1, 3, RATE) * 32768).astype(np.int16)
VOICE = PCM / np.float32(32768)
OTHER = speak(40, "m", 2, 2, 3, RATE)


def utterance(audio, name="u", **fields):
    return Utterance(id=name, recording="r", audio=str(audio), speaker="s", **fields)


def outcome(audio, rate=RATE, channel=None, allow_pipes=False, **fields):
    [(_, result)] = read_utterances([utterance(audio, **fields)], rate, channel, allow_pipes)
    return result


def conform(samples, source_rate, rate, channel=None):
    return open_array(samples, source_rate, rate).cut(0, None, channel).read()


def blocks_of(item):
    for _, clip in open_clips([item], AudioSettings(RATE), allow_pipes=False):
        yield from (clip.read(first, first + 100_000) for first in range(0, clip.length, 100_000))


def reason(audio, **options):
    result = outcome(audio, **options)
    assert isinstance(result, UnusableAudio)
    assert str(audio) in str(result)
    return str(result).replace(str(audio), "")


def same(actual, expected):
    assert not isinstance(actual, UnusableAudio), actual
    assert actual.dtype == np.float32
    np.testing.assert_array_equal(actual, expected)


def by_libsndfile(samples=PCM, rate=RATE, container="WAV", subtype=None, endian=None):
    soundfile.write(buffer := io.BytesIO(), samples, rate, subtype, endian, container)
    return buffer.getvalue()


class Pipe:
    """Output in which a writer cannot go back to fill in a length."""

    def __init__(self, buffer):
        self.write = buffer.write


def by_ffmpeg(container, codec, samples=PCM, piped=False, **options):
    buffer = io.BytesIO()
    layout = "mono" if samples.ndim == 1 else "stereo"
    with av.open(Pipe(buffer) if piped else buffer, "w", container, options=options) as output:
        track = output.add_stream(codec, RATE, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", layout)
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*track.encode(frame), *track.encode()])
    return buffer.getvalue()


def with_sizes(wav, riff, data):
    at = wav.index(b"data") + 4
    return wav[:4] + struct.pack("<I", riff) + wav[8:at] + struct.pack("<I", data) + wav[at + 4 :]


@pytest.fixture
def save(tmp_path):
    def save(content, name="audio"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


LOSSLESS = {
    "wav": by_libsndfile,
    "wav 24": lambda: by_libsndfile(subtype="PCM_24"),
    "wav 32": lambda: by_libsndfile(subtype="PCM_32"),
    "wav float": lambda: by_libsndfile(VOICE, subtype="FLOAT"),
    "wav double": lambda: by_libsndfile(VOICE, subtype="DOUBLE"),
    "wav extensible": lambda: by_libsndfile(container="WAVEX"),
    "wav big-endian": lambda: by_libsndfile(endian="BIG"),
    "wav stereo": lambda: by_libsndfile(np.c_[PCM, PCM]),
    "rf64": lambda: by_libsndfile(container="RF64"),
    "w64": lambda: by_libsndfile(container="W64"),
    "aiff": lambda: by_libsndfile(container="AIFF"),
    "au": lambda: by_libsndfile(container="AU"),
    "flac": lambda: by_libsndfile(container="FLAC"),
    "flac after ID3": lambda: b"ID3\3\0\0\0\0\0\x10" + bytes(16) + by_libsndfile(container="FLAC"),
    "sphere": lambda: by_libsndfile(container="NIST"),
    "sphere big-endian": lambda: by_libsndfile(container="NIST", endian="BIG"),
    "ogg flac": lambda: by_ffmpeg("ogg", "flac"),
    "alac": lambda: by_ffmpeg("ipod", "alac", np.c_[PCM, PCM]),
}
STREAMED = {
    "piped wav": lambda: by_ffmpeg("wav", "pcm_s16le", piped=True),
    "piped flac": lambda: by_ffmpeg("flac", "flac", piped=True),
    "piped matroska": lambda: by_ffmpeg("matroska", "flac", piped=True),
    "caf": lambda: by_libsndfile(container="CAF"),
}
LOSSY = {
    "wav 8": lambda: by_libsndfile(subtype="PCM_U8"),
    "a-law": lambda: by_libsndfile(subtype="ALAW"),
    "mu-law": lambda: by_libsndfile(subtype="ULAW"),
    "adpcm": lambda: by_libsndfile(subtype="IMA_ADPCM"),
    "gsm": lambda: by_libsndfile(subtype="GSM610"),
    "sphere mu-law": lambda: by_libsndfile(container="NIST", subtype="ULAW"),
    "vorbis": lambda: by_libsndfile(VOICE, container="OGG"),
    "opus": lambda: by_libsndfile(VOICE, container="OGG", subtype="OPUS"),
    "mp3": lambda: by_ffmpeg("mp3", "libmp3lame"),
    "m4a": lambda: by_ffmpeg("ipod", "aac"),
    "webm": lambda: by_ffmpeg("webm", "libopus"),
}
FORMS = LOSSLESS | STREAMED | LOSSY


@pytest.mark.parametrize("form", LOSSLESS | STREAMED)
def test_lossless_forms_give_the_same_samples_whatever_their_name(form, save):
    path = save(FORMS[form](), "it's named.WAV")
    same(outcome(path), VOICE)
    same(outcome(path, 8000), conform(PCM, RATE, 8000))


@pytest.mark.parametrize("form", LOSSY)
def test_lossy_forms_give_nearly_the_same_samples(form, save):
    samples = outcome(save(LOSSY[form]()))
    assert len(VOICE) - 16 <= len(samples) <= len(VOICE) + 1024
    length = len(VOICE) - 16
    samples = samples[np.correlate(samples, VOICE[:length]).argmax() :]  # not every encoder states its delay
    assert np.std(samples[:length] - VOICE[:length]) < 0.35 * np.std(VOICE)


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("webm", "libopus"), ("adts", "aac")])
def test_lossy_forms_without_a_stated_length_are_read_whole(container, codec, save):
    assert 0 <= len(outcome(save(by_ffmpeg(container, codec, piped=True)))) - len(VOICE) < 0.15 * RATE


@pytest.mark.parametrize("form", ["mp3", "opus"])
def test_files_joined_end_to_end_are_read_whole(form, save):
    assert len(outcome(save(LOSSY[form]() + LOSSY[form]()))) == pytest.approx(2 * len(VOICE), abs=0.2 * RATE)


def test_flac_that_states_no_length_is_read_whole(save):
    flac = LOSSLESS["flac"]()
    same(outcome(save(flac[:22] + bytes(4) + flac[26:])), VOICE)


def test_flac_cut_between_two_frames_is_truncated(save):
    flac = LOSSLESS["flac"]()
    assert "truncated" in reason(save(flac[: flac.rindex(b"\xff\xf8")]))


def test_gsm_whose_size_counts_the_padding_byte_as_sox_does(save):
    wav = by_libsndfile(PCM[: 149 * 320], subtype="GSM610")  # an odd number of blocks, each of 65 bytes
    samples = outcome(save(with_sizes(wav, len(wav) - 8, 149 * 65 + 1)))
    same(samples[: 149 * 320], soundfile.read(io.BytesIO(wav), 149 * 320, dtype="float32")[0])


def test_tags_in_another_encoding_do_no_harm(tmp_path):
    content = by_ffmpeg("matroska", "flac")
    assert b"Lavf" in content
    (tmp_path / "latin1.mka").write_bytes(content.replace(b"Lavf", b"L\xe4v\xff"))
    same(outcome(tmp_path / "latin1.mka"), VOICE)


def test_padding_after_an_mp3_is_ignored(save):
    padded, plain = (outcome(save(LOSSY["mp3"]() + bytes(count))) for count in (3000, 0))
    same(padded[: len(plain)], plain)


@pytest.mark.parametrize("source_rate", [8000, 11025, 44100, 96000])
def test_resampling_keeps_a_tone_in_place_and_removes_what_would_alias(source_rate):
    time = np.arange(source_rate) / source_rate
    too_high = np.sin(2 * np.pi * 9000 * time) if source_rate > RATE else 0
    samples = conform(np.sin(2 * np.pi * 440 * time) + too_high, source_rate, RATE)
    expected = np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)
    np.testing.assert_allclose(samples[400:-400], expected[400:-400], atol=1e-3)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "ULAW"])
@pytest.mark.parametrize("size", [0, 2400, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_whose_header_does_not_know_its_size_is_read_to_its_end(subtype, size, save):
    wav = by_libsndfile(subtype=subtype)
    same(outcome(save(with_sizes(wav, size, size))), soundfile.read(io.BytesIO(wav), dtype="float32")[0])


@pytest.mark.parametrize("tail", [b"LIST\0\4\0\0" + bytes(1024), b"id3 \0\4\0\0" + bytes(1024), b"TAG" + bytes(125)])
def test_tags_after_the_samples_are_not_samples(tail, save):
    same(outcome(save(by_libsndfile() + tail)), VOICE)
    assert "empty" in reason(save(by_libsndfile(PCM[:0]) + tail))


def test_raw_is_8_khz_pcm_unless_it_has_a_header(save):
    like_mp3 = np.r_[np.int16(-1025), PCM]
    same(outcome(save(like_mp3.astype("<i2").tobytes(), "a.RAW"), 8000), like_mp3 / 32768)
    same(outcome(save(by_libsndfile(), "b.raw")), VOICE)
    same(outcome(save(by_libsndfile(container="NIST"), "c.raw")), VOICE)


@pytest.mark.parametrize("suffix", ["au", "snd", "al", "wav", "mp3", "flac", "aac", "amr"])
def test_other_headerless_files_are_never_guessed_from_their_name(suffix, save):
    assert "not audio" in reason(save(by_libsndfile(container="RAW", subtype="ALAW"), f"a.{suffix}"))


@pytest.mark.parametrize("form", LOSSLESS | LOSSY)
def test_a_truncated_file_is_named_for_what_it_is(form, save, capfd):
    content = FORMS[form]()
    assert "truncated" in reason(save(content[: len(content) * 2 // 3]))
    assert capfd.readouterr() == ("", "")


def shortened_sphere():
    sphere = by_libsndfile(container="NIST")
    return sphere[:1024].replace(b"-s3 pcm", b"-s26 pcm,embedded-shorten-v2.00")[:1024] + sphere[1024:]


def with_rate(rate):
    return by_libsndfile()[:24] + struct.pack("<I", rate) + by_libsndfile()[28:]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "empty"),
        (by_libsndfile(PCM[:0]), "empty"),
        (by_libsndfile()[:30], "truncated"),
        (by_libsndfile()[:44], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"<html>Not found</html>", "not audio"),
        (b"u \0BPKL\x80\x04N.", "not audio"),
        (shortened_sphere(), "sph2pipe"),
        (by_libsndfile(np.r_[VOICE, np.nan], subtype="FLOAT"), "non-finite"),
        (by_libsndfile(np.r_[VOICE, -np.inf], subtype="DOUBLE"), "non-finite"),
        (by_libsndfile(np.r_[VOICE, 1e30], subtype="FLOAT"), "absurdly large"),
        (with_rate(1), "rate of 1 Hz"),
        (with_rate(2**31), "sample rate"),
        (with_rate(0), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_are_named_for_what_they_are(content, expected, save):
    assert expected in reason(save(content, "a.wav"))


def test_only_regular_files_are_opened(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "No such file" in reason(tmp_path / "missing.wav")
    assert "not a regular file" in reason(tmp_path)
    assert "not a regular file" in reason(tmp_path / "fifo")


def test_names_and_playlists_never_lead_to_other_files(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(LOSSY["mp3"](), "real.mp3")
    assert "not audio" in reason(save(b"ffconcat version 1.0\nfile real.mp3\n", "list.m4a"))
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nreal.mp3\n#EXT-X-ENDLIST\n"
    assert "not audio" in reason(save(playlist, "list.m3u8"))
    assert "No such file" in reason("concat:real.mp3")
    save(STREAMED["piped flac"](), "concat:real.mp3")
    same(outcome("concat:real.mp3"), VOICE)


@pytest.fixture(scope="module")
def encoded():
    return [make() for make in FORMS.values()]


@given(st.data())
def test_any_damage_gives_samples_or_a_reason(encoded, tmp_path_factory, data):
    content = bytearray(encoded[data.draw(st.integers(0, len(FORMS) - 1))])
    for place, value in data.draw(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=6)):
        content[place] = value
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, 2000))])
    result = outcome(path)
    assert isinstance(result, UnusableAudio) or (len(result) and np.isfinite(result).all())


def test_an_overlong_recording_is_refused_from_its_header(save):
    size = 2 * RATE * 3600 * 5
    os.truncate(path := save(with_sizes(by_libsndfile(), size + 36, size)), size + 44)
    assert "limit of 4 hours" in reason(path)


HISS = np.random.default_rng(0).normal(0, 1, len(VOICE))
SAME_VOICE = {
    "quieter": 0.2 * VOICE,
    "inverted": -VOICE,
    "one sample late": np.roll(VOICE, 1),
    "half a period late": np.roll(VOICE, 40) * 0.9,
    "10 ms late and inverted": np.roll(VOICE, 160) * -0.9,
    "silent": 0 * VOICE,
    "constant": 0 * VOICE + 0.3,
    "hiss": 0.01 * HISS,
    "noisy": 0.7 * VOICE + 0.003 * HISS,
}


@pytest.mark.parametrize("second", SAME_VOICE)
@pytest.mark.parametrize("order", [1, -1])
def test_channels_with_one_voice_are_mixed_without_cancelling(second, order):
    mixed = conform(np.c_[VOICE, SAME_VOICE[second]][:, ::order], RATE, RATE)
    original, spectrum = (np.abs(np.fft.rfft(samples))[1:] for samples in (VOICE, mixed))
    gain = spectrum @ original / (original @ original)
    assert gain > 0.55
    assert np.linalg.norm(spectrum - gain * original) < 0.03 * np.linalg.norm(spectrum)


def test_channels_in_phase_are_averaged():
    np.testing.assert_allclose(conform(np.c_[VOICE, -0.5 * VOICE, 0 * VOICE], RATE, RATE), 0.75 * VOICE, atol=1e-7)
    same(conform(np.zeros((RATE, 2)), RATE, RATE), np.zeros(RATE))


@pytest.mark.parametrize(
    "call",
    [
        np.c_[VOICE, OTHER],
        np.c_[VOICE, 0.1 * OTHER],
        np.c_[VOICE + 0.1 * OTHER, OTHER + 0.1 * VOICE],
        np.c_[np.r_[VOICE, 0 * OTHER], np.r_[0 * VOICE, OTHER]],
    ],
    ids=["at once", "one quiet", "crosstalk", "in turn"],
)
def test_a_two_party_call_needs_a_channel(call, save):
    call = call.astype(np.float32)
    path = save(by_libsndfile(call, subtype="FLOAT"))
    assert "--channel" in reason(path)
    assert "--channel" in reason(path, start=0.0, end=1.0)
    assert "no channel 2" in reason(path, channel=2)
    assert "no channel -1" in reason(path, channel=-1)
    same(outcome(path, channel=1), call[:, 1])
    [(_, own)] = read_utterances([utterance(path, channel=0)], RATE, channel=1)
    same(own, call[:, 0])


def test_a_mono_file_ignores_the_channel(save):
    same(outcome(save(by_libsndfile()), channel=1), VOICE)


def test_real_voices_are_told_apart_and_survive_a_room(real_speech):
    from scipy.signal import fftconvolve

    utterances = read_data_dir(real_speech / "speechocean762_sample/train")[::25]
    voices = [np.resize(samples, 3 * RATE) for _, samples in read_utterances(utterances, RATE)]
    room = np.r_[np.zeros(30), 1, 0.025 * HISS[:4000] * np.exp(-np.arange(4000) / 700)]
    for first, second in pairwise(voices):
        assert conform(np.c_[first, fftconvolve(first, room)[: len(first)]], RATE, RATE).any()
        with pytest.raises(UnusableAudio, match="--channel"):
            conform(np.c_[first, second], RATE, RATE)


def test_segments_are_rounded_and_clipped_as_in_kaldi(save):
    path = save(by_libsndfile())
    same(outcome(path, start=0.50004, end=1.00004), VOICE[8001:16001])
    same(outcome(path, start=1.0), VOICE[RATE:])
    same(outcome(path, start=2.0, end=3.5), VOICE[2 * RATE :])
    assert "overshoots" in reason(path, start=2.0, end=3.51)
    assert "empty" in reason(path, start=3.1, end=3.2)


def test_each_recording_is_decoded_once_and_a_failure_stays_with_its_utterance(save, tmp_path):
    command = f"echo >> {shlex.quote(str(tmp_path / 'runs'))}; cat {shlex.quote(str(save(by_libsndfile())))} |"
    utterances = [
        utterance(command, "late", start=2.0, end=3.0),
        utterance(tmp_path / "missing", "missing"),
        utterance(command, "beyond", start=2.0, end=9.0),
        utterance(command, "early", start=0.0, end=2.5),
    ]
    results = {item.id: result for item, result in read_utterances(utterances, RATE, allow_pipes=True)}
    assert (tmp_path / "runs").read_text() == "\n"
    assert isinstance(results["missing"], UnusableAudio)
    assert isinstance(results["beyond"], UnusableAudio)
    results["late"][:] = 0  # a caller may work in place
    same(results["early"], VOICE[:40000])


def test_a_command_runs_only_when_allowed(tmp_path):
    assert "--allow-pipes true" in reason(f"touch {shlex.quote(str(tmp_path / 'ran'))} |")
    assert not (tmp_path / "ran").exists()


def test_a_failing_command_is_reported_with_status_and_stderr(save):
    cat = f"cat {shlex.quote(str(save(by_libsndfile())))}"
    assert "status 3: oh no" in reason(f"({cat}; echo oh no >&2; exit 3) | cat |", allow_pipes=True)
    assert "status 127" in reason("no-such-program-here |", allow_pipes=True)
    assert "empty" in reason("cat |", allow_pipes=True)
    assert "truncated" in reason(f"head -c 20000 < <({cat}) |", allow_pipes=True)


@pytest.mark.parametrize("size", [0, 0x3FFFF800, 2 * len(PCM) + 1000])
def test_a_pipe_may_guess_its_size(size, save):
    path = save(with_sizes(by_libsndfile(), size + 36, size))
    same(outcome(f"cat {shlex.quote(str(path))} |", allow_pipes=True), VOICE)


def test_the_last_stage_of_a_pipeline_may_stop_early(save):
    path = shlex.quote(str(save(by_libsndfile(np.tile(PCM, 50)))))
    head = f"head -c {44 + 2 * len(PCM)} |"
    same(outcome(f"cat {path} | {head}", allow_pipes=True), VOICE)
    same(outcome(f"(trap '' PIPE; LC_ALL=C cat {path}) | {head}", allow_pipes=True), VOICE)


@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
def test_a_recording_in_a_kaldi_archive(save, endian):
    first = b"one " + by_libsndfile(PCM[::-1]) + b"two "
    path = save(first + by_libsndfile(endian=endian) + b"three " + by_libsndfile(), "wav.ark")
    same(outcome(f"{path}:{len(first)}"), VOICE)
    assert "not the start" in reason(f"{path}:1")


def test_a_command_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(sources, "MAX_STREAM_GIGABYTES", 0.002)
    assert "limit" in reason("yes | cat |", allow_pipes=True)


def test_a_long_recording_streams_in_bounded_memory(save, monkeypatch):
    minutes = np.tile(PCM, 200)
    path = save(by_libsndfile(np.c_[minutes, minutes // 2], 32000))
    whole = conform(np.c_[minutes, minutes // 2], 32000, RATE)
    monkeypatch.setattr(recording, "MEMORY_BYTES", 1 << 20)
    done = 0
    tracemalloc.start()
    for block in blocks_of(utterance(path)):
        assert np.array_equal(block, whole[done : done + len(block)])
        done += len(block)
    segment = outcome(path, start=200.0, end=201.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert done == len(whole) == len(minutes) // 2
    same(segment, whole[200 * RATE : 201 * RATE])
    assert peak < 0.8 * 2 * whole.nbytes


@pytest.mark.parametrize(
    "samples",
    [PCM, PCM.astype(">i2"), PCM.astype(np.int32) << 16, PCM.tolist(), VOICE.astype(float), VOICE[:, None]],
    ids=["int16", "big-endian", "int32", "list", "float64", "column"],
)
def test_an_array_gives_what_its_file_would(samples):
    same(conform(samples, RATE, RATE), VOICE)


def test_unsigned_samples_are_centred_and_the_input_is_left_alone():
    same(conform(np.array([0, 128, 192], np.uint8), RATE, RATE), [-1, 0, 0.5])
    assert not np.shares_memory(conform(VOICE, RATE, RATE), VOICE)


@pytest.mark.parametrize(
    ("samples", "rate", "expected"),
    [
        (VOICE[:0], RATE, "empty"),
        (VOICE.astype(complex), RATE, "complex"),
        (VOICE.reshape(2, 2, -1), RATE, "shape"),
        (VOICE * np.nan, RATE, "non-finite"),
        (VOICE, 16, "16 Hz"),
        (VOICE, 0, "0 Hz"),
    ],
)
def test_unusable_arrays_are_refused(samples, rate, expected):
    with pytest.raises(UnusableAudio, match=expected):
        conform(samples, rate, RATE)


def test_no_file_stays_open(save, encoded):
    paths = [save(content[:end], f"{n}-{end}") for n, content in enumerate(encoded) for end in (None, 50, 3000)]
    before = len(list(Path("/dev/fd").iterdir()))
    results = list(read_utterances(map(utterance, paths), RATE))
    assert (len(results), len(list(Path("/dev/fd").iterdir()))) == (len(paths), before)


def test_plain_wav_needs_no_decoding_library(save):
    program = (
        "import sys; from speaker_age.audio import reading as audio; from speaker_age.data import datadir;"
        "list(audio.read_utterances([datadir.Utterance('u', 'u', sys.argv[1], 's')], 16000));"
        "sys.exit(len({'av', 'soxr', 'soundfile'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", program, save(by_libsndfile())], check=True)
