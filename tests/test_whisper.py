"""Whisper without torch: its download from a hub on this machine, its graph in int8, and the cache of both."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import load_file, save, save_file

from speaker_age.dsp.synthesis import speak
from speaker_age.encoders import hub
from speaker_age.encoders.encoder import Encoder, prepared, save_encoder
from speaker_age.errors import UserError
from speaker_age.settings import EncoderSettings

TINY = Path(__file__).parent / "released/format1/fusion_encoder/encoder"  # two blocks with random weights
TENSORS = {f"model.{key}": value for key, value in load_file(TINY / "model.safetensors").items()}
LOCAL, ON_HUB = EncoderSettings(str(TINY), (1, 2)), EncoderSettings("tiny/whisper", (1, 2))
VOICES = [speak(10 + 8 * number, "fm"[number % 2], number, 0, 2, 16000) for number in range(8)]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        body = self.server.content[first : last + 1]
        self.server.sent += len(body)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.server.breaks and len(body) > 50_000:
            self.server.breaks -= 1
            body = body[:1000]
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    def checksum(pattern):
        return hashlib.sha256(
            b"".join(TENSORS[k].tobytes() for k in sorted(TENSORS) if re.search(pattern, k))
        ).hexdigest()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.content = save(TENSORS | {"model.decoder.weight": np.zeros(500_000, np.float32)})
    server.sent, server.status, server.breaks = 0, 206, 0
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    sums = tuple(map(checksum, ("conv|embed", r"layers\.0", r"layers\.1")))
    pinned = hub.Pinned(ON_HUB.encoder, "abc", json.loads((TINY / "config.json").read_text()), sums)
    monkeypatch.setitem(hub.PINNED, pinned.name, pinned)
    monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: f"http://127.0.0.1:{server.server_port}/w")
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    yield server
    server.shutdown()
    server.server_close()


def vector(settings, adapters=None):
    return Encoder(settings, adapters=adapters).embed(VOICES[0], 16000)


def cached(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_only_what_is_needed_is_fetched_and_only_once(server, tmp_path):
    vector(replace(ON_HUB, encoder_layers=(1,)))
    assert [name for name in cached(tmp_path) if "part" in name] == ["part00.safetensors", "part01.safetensors"]
    np.testing.assert_array_equal(vector(ON_HUB), vector(LOCAL))
    assert (sent := server.sent) < len(server.content) / 10
    vector(ON_HUB)
    assert server.sent == sent


def test_other_weights_are_refused_and_not_kept(server, tmp_path):
    server.content = save(TENSORS | {"model.encoder.conv1.bias": TENSORS["model.encoder.conv1.bias"] + 1})
    with pytest.raises(UserError, match="did not send the expected weights"):
        vector(ON_HUB)
    assert not cached(tmp_path)


def test_a_connection_that_breaks_is_taken_up_again(server):
    server.breaks = 2
    np.testing.assert_array_equal(vector(ON_HUB), vector(LOCAL))


def test_without_the_hub_the_message_says_what_to_do(server, monkeypatch):
    server.status = 503
    with pytest.raises(UserError, match=r"status 503.*speaker-age save-model"):
        vector(ON_HUB)
    server.sent = 0
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="speaker-age save-model"):
        vector(ON_HUB)
    assert not server.sent


def test_an_interrupt_leaves_only_whole_parts(server, tmp_path, monkeypatch):
    def interrupted(tensors, path):
        if path.name != "part00.safetensors":
            path.write_bytes(b"half")
            raise KeyboardInterrupt
        save_file(tensors, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("safetensors.numpy.save_file", interrupted)
        vector(ON_HUB)
    assert cached(tmp_path) == ["part00.safetensors"]
    np.testing.assert_array_equal(vector(ON_HUB), vector(LOCAL))


def test_several_first_uses_at_once_agree(server, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(vector, [ON_HUB] * 4))
    np.testing.assert_array_equal(found, [vector(LOCAL)] * 4)
    assert len(cached(tmp_path)) == 4


def test_a_damaged_graph_is_built_again(server, tmp_path):
    before = vector(LOCAL)
    next(tmp_path.rglob("*.onnx")).write_bytes(b"cut short")
    np.testing.assert_array_equal(vector(LOCAL), before)


def test_a_saved_folder_needs_neither_the_hub_nor_a_cache(server, tmp_path, monkeypatch):
    save_encoder(ON_HUB, None, tmp_path / "saved")
    expected, server.status = vector(ON_HUB), 503
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", os.devnull)
    monkeypatch.setitem(sys.modules, "speaker_age.encoders.whisper_graph", None)
    np.testing.assert_array_equal(vector(replace(ON_HUB, encoder=str(tmp_path / "saved"))), expected)


def test_int8_stays_close_to_float32():
    rough, exact = (
        np.array([encoder.embed(voice, 16000) for voice in VOICES])
        for encoder in (Encoder(LOCAL), Encoder(replace(LOCAL, encoder_precision="float32")))
    )
    assert 0 < (rough - exact).std(axis=0).mean() < 0.1 * exact.std(axis=0).mean()


def test_adapters_add_their_product_to_a_matrix(tmp_path):
    rng, name = np.random.default_rng(0), "layers.1.fc1"
    down, up = rng.normal(0, 0.3, (2, 16)).astype(np.float32), rng.normal(0, 0.3, (32, 2)).astype(np.float32)
    save_file({f"{name}.down": down, f"{name}.up": up}, tmp_path / "adapters.safetensors")
    merged = TENSORS | {f"model.encoder.{name}.weight": TENSORS[f"model.encoder.{name}.weight"] + up @ down}
    save_file(merged, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_bytes((TINY / "config.json").read_bytes())
    adapted = vector(LOCAL, tmp_path / "adapters.safetensors")
    np.testing.assert_array_equal(adapted, vector(replace(LOCAL, encoder=str(tmp_path))))
    assert not np.allclose(adapted, vector(LOCAL), atol=0.01)


def test_the_length_of_a_pause_does_not_reach_the_encoder():
    short, long = (prepared(np.r_[VOICES[0], np.zeros(n, np.float32), VOICES[0]], 16000, 0.08) for n in (8000, 24000))
    np.testing.assert_allclose(short[0], long[0], atol=1e-4)
    assert short[1].mean() > 0.8


def test_it_loads_no_torch_and_switches_telemetry_off():
    program = (
        "import os, sys; from speaker_age.encoders.encoder import *; Encoder(EncoderSettings(sys.argv[1], (1,)));"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program, TINY], env=environment).split() == [b"False", b"1"]
