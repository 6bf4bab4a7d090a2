#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""The general model's speed beside the smaller of audEERING's two age models, both under ONNX Runtime on all cores.

audEERING's is the first six blocks of wav2vec2-large-robust, in float32 as it is published. Its weights are random
here, which changes no time. Only its network is timed; the general model is timed from samples to answers.
It needs torch: utils/install.sh encoder.
"""

import io
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from speaker_age import load_model
from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir
from speaker_age.encoders.encoder import Encoder
from speaker_age.encoders.transformers_models import require_extra
from speaker_age.encoders.whisper_onnx import one_thread_session
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.program import Parser, positive, run
from speaker_age.settings import EncoderSettings
from speaker_age.threads import parallel

RATE, REPEATS = 16000, 3
AUDEERING = {
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_attention_heads": 16,
    "num_hidden_layers": 6,
    "conv_bias": True,
    "feat_extract_norm": "layer",
    "do_stable_layer_norm": True,
}


def audeering() -> Callable[[Array], object]:
    require_extra("audEERING's architecture")
    import torch
    from transformers import Wav2Vec2Config, Wav2Vec2Model

    graph, network = io.BytesIO(), Wav2Vec2Model(Wav2Vec2Config(**AUDEERING)).eval()
    with warnings.catch_warnings(action="ignore"):  # the exporter comments on every condition in the network
        shapes = {"samples": {1: "length"}}
        torch.onnx.export(
            network, torch.zeros(1, RATE), graph, input_names=["samples"], dynamic_axes=shapes, dynamo=False
        )
    session = one_thread_session(graph.getvalue())
    return lambda samples: session.run(None, {"samples": samples[None]})


def times_real_time(work: Callable[[list[Array]], object], clips: list[Array]) -> float:
    """The median of some runs, after one to warm up."""
    work(clips[:4])
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        work(clips)
        seconds.append(time.perf_counter() - began)
    return sum(map(len, clips)) / RATE / float(np.median(seconds))


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--utterances", type=positive, default=60, metavar="N", help="spread over DATA")
    args = parser.parse_args()
    utterances = read_data_dir(args.data, labelled=False)
    read = read_utterances(utterances[:: max(len(utterances) // args.utterances, 1)][: args.utterances], RATE)
    clips = [samples.astype(np.float32) for _, samples in read if not isinstance(samples, UnusableAudio)]
    peer, model = audeering(), load_model()
    slow = times_real_time(lambda own: list(parallel(peer, own)), clips)
    print(f"audEERING's architecture: {slow:.0f} times real time")
    speeds = {"the general model": times_real_time(lambda own: model.predict(own, RATE), clips)}
    for precision in ("float32", "int8"):
        embed = Encoder(EncoderSettings(encoder_precision=precision)).embed
        work = lambda own, embed=embed: list(parallel(lambda samples: embed(samples, RATE), own))  # noqa: E731
        speeds[f"the encoder of fusion_encoder, in {precision}"] = times_real_time(work, clips)
    for name, speed in speeds.items():
        print(f"{name}: {speed:.0f} times real time, {speed / slow:.1f} times audEERING's")


if __name__ == "__main__":
    run(main)
