"""Running Whisper's encoder on the CPU with ONNX Runtime. The graph is built once, and then kept in the cache."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.dsp.log_mel import log_mel
from speaker_age.encoders.hub import cache_folder, cached_file
from speaker_age.encoders.whisper_weights import WhisperWeights
from speaker_age.hints import Array

GRAPH_VERSION = 1  # raise it with any change to whisper_graph.py, so that cached graphs are built again


class OnnxWhisper:
    """A call takes one clip and one thread, so its result depends on no other clip. Threads may share it."""

    def __init__(self, weights: WhisperWeights, layers: Sequence[int], int8: bool) -> None:
        self._weights, self._layers, self._int8 = weights, list(layers), int8
        self._order = [sorted(set(layers)).index(layer) for layer in layers]
        shape = "_".join(map(str, sorted(set(layers))))
        self._file_name = f"{weights.digest()}.{shape}.{'int8' if int8 else 'float32'}.v{GRAPH_VERSION}.onnx"
        self._session = self._load()

    def __call__(self, samples: Array) -> list[Array]:
        """(samples,) at 16 kHz -> (states, width) for each layer."""
        spectrogram = np.ascontiguousarray(log_mel(samples, self._weights.bands).T[None])
        states = self._session.run(None, {"spectrogram": spectrogram})
        return [states[number][0] for number in self._order]

    def save_graph(self, folder: Path) -> None:
        """Beside the weights in a model folder, it spares a machine without a cache from building it at each start."""
        (folder / self._file_name).write_bytes(self._build())

    def _load(self) -> Any:
        cached = cache_folder() / "graphs" / self._file_name
        for path in (cached, *([self._weights.folder / self._file_name] if self._weights.folder else [])):
            if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a home that may not be entered
                with suppress(Exception):  # ONNX Runtime's errors share no base class; a damaged graph is built again
                    return one_thread_session(str(path))
        graph = self._build()
        with suppress(OSError), cached_file(cached) as temporary:  # without a cache, every start builds it
            temporary.write_bytes(graph)
        return one_thread_session(graph)

    def _build(self) -> bytes:
        from speaker_age.encoders.whisper_graph import whisper_graph  # onnx is slow to import, and rarely needed

        return whisper_graph(self._weights, self._layers, self._int8)


def one_thread_session(graph: str | bytes) -> Any:
    # ONNX Runtime's builds report their use to Microsoft unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for every length of clip
    # Without VNNI, sums of signed bytes saturate. This makes such a CPU use unsigned ones, which are exact.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
