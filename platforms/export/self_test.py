"""What the host computes for a fixed input, for firmware to compare with."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...runtime import Model, TensorInfo
from ...runtime.schema.container import Region
from ...runtime.tables import Tables
from ...runtime.tensors import Array
from ..errors import FirmwareError
from .exported_model import ExportedModel

# An input repeats this many elements, so it costs little flash. A prime shifts from row to row.
_PATTERN_LENGTH = 251


@dataclass(frozen=True)
class LayerCheck:
    name: str
    # CRC-32 of its output; None where a later layer completes that output.
    checksum: int | None
    # It is checked only if the NPU ran it. Any other layer is checked only if the CPU did.
    on_npu: bool = False


@dataclass(frozen=True)
class SelfTest:
    patterns: tuple[bytes, ...]
    layers: tuple[LayerCheck, ...]


def self_test_of(model: ExportedModel, custom_ops: Mapping[str, Any] | None) -> SelfTest:
    if not model.runs_without_npu:
        raise FirmwareError(
            f"{model.file.name} has no CPU fallback, so the host cannot compute its self-test. "
            "Export it without --self-test, or convert it without --no-cpu-fallback."
        )
    random = np.random.default_rng(0)
    patterns = [_pattern(port.info, random) for port in model.inputs]
    inputs = map(np.resize, patterns, [port.info.shape for port in model.inputs])
    # Portable float kernels add in the same order on every CPU.
    with Model(
        model.file.path or model.file.data, kernels="portable", custom_ops=custom_ops, npu="off"
    ) as host:
        outputs = host._trace(*inputs)
    layers = [
        LayerCheck(
            f"{index} {layer.name}",
            zlib.crc32(output) if _completes_output(model.tables, index) else None,
        )
        for index, (layer, output) in enumerate(
            zip(model.tables.report.layers, outputs, strict=True)
        )
    ]
    for partition in model.partitions:
        wait = partition.fallback_first - 1
        twin = _last_writer(model.tables, wait, partition.fallback_count)
        layers[wait] = LayerCheck(layers[wait].name, layers[twin].checksum, on_npu=True)
    return SelfTest(tuple(pattern.tobytes() for pattern in patterns), tuple(layers))


def _pattern(info: TensorInfo, random: np.random.Generator) -> Array:
    if info.dtype.kind == "f":
        return random.uniform(-1, 1, _PATTERN_LENGTH).astype(info.dtype)
    if info.dtype.kind == "b":
        return random.random(_PATTERN_LENGTH) < 0.5
    if info.dtype.itemsize > 2:
        return np.zeros(_PATTERN_LENGTH, info.dtype)  # perhaps indices, and 0 is always in range
    limits = np.iinfo(info.dtype)
    return random.integers(limits.min, limits.max, _PATTERN_LENGTH, info.dtype, endpoint=True)


def _last_writer(tables: Tables, wait: int, fallback_count: int) -> int:
    """The operator of a fallback that completes the partition's first output."""

    def place(index: int) -> tuple[int, int]:
        output = tables.operands(tables.operators[index])[1][0]
        return output.region, output.offset

    return max(at for at in range(wait, wait + fallback_count + 1) if place(at) == place(wait))


def _completes_output(tables: Tables, index: int) -> bool:
    """False where another operator writes to the same tensor before any reads it.

    A cache is never complete: its rows past the position hold whatever the arena held.
    """
    output, header = tables.operands(tables.operators[index])[1][0], tables.header
    caches = header.state_offset + header.state.count
    if output.region == Region.ARENA and caches <= output.offset < caches + header.cache_bytes:
        return False
    for operator in tables.operators[index + 1 :]:
        inputs, outputs = tables.operands(operator)
        if any((view.region, view.offset) == (output.region, output.offset) for view in inputs):
            return True
        if output in outputs:
            return False
    return True
