"""Whole runs on a GPU, beside the same runs on the CPU. The mathematics has its GPU tests in test_ivector_models.py."""

import subprocess
import sys

import numpy as np
import pytest
from recipes import SMALL, ages, data_options, run
from test_general import SMALL as TINY_GENERAL
from test_general import TINY

import speaker_age
from speaker_age.dsp.synthesis import speak
from speaker_age.encoders.encoder import Encoder
from speaker_age.settings import EncoderSettings

if not pytest.importorskip("torch").cuda.is_available():
    pytest.skip("no GPU", allow_module_level=True)


def test_the_encoder_gives_the_vectors_of_the_cpu():
    settings, voice = EncoderSettings(str(TINY), (1, 2), encoder_precision="float32"), speak(30, "f", 0, 0, 3, 16000)
    on_gpu, on_cpu = (Encoder(settings, device).embed(voice, 16000) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)


@pytest.mark.parametrize("how", [[], ["--nj", 2, "--cmd", "utils/run.py", "--held-out-folds", 0]])
def test_a_run_gives_the_ages_of_the_cpu(how, corpus, tmp_path):
    for device in "cpu", "cuda":
        run("run.sh", *data_options(corpus), "--exp", tmp_path / device, *SMALL, "--device", device, *how)
    for system in "ivector_lssvr", "fusion":
        assert ages(tmp_path / "cuda", system) == pytest.approx(ages(tmp_path / "cpu", system), abs=0.2)


def test_a_model_that_was_tuned_on_the_gpu_answers_alike_on_both(corpus, tmp_path):
    corpora = [f"--data={corpus / name}" for name in ("train", "test")]
    options = [*TINY_GENERAL, "--tuning-steps=120", "--encoder-precision=float32", "--device=cuda"]
    run("egs/general/run.sh", *corpora, "--exp", tmp_path / "exp", *options)
    file = next((corpus / "audio").rglob("*.wav"))
    on_gpu, on_cpu = (speaker_age.load_model(tmp_path / "exp/model", each).predict(file) for each in ("cuda", "cpu"))
    assert on_gpu.age == pytest.approx(on_cpu.age, abs=0.1)


def test_running_out_of_memory_is_no_traceback():
    code = "import torch, speaker_age.program as p; p.run(lambda: torch.empty(1 << 40, device='cuda'), 'step')"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert said.startswith("step: error: the GPU is out of memory")
