"""Whisper's encoder as an ONNX graph, from a spectrogram (1, bands, frames) to hidden states (1, frames / 2, width)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from speaker_age.encoders.whisper_weights import WhisperWeights
from speaker_age.hints import Array

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own fused operators


def whisper_graph(weights: WhisperWeights, layers: Sequence[int], int8: bool) -> bytes:
    """A serialised model with one output for each distinct layer, in ascending order."""
    graph = _Graph(weights, int8)
    states = [graph.front("spectrogram")]
    for block in range(max(layers)):
        states.append(graph.block(states[-1], f"layers.{block}"))
    own = graph.model.graph
    own.input.append(helper.make_tensor_value_info("spectrogram", TensorProto.FLOAT, [1, weights.bands, "frames"]))
    own.output.extend(helper.make_tensor_value_info(states[k], TensorProto.FLOAT, None) for k in sorted(set(layers)))
    return graph.model.SerializeToString()


def quantised(matrix: Array) -> tuple[Array, Array]:
    """Each row in int8, and its scale. (outputs, inputs) -> (outputs, inputs), (outputs,)."""
    scales = np.abs(matrix).max(axis=1) / 127 + np.float32(1e-30)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: WhisperWeights, int8: bool) -> None:
        self.weights, self.int8 = weights, int8
        self.model = ModelProto(
            ir_version=8, opset_import=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        )
        self.model.graph.name = "whisper"

    def front(self, spectrogram: str) -> str:
        hidden = spectrogram
        for name, stride in ("conv1", 1), ("conv2", 2):
            convolved = self._node("Conv", hidden, *self._weight_and_bias(name), pads=[1, 1], strides=[stride])
            hidden = self._node("Gelu", convolved, domain=RUNTIME)
        hidden = self._node("Transpose", hidden, perm=[0, 2, 1])
        count = self._node("Shape", hidden, start=1, end=2)
        return self._node(
            "Add", hidden, self._node("Slice", self.weights["embed_positions.weight"], np.array([0]), count)
        )

    def block(self, hidden: str, name: str) -> str:
        normed = self._node("LayerNormalization", hidden, *self._weight_and_bias(f"{name}.self_attn_layer_norm"))
        parts = (self._linear(normed, f"{name}.self_attn.{part}_proj") for part in "qkv")
        attended = self._node("MultiHeadAttention", *parts, domain=RUNTIME, num_heads=self.weights.heads)
        hidden = self._node("Add", hidden, self._linear(attended, f"{name}.self_attn.out_proj"))
        normed = self._node("LayerNormalization", hidden, *self._weight_and_bias(f"{name}.final_layer_norm"))
        widened = self._node("Gelu", self._linear(normed, f"{name}.fc1"), domain=RUNTIME)
        return self._node("Add", hidden, self._linear(widened, f"{name}.fc2", scale_each_frame=True))

    def _linear(self, inputs: str, name: str, scale_each_frame: bool = False) -> str:
        """In int8 a whole input has one scale, so a few huge frames would leave the others only a step or two."""
        matrix, bias = self._weight_and_bias(name)
        if not self.int8:
            return self._node("Add", self._node("MatMul", inputs, matrix.T), bias)
        integers, scales = quantised(matrix)
        constants = integers.T, scales, np.zeros(len(scales), np.int8)
        if not scale_each_frame:
            return self._node("DynamicQuantizeMatMul", inputs, *constants, bias, domain=RUNTIME)
        # These inputs come from a GELU, which never falls under -0.17.
        peaks = self._node("Max", self._node("ReduceMax", inputs, axes=[-1]), np.array(0.17, np.float32))
        product = self._node("DynamicQuantizeMatMul", self._node("Div", inputs, peaks), *constants, domain=RUNTIME)
        return self._node("Add", self._node("Mul", product, peaks), bias)

    def _weight_and_bias(self, name: str) -> tuple[Array, Array]:
        weight = self.weights[f"{name}.weight"]
        return weight, np.zeros(len(weight), np.float32) if name.endswith("k_proj") else self.weights[f"{name}.bias"]

    def _node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        own = self.model.graph
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        own.node.append(helper.make_node(operator, names, [f"node{len(own.node)}"], **attributes))
        return own.node[-1].output[0]

    def _constant(self, array: Array) -> str:
        constants = self.model.graph.initializer
        constants.append(numpy_helper.from_array(array, f"constant{len(constants)}"))
        return constants[-1].name
