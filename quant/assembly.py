"""Build the integer graph for a choice of widths, with weights rounded to the nearest step."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..graph import Array, Graph, GraphError, Node, Quantization, State, Tensor
from ..graph.ops.conversion import Convert
from ..graph.ops.primitive import on_plain_grids
from .calibration import Calibration
from .groups import carried
from .layers import is_layer
from .precision import DTYPES, FLOAT, Precision, Widths, on_grid, takes_any_width
from .statistics import is_real
from .weights import quantize_layer
from .wide_gates import expand_gate, is_gated


@dataclass(frozen=True, eq=False)
class Draft:
    """A graph with its final nodes and grids, and so its final size."""

    graph: Graph
    widths: Widths
    # The float node of each integer layer.
    origins: Mapping[Node, Node]
    # For each float activation, the tensor that its node now writes.
    homes: Mapping[Tensor, Tensor]
    # The equalization of the tensors of `graph`.
    levels: Mapping[Tensor, Array]
    node_bits: Mapping[Node, int]


def assemble(calibration: Calibration, widths: Widths) -> Draft:
    return _Assembler(calibration, widths).draft()


class _Assembler:
    def __init__(self, calibration: Calibration, widths: Widths) -> None:
        self._calibration = calibration
        self._widths = widths
        self._precision = Precision(calibration, widths)
        self._nodes: list[Node] = []
        self._origins: dict[Node, Node] = {}
        self._homes: dict[Tensor, Tensor] = {}
        self._forms: dict[tuple[Tensor, int, Quantization | None], Tensor] = {}

    def draft(self) -> Draft:
        source = self._calibration.graph
        for tensor in filter(is_real, source.inputs):
            self._homes[tensor] = tensor
            if self._calibration.narrow_edges:
                self._homes[tensor] = self._edge(tensor)
        currents = [self._begin_state(state) for state in source.states]
        for node in source.nodes:
            if node in self._calibration.groups.carriers:
                self._carry(node)
            else:
                self._compute(node)
        outputs = tuple(map(self._output, source.outputs))
        states = tuple(map(self._end_state, source.states, currents))
        graph = replace(source, nodes=tuple(self._nodes), outputs=outputs, states=states).pruned()
        levels = {self._homes[tensor]: each for tensor, each in self._calibration.levels.items()}
        node_bits = self._precision.node_bits
        return Draft(graph, self._widths, self._origins, self._homes, levels, node_bits)

    def _compute(self, node: Node) -> None:
        bits = self._precision.node_bits[node]
        if isinstance(node.op, Convert):
            self._keep_conversion(node)
        elif bits == FLOAT:
            inputs = tuple(self._form(tensor, FLOAT) for tensor in node.inputs)
            self._add(node, Node(node.op, inputs, node.outputs, node.name))
        elif is_layer(node):
            image = self._form(node.inputs[0], bits)
            output = self._precision.output_of(node, node.output, bits)
            layer = quantize_layer(node, image, output, self._widths.weight_bits.get(node, 8))
            self._origins[layer] = node
            self._add(node, layer)
        else:
            inputs = tuple(self._operand(node, tensor, bits) for tensor in node.inputs)
            outputs = tuple(self._precision.output_of(node, each, bits) for each in node.outputs)
            integer = Node(node.op, inputs, outputs, node.name)
            if bits == 16 and is_gated(node, inputs[0].grid.scale):
                *steps, integer = expand_gate(integer)
                self._nodes += steps
            self._add(node, integer)

    def _operand(self, node: Node, tensor: Tensor, bits: int) -> Tensor:
        if takes_any_width(node):
            bits = 8 if self._homes.get(tensor, tensor).dtype == DTYPES[8] else 16
        return self._form(tensor, bits)

    def _keep_conversion(self, node: Node) -> None:
        """In a model that is partly quantized already, go from grid to grid."""
        source = self._homes.get(node.inputs[0], node.inputs[0])
        if not on_plain_grids(source, node.output):
            source = self._form(node.inputs[0], FLOAT)
        self._add(node, Node(node.op, (source,), node.outputs, node.name))
        if is_real(node.output) and on_plain_grids(source, widest=1):
            self._homes[node.output] = source

    def _carry(self, node: Node) -> None:
        bits = self._precision.group_bits(self._calibration.groups[node.output])
        parts = carried(node)
        if bits == FLOAT:
            grid = None
        elif len(parts) == 1 and not parts[0].is_constant:
            grid = self._form(parts[0], bits).grid
        else:
            grid = self._calibration.ranges.grid(node.output, bits)
        inputs = tuple(
            self._form(each, bits, grid) if each in parts else self._form(each, FLOAT)
            for each in node.inputs
        )
        output = on_grid(node.output, bits, grid) if grid else node.output
        self._add(node, Node(node.op, inputs, (output, *node.outputs[1:]), node.name))

    def _add(self, original: Node, node: Node) -> None:
        self._nodes.append(node)
        self._homes.update(zip(original.outputs, node.outputs, strict=True))

    def _form(self, tensor: Tensor, bits: int, grid: Quantization | None = None) -> Tensor:
        """A float tensor's values in `bits`, on `grid` if that matters. Others stay as they are."""
        if not is_real(tensor) or (tensor.is_constant and bits == FLOAT):
            return tensor
        if tensor.is_constant:
            return on_grid(tensor, bits, grid or self._calibration.ranges.grid(tensor, bits))
        home = self._homes[tensor]
        if home.dtype == DTYPES.get(bits, tensor.dtype) and grid in (None, home.quantization):
            return home
        if bits != FLOAT:
            grid = grid or self._calibration.ranges.grid(tensor, bits)
        if (tensor, bits, grid) not in self._forms:
            form = on_grid(tensor, bits, grid) if grid else replace(tensor)
            self._forms[tensor, bits, grid] = self._convert(home, form)
        return self._forms[tensor, bits, grid]

    def _convert(self, source: Tensor, target: Tensor) -> Tensor:
        self._nodes.append(Node(Convert(), (source,), (target,), f"{target.name}/{target.dtype}"))
        return target

    def _edge(self, tensor: Tensor) -> Tensor:
        if not self._calibration.ranges.whole(tensor).is_finite:
            raise GraphError(
                f"{tensor.name!r} holds NaN or infinity, so --io cannot give it a grid"
            )
        return self._form(tensor, 8)

    def _output(self, tensor: Tensor) -> Tensor:
        if self._calibration.narrow_edges and is_real(tensor) and not tensor.is_constant:
            return self._convert(self._edge(tensor), replace(tensor))
        return self._form(tensor, FLOAT)

    def _begin_state(self, state: State) -> Tensor:
        current = state.current
        if is_real(current):
            bits = self._precision.group_bits(self._calibration.groups[current])
            stored = current if bits == FLOAT else self._precision.encoded(current, bits)
            self._homes[current] = stored
        return self._homes.get(current, current)

    def _end_state(self, state: State, current: Tensor) -> State:
        if current is state.current:
            return State(current, self._form(state.following, FLOAT), state.initial)
        following = self._form(state.following, 8 * current.dtype.itemsize, current.grid)
        initial = current.grid.quantize(np.asarray(state.initial), current.dtype)
        return State(current, following, initial)
