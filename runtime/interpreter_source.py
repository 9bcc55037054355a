"""What an `Interpreter` knows of its model before it runs: tensors by index, and signatures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .errors import ModelFileError
from .model_file import ModelFile
from .tensors import Array, TensorInfo

Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Slot:
    """A tensor as the source model states it. `signature` has -1 for each symbolic axis."""

    name: str
    shape: tuple[int, ...]
    signature: tuple[int, ...]
    dtype: np.dtype[Any]
    scales: tuple[float, ...] = ()
    zero_points: tuple[int, ...] = ()
    axis: int = 0
    constant: Array | None = None


@dataclass(frozen=True)
class Ports:
    """Tensors' indices by their names in a signature."""

    inputs: Mapping[str, int]
    outputs: Mapping[str, int]


@dataclass(frozen=True)
class Source:
    slots: Sequence[Slot]
    inputs: Sequence[int]
    outputs: Sequence[int]
    # Gives the `.pinf` for the inputs' new shapes; `None` where the model is one already.
    convert: Callable[[Shapes], bytes] | None = None
    signatures: Mapping[str, Ports] = field(default_factory=dict)


def open_source(model: Path | bytes, shape_rules: Mapping[str, Any]) -> Source:
    head = model[:8] if isinstance(model, bytes) else _read_head(model)
    if head[4:8] == b"TFL3":
        return _tflite_source(model, shape_rules)
    file = ModelFile(model, verify=False)
    slots = [_port_slot(info) for info in (*file.inputs, *file.outputs)]
    return Source(slots, range(len(file.inputs)), range(len(file.inputs), len(slots)))


def _read_head(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(8)
    except OSError as error:
        raise ModelFileError(f"{path} cannot be read: {error.strerror}.") from None


def _port_slot(info: TensorInfo) -> Slot:
    if not info.scale:
        return Slot(info.name, info.shape, info.shape, info.dtype)
    return Slot(info.name, info.shape, info.shape, info.dtype, (info.scale,), (info.zero_point,))


def _tflite_source(model: Path | bytes, shape_rules: Mapping[str, Any]) -> Source:
    # The one place where the runtime reaches for the converter.
    import tempfile

    from ..converters import convert
    from ..converters.tflite_file import parse_tflite, read_tflite

    def convert_for(shapes: Shapes) -> bytes:
        if isinstance(model, Path):
            return convert(model, shape=shapes, custom_ops=shape_rules).data
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model_content")
            path.write_bytes(model)
            return convert(path, shape=shapes, custom_ops=shape_rules).data

    file = read_tflite(model) if isinstance(model, Path) else parse_tflite(model)
    main = file.subgraphs[0]
    indices = {tensor: index for index, tensor in enumerate(main.tensors)}
    signatures = {
        entry.key: Ports(
            {name: indices[entry.inputs[name]] for name in sorted(entry.inputs)},
            {name: indices[entry.outputs[name]] for name in sorted(entry.outputs)},
        )
        for entry in file.signatures
        if entry.subgraph == 0
    }
    return Source(
        [_tflite_slot(tensor) for tensor in main.tensors],
        [indices[tensor] for tensor in main.inputs],
        [indices[tensor] for tensor in main.outputs],
        convert_for,
        signatures,
    )


def _tflite_slot(tensor: Any) -> Slot:
    grid = tensor.quantization
    scales, zero_points, axis = (grid.scales, grid.zero_points, grid.axis) if grid else ((), (), 0)
    signature = tensor.signature or tensor.shape
    return Slot(
        tensor.name,
        tensor.shape,
        signature,
        tensor.dtype,
        scales,
        zero_points,
        axis or 0,
        tensor.data,
    )
