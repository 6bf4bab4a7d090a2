import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr

from speaker_age.encoders.encoder import Encoder
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.settings import EncoderSettings

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WIDTH = 16
KINDS = ["whisper", "wav2vec2", "stable_wav2vec2", "wavlm", "hubert"]


def encoder_of(name, layers, device, precision="float32", **more):
    return Encoder(EncoderSettings(name, tuple(layers), precision, **more), device)


def tiny_model(kind):
    torch.manual_seed(0)
    if kind == "whisper":
        sizes = {"attention_heads": 2, "ffn_dim": 32, "layers": 3}
        sizes = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
        config = transformers.WhisperConfig(d_model=WIDTH, init_std=0.2, **sizes)
        return transformers.WhisperForConditionalGeneration(config)
    config = transformers.AutoConfig.for_model(
        kind.removeprefix("stable_"),
        hidden_size=WIDTH,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[8] * 7,
        initializer_range=0.2,
        do_stable_layer_norm=kind.startswith("stable_"),
    )
    return transformers.AutoModelForCTC.from_config(config)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("encoders")
    for kind in KINDS:
        tiny_model(kind).save_pretrained(root / kind)
    return {kind: str(root / kind) for kind in KINDS}


@pytest.fixture(scope="module", params=["whisper", "wavlm"])
def encoder(request, folders):
    return encoder_of(folders[request.param], [1, 2], "cpu")


def clip(seconds, seed=0):
    """Noise whose level varies, and a mask. The marked frames have no offset and the level that the encoder sets."""
    rng = np.random.default_rng(seed)
    frames = rng.standard_normal((seconds * 100, 160)) * rng.uniform(0.1, 1, (seconds * 100, 1))
    frames -= frames.mean()
    speech = rng.random(len(frames)) < 0.6
    return (0.05 * frames / np.sqrt(np.mean(frames[speech] ** 2))).ravel().astype(np.float32), speech


def reference_states(kind, samples):
    """(layers, states, width) from the whole model, by transformers' own feature extractor and forward pass."""
    model = tiny_model(kind).eval()
    if kind == "whisper":
        model = model.model.encoder
        positions = len(samples) // 320  # the same weights, as a model made for clips of just this length
        model.config.max_source_positions = positions
        model.embed_positions = torch.nn.Embedding.from_pretrained(model.embed_positions.weight[:positions])
        extractor = transformers.WhisperFeatureExtractor(chunk_length=len(samples) // 16000)
    else:
        extractor = transformers.Wav2Vec2FeatureExtractor()
    with torch.no_grad():
        output = model(**extractor(samples, sampling_rate=16000, return_tensors="pt"), output_hidden_states=True)
    return torch.cat(output.hidden_states).numpy()


def speech_states(kind, samples, speech):
    states = reference_states(kind, samples)
    return states[:, speech[::2][: states.shape[1]]]


def pooled(states, layers):
    return np.concatenate([pool(states[layer], axis=0) for layer in layers for pool in (np.mean, np.std)])


@pytest.mark.parametrize(("kind", "device"), [*((kind, "cpu") for kind in KINDS), ("whisper", "torch-cpu")])
@pytest.mark.parametrize("layers", [[0], [2, 0, 1]])
def test_matches_the_hidden_states_of_the_whole_model(folders, kind, device, layers):
    samples, speech = clip(2)
    vector = encoder_of(folders[kind], layers, device).embed(samples, 16000, speech)
    assert vector.shape == (len(layers) * 2 * WIDTH,)
    np.testing.assert_allclose(vector, pooled(speech_states(kind, samples, speech), layers), atol=1e-3)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2"])
def test_long_audio_pools_the_states_of_its_windows(folders, kind):
    clips = [clip(9, seed) for seed in range(4)]
    clips[2][1][:] = False
    samples, speech = map(np.concatenate, zip(*clips, strict=True))
    states = np.concatenate([speech_states(kind, *each) for each in clips], axis=1)
    vector = encoder_of(folders[kind], [2], "cpu").embed(samples, 16000, speech)
    np.testing.assert_allclose(vector, pooled(states, [2]), atol=1e-3)


@pytest.mark.parametrize("gain", [1e-4, 32768])
def test_gain_and_offset_change_nothing(encoder, gain):
    samples, speech = clip(1)
    louder = gain * (samples + 0.1)
    before = louder.copy()
    np.testing.assert_allclose(encoder.embed(louder, 16000, speech), encoder.embed(samples, 16000, speech), atol=1e-3)
    np.testing.assert_array_equal(louder, before)


def test_other_rates_are_resampled(encoder):
    samples, speech = clip(1)
    fast = soxr.resample(samples, 16000, 44100)
    expected = encoder.embed(soxr.resample(fast, 44100, 16000), 16000, speech)
    np.testing.assert_allclose(encoder.embed(fast, 44100, speech), expected, atol=1e-5)


def test_threads_give_the_same_vectors(encoder):
    def embed(seed):
        samples, speech = clip(1 + seed % 3, seed)
        return encoder.embed(samples, 16000, speech[:-2])  # frames of 25 ms are two fewer than hops

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(embed, range(8)))
    np.testing.assert_array_equal(together, [embed(seed) for seed in range(8)])


def test_audio_without_speech_is_unusable(encoder):
    samples, speech = clip(1)
    for bad, mask in [(samples[:300], speech | True), (samples, speech & False), (samples * 0, speech)]:
        with pytest.raises(UnusableAudio):
            encoder.embed(bad, 16000, mask)


@pytest.mark.parametrize("layers", [[], [-1], [1, 4]])
@pytest.mark.parametrize("kind", ["whisper", "wavlm"])
def test_layers_must_exist(folders, kind, layers):
    with pytest.raises(UserError, match="layers 0 to 3"):
        encoder_of(folders[kind], layers, "cpu")


def test_device_must_exist(folders):
    with pytest.raises(UserError, match="--device cpu"):
        encoder_of(folders["whisper"], [1], "cuda:99")


def test_missing_extra_says_what_to_install(folders, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match=r"utils/install\.sh encoder"):
        encoder_of(folders["wavlm"], [1], "cpu")


def test_other_folders_are_refused(tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(UserError, match="cannot load the encoder"):
            encoder_of(str(folder), [1], "cpu")
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(UserError, match="is a bert model"):
        encoder_of(str(tmp_path), [1], "cpu")


def test_pickled_weights_give_the_same_vectors(folders, tmp_path):
    model, samples = tiny_model("wavlm"), np.sin(np.arange(16000) ** 1.2)
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    speech = np.ones(100, bool)
    vectors = [encoder_of(str(each), [1], "cpu").embed(samples, 16000, speech) for each in (tmp_path, folders["wavlm"])]
    np.testing.assert_array_equal(*vectors)


def test_weights_that_hold_code_or_are_damaged_are_refused(tmp_path):
    class Code:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    tiny_model("wav2vec2").config.save_pretrained(tmp_path)
    torch.save({"weight": Code()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(UserError, match="more than tensors"):
        encoder_of(str(tmp_path), [1], "cpu")
    assert not (tmp_path / "ran").exists()
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match=r"model\.safetensors"):
        encoder_of(str(tmp_path), [1], "cpu")


def test_missing_weights_are_not_made_up(folders, tmp_path):
    shutil.copy(f"{folders['wav2vec2']}/model.safetensors", tmp_path)
    transformers.AutoConfig.from_pretrained(folders["wav2vec2"], num_hidden_layers=4).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="lacks weights"):
        encoder_of(str(tmp_path), [4], "cpu")
