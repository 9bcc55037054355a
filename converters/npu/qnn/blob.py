"""A partition's blob, as csrc/backends/qnn/partition.c reads it: ports, then the ONNX context."""

from __future__ import annotations

import struct

from ....graph import Graph, Tensor
from ....graph.ops.primitive import INT8
from ..backend import Compiled
from .qdq import MAX_RANK, port_shape

ALIGNMENT = 64
_VERSION = 1
_PORT = struct.Struct(f"<II{MAX_RANK}I")


def pack(partition: Graph, context: bytes) -> Compiled:
    ports = b"".join(map(_port, (*partition.inputs, *partition.outputs)))
    # Scratch holds the unsigned copy of each signed input.
    sizes = (tensor.nbytes for tensor in partition.inputs if tensor.dtype == INT8)
    return Compiled(ports + context, _VERSION, sum(size + -size % ALIGNMENT for size in sizes))


def context_of(partition: Graph, compiled: Compiled) -> bytes:
    return compiled.blob[(len(partition.inputs) + len(partition.outputs)) * _PORT.size :]


def _port(tensor: Tensor) -> bytes:
    shape = port_shape(tensor)
    return _PORT.pack(tensor.dtype == INT8, len(shape), *shape, *[0] * (MAX_RANK - len(shape)))
