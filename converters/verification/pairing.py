"""A converted file beside the graph of its source: their inputs, outputs and layers matched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...graph import Array, Graph, GraphError, Node, Quantization, Tensor
from ...graph.ops.reshape import Reshape
from ...quant.noise import real_values
from ...runtime import ConversionError, InputError, Model
from ...runtime.model_file import ModelFile
from ...runtime.npu import NpuMode
from ...runtime.tables import Tables
from ...runtime.tensors import TensorInfo
from ..annotations import Encoding, read_encodings
from ..importers import import_model
from ..importers.options import ImportOptions
from ..lowering.program import short_name
from ..passes import optimize


@dataclass(frozen=True, eq=False)
class Match:
    """A tensor of the source, and the operator of the file that writes it."""

    tensor: Tensor
    # `None` for a model input.
    node: Node | None
    # `None` for an input that the file takes quantized.
    index: int | None
    encoding: Encoding
    weight_bits: int = 0


class Pairing:
    def __init__(self, converted: Path | bytes, source: Path, npu: NpuMode = "prefer") -> None:
        self.model = Model(converted, npu=npu)
        self.tables = Tables(ModelFile(converted, verify=False).data)
        self.traced = Model(converted, npu="off") if self.tables.fallbacks() else self.model
        self.graph = _source_graph(source, self.model)
        self.matches = list(self._match())

    def feed(self, arrays: Sequence[Array]) -> list[Array]:
        """The source's inputs as the file takes them."""
        return list(map(_as_input, self.graph.inputs, arrays, self.model.inputs))

    def trace(self, arrays: Sequence[Array]) -> dict[Match, Array]:
        """Run the file, and give its layers' values in the source's units."""
        fed = self.feed(arrays)
        written = self.traced._trace(*fed)
        values = {}
        for match in self.matches:
            if match.index is None:
                stored = fed[self.graph.inputs.index(match.tensor)]
            else:
                stored = np.frombuffer(written[match.index], match.encoding.dtype)
            if stored.size == match.tensor.size:
                values[match] = match.encoding.real(stored.reshape(match.tensor.shape))
        return values

    def _match(self) -> Iterator[Match]:
        encodings = read_encodings(self.tables.report)
        places: dict[tuple[str, int], list[int]] = defaultdict(list)
        for index, layer in enumerate(self.tables.report.layers[: len(encodings)]):
            places[layer.name, int(np.prod(layer.shape))].append(index)
        for tensor, spec in zip(self.graph.inputs, self.model.inputs, strict=True):
            if spec.scale and not tensor.quantization:
                grid = Quantization.of(spec.scale, spec.zero_point)
                yield Match(tensor, None, None, Encoding(spec.dtype, grid, np.ones(1, np.float32)))
            elif not tensor.quantization:
                names = (short_name(f"{tensor.name}/{dtype}") for dtype in ("int8", "int16"))
                for index in [at for name in names for at in places[name, tensor.size]][:1]:
                    yield Match(tensor, None, index, encodings[index])
        nodes: dict[tuple[str, int], list[Node]] = defaultdict(list)
        for node in self.graph.nodes:
            if not isinstance(node.op, Reshape):
                nodes[short_name(node.name), node.output.size].append(node)
        found: list[tuple[int, Node]] = []
        for key, namesakes in nodes.items():
            # Where a node became several operators, the last of them completes its output.
            each, spare = divmod(len(places[key]), len(namesakes))
            if each and not spare:
                found += zip(places[key][each - 1 :: each], namesakes, strict=True)
        for index, node in sorted(found, key=lambda pair: pair[0]):
            bits = self.tables.operators[index].weight_bits
            yield Match(node.output, node, index, encodings[index], bits)


def real_output(spec: TensorInfo, stored: Array) -> Array:
    return Quantization.of(spec.scale, spec.zero_point).dequantize(stored) if spec.scale else stored


def _as_input(tensor: Tensor, stored: Array, spec: TensorInfo) -> Array:
    grid = Quantization.of(spec.scale, spec.zero_point) if spec.scale else None
    if (tensor.dtype, tensor.quantization) == (spec.dtype, grid):
        return stored
    real = real_values(tensor, stored)
    return grid.quantize(real, spec.dtype) if grid else real.astype(spec.dtype)


def _source_graph(path: Path, model: Model) -> Graph:
    """The file does not record --shape and --io-layout, but its inputs show them."""
    wanted = _shapes(model.inputs, model.outputs)
    given = {spec.name: spec.shape for spec in model.inputs}
    turned = {
        name: (shape[0], shape[3], *shape[1:3]) if len(shape) == 4 else shape
        for name, shape in given.items()
    }
    failure: Exception | None = None
    first: Graph | None = None
    for shapes, layout in (({}, None), (given, None), ({}, "nhwc"), (turned, "nhwc")):
        try:
            graph = optimize(import_model(path, ImportOptions(shapes=shapes)), io_layout=layout)
        except (ConversionError, GraphError) as error:
            failure = failure or error
            continue
        if _shapes(graph.inputs, graph.outputs) == wanted:
            return graph
        first = first or graph
    if first is None:
        raise ConversionError(str(failure))
    raise InputError(
        f"{path.name} has {_shapes(first.inputs, first.outputs)}, but the converted model has "
        f"{wanted}. Give --against the model that was converted."
    )


def _shapes(inputs: Sequence[Tensor | TensorInfo], outputs: Sequence[Tensor | TensorInfo]) -> str:
    taken, given = (", ".join(str(list(each.shape)) for each in side) for side in (inputs, outputs))
    return f"inputs {taken} and outputs {given}"
