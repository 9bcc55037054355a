"""Building a QDQ ONNX model, in which every activation is uint8 between its operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ....graph import Array, Quantization, Tensor
from ....graph.ops.primitive import INT8
from ..backend import RefusalError

MAX_RANK = 6
_OPSET = 21
_IR_VERSION = 10
_OFFSET = 128


def to_unsigned(stored: Array) -> Array:
    return np.asarray(stored.view(np.uint8) ^ _OFFSET) if stored.dtype == INT8 else stored


def from_unsigned(values: Array, tensor: Tensor) -> Array:
    stored = (values ^ _OFFSET).view(INT8) if tensor.dtype == INT8 else values
    return np.asarray(stored).reshape(tensor.shape)


def unsigned_grid(tensor: Tensor) -> Quantization:
    if tensor.quantization is None or tensor.dtype.itemsize != 1:
        raise RefusalError(f"it takes only quantized 8-bit tensors, not {tensor.dtype}")
    if tensor.grid.axis is not None:
        raise RefusalError("an operand has a scale for each channel")
    if tensor.size == 0 or len(tensor.shape) > MAX_RANK:
        raise RefusalError(f"an operand has the shape {tensor.shape}")
    offset = _OFFSET if tensor.dtype == INT8 else 0
    return Quantization.of(tensor.grid.scale, tensor.grid.zero_point + offset)


class QdqModel:
    """Methods give the ONNX name of their result."""

    def __init__(self) -> None:
        self.stored: dict[Tensor, str] = {}
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def add_input(self, tensor: Tensor) -> None:
        self.stored[tensor] = f"i{len(self._inputs)}"
        self._inputs.append(_port(self.stored[tensor], tensor))

    def add_output(self, tensor: Tensor, name: str) -> None:
        self._outputs.append(_port(name, tensor))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, values: ArrayLike, dtype: type[np.generic] = np.int64) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def dequantize(self, stored: str, grid: Quantization) -> str:
        return self.add("DequantizeLinear", stored, *self._parameters(grid))

    def quantize(self, real: str, grid: Quantization) -> str:
        return self.add("QuantizeLinear", real, *self._parameters(grid))

    def through(self, real: str, grid: Quantization) -> str:
        """A value between two operators that stand for one node."""
        return self.dequantize(self.quantize(real, grid), grid)

    def read(self, tensor: Tensor, factor: float = 1.0) -> str:
        """A tensor's real values times a positive `factor`, for one reader."""
        grid = unsigned_grid(tensor)
        if tensor.is_constant:
            stored = self.constant(to_unsigned(np.atleast_1d(tensor.value)), np.uint8)
        else:
            stored = self.stored[tensor]
        real = self.dequantize(stored, grid)
        if factor == 1:
            return real
        # A second scale for the same bytes will not do: on the NPU, a tensor has one grid.
        multiplier = self.weights(np.array([255], np.uint8), np.array(factor / 255), np.array(0))
        scaled = Quantization.of(grid.scale * factor, grid.zero_point)
        return self.through(self.add("Mul", real, multiplier), scaled)

    def write(self, real: str, tensor: Tensor) -> None:
        self.stored[tensor] = self.quantize(real, unsigned_grid(tensor))

    def weights(self, values: Array, scales: Array, zero_points: Array) -> str:
        """A constant in its own type, with one scale or one for each index of the first axis."""
        shape = () if scales.size == 1 else (-1,)
        return self.add(
            "DequantizeLinear",
            self.constant(values, values.dtype.type),
            self.constant(scales.reshape(shape), np.float32),
            self.constant(zero_points.reshape(shape), values.dtype.type),
            axis=0,
        )

    def rename(self, names: dict[str, str]) -> None:
        for node in self._nodes:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]

    def serialize(self) -> bytes:
        graph = helper.make_graph(
            self._nodes, "partition", self._inputs, self._outputs, self._constants
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def _parameters(self, grid: Quantization) -> tuple[str, str]:
        return self.constant(grid.scale, np.float32), self.constant(grid.zero_point, np.uint8)


def port_shape(tensor: Tensor) -> Sequence[int]:
    """The NPU has no scalars."""
    return tensor.shape or (1,)


def _port(name: str, tensor: Tensor) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.UINT8, port_shape(tensor))
