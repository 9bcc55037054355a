"""Let each tensor lie in memory in the order of axes that needs the least transposing.

A `Transpose` only changes our record of how a tensor is held. Operators that work in any order
take the order of their inputs, and bytes move only where an operator or an output insists. The
pair of transposes around each NHWC operator of an NCHW model thus cancels.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

from ...graph import Graph, Node, Shape, Tensor
from ...graph.ops.movement import Transpose
from ...graph.ops.reshape import Reshape
from ...runtime.errors import ConversionError
from .axis_order import (
    CHANNELS_LAST,
    Order,
    inverse,
    natural,
    permuted,
    same_bytes,
    through_reshape,
)
from .grids import stored_form
from .reordering import ordered_inputs, reordered
from .rewrite import Patch, has_channel_grid, keeps_encoding

# The orders in which later nodes would like each tensor.
Wishes = dict[Tensor, list[Order]]

_MOST_WISHES = 4
# As a share of the node's output: it makes one transpose win over several that move a bit less.
_TRANSPOSE_OVERHEAD = 0.125


def place_transposes(graph: Graph, io_layout: str | None = None) -> Graph:
    if io_layout not in (None, "nhwc"):
        raise ConversionError(f"{io_layout!r} is not an I/O layout. Use 'nhwc', or leave it out.")
    return _Placer(graph, channels_last=io_layout == "nhwc").place()


@dataclass(frozen=True)
class _Held:
    """A tensor of the source graph, whose transpose by `order` is `stored` in the new one."""

    stored: Tensor
    order: Order

    @property
    def shape(self) -> Shape:
        return permuted(self.stored.shape, inverse(self.order))

    def permutation_to(self, order: Order) -> Order:
        return permuted(inverse(self.order), order)


class _Placer:
    def __init__(self, graph: Graph, channels_last: bool) -> None:
        self._graph = graph
        self._channels_last = channels_last
        self._wishes = _collect_wishes(graph, channels_last)
        self._patch = Patch(graph)
        self._held: dict[Tensor, _Held] = {}
        self._copies: dict[tuple[Tensor, Order], Tensor] = {}
        self._turned: list[Tensor] = []

    def place(self) -> Graph:
        graph = self._graph
        inputs = tuple(map(self._input, graph.inputs))
        for node in graph.nodes:
            self._visit(node)
        written = {tensor: self._output(tensor) for tensor in dict.fromkeys(graph.outputs)}
        for tensor in dict.fromkeys(state.following for state in graph.states):
            if written.get(tensor) is not tensor:
                self._restore(tensor)
        notes = [f"{tensor.name!r} is NHWC: {list(tensor.shape)}." for tensor in self._turned]
        outputs = tuple(written[tensor] for tensor in graph.outputs)
        graph = replace(graph, nodes=tuple(self._patch.nodes), inputs=inputs, outputs=outputs)
        return replace(graph, notes=(*graph.notes, *notes)).pruned()

    def _input(self, tensor: Tensor) -> Tensor:
        if not self._channels_last or CHANNELS_LAST not in self._wishes[tensor]:
            return tensor
        turned = self._turn(tensor)
        self._held[tensor] = _Held(turned, CHANNELS_LAST)
        return turned

    def _output(self, tensor: Tensor) -> Tensor:
        held = self._find(tensor)
        if not self._channels_last or held.order != CHANNELS_LAST:
            return self._restore(tensor)
        turned = self._turn(tensor)
        self._patch.forward(held.stored, turned)
        return turned

    def _turn(self, tensor: Tensor) -> Tensor:
        self._turned.append(_in_order(tensor, CHANNELS_LAST))
        return self._turned[-1]

    def _restore(self, tensor: Tensor) -> Tensor:
        stored = self._fetch(self._find(tensor), natural(len(tensor.shape)))
        if stored is not tensor:
            self._patch.forward(stored, tensor)
        return tensor

    def _visit(self, node: Node) -> None:
        if _is_rigid(node):
            self._run(node, None)
        elif isinstance(node.op, Transpose):
            held = self._find(node.inputs[0])
            order = permuted(inverse(node.op.permutation), held.order)
            self._held[node.output] = _Held(held.stored, order)
        elif isinstance(node.op, Reshape):
            wishes = self._wishes[node.output]
            held = self._find(node.inputs[0])
            self._held[node.output] = self._reshaped(held, node.output, wishes)
        else:
            self._run(node, self._cheapest_order(node))

    def _run(self, node: Node, order: Order | None) -> None:
        """Add `node` working in `order`, or as it is."""
        op = reordered(node, order) if order and order != natural(len(order)) else None
        if order is None or op is None:
            inputs = tuple(map(self._as_declared, node.inputs))
            self._patch.nodes.append(Node(node.op, inputs, node.outputs, node.name))
            return
        ordered = [self._fetch(self._widened(each, order), order) for each in ordered_inputs(node)]
        inputs = (*ordered, *map(self._as_declared, node.inputs[len(ordered) :]))
        outputs = tuple(_in_order(tensor, order) for tensor in node.outputs)
        self._patch.nodes.append(Node(op, inputs, outputs, node.name))
        for tensor, stored in zip(node.outputs, outputs, strict=True):
            self._held[tensor] = _Held(stored, order)

    def _cheapest_order(self, node: Node) -> Order:
        plain = natural(len(node.output.shape))
        varying = [tensor for tensor in ordered_inputs(node) if not self._is_constant(tensor)]
        if not varying:
            return plain
        inputs = [self._find(tensor) for tensor in varying]
        wishes = self._wishes[node.output]
        offered = [_widened_order(held, len(plain)) for held in inputs]

        def cost(order: Order) -> tuple[float, int, int]:
            moved = [self._elements_to_move(held, order) for held in inputs]
            unmet = sum(not same_bytes(node.output.shape, order, wish) for wish in wishes)
            reshapes = sum(order != other for other in (*offered, *wishes))
            transposes = sum(map(bool, moved)) + unmet
            total = sum(moved) + node.output.size * (unmet + transposes * _TRANSPOSE_OVERHEAD)
            return total, sum(moved), reshapes

        candidates = dict.fromkeys((*offered, *wishes, plain))
        return min((order for order in candidates if reordered(node, order)), key=cost)

    def _elements_to_move(self, held: _Held, order: Order) -> int:
        added = len(order) - len(held.order)
        own = tuple(axis - added for axis in order if axis >= added)
        is_there = (held.stored, held.permutation_to(own)) in self._copies
        return 0 if is_there or same_bytes(held.shape, held.order, own) else held.stored.size

    def _is_constant(self, tensor: Tensor) -> bool:
        stored = self._find(tensor).stored
        return (stored_form(stored, self._patch) or stored).is_constant

    def _find(self, tensor: Tensor) -> _Held:
        return self._held.get(tensor) or _Held(tensor, natural(len(tensor.shape)))

    def _as_declared(self, tensor: Tensor) -> Tensor:
        return self._fetch(self._find(tensor), natural(len(tensor.shape)))

    def _fetch(self, held: _Held, order: Order) -> Tensor:
        """The tensor stored in `order`, which is made at most once."""
        permutation = held.permutation_to(order)
        if permutation == natural(len(order)):
            return held.stored
        key = (held.stored, permutation)
        if key not in self._copies:
            name = f"{held.stored.name}/transposed"
            self._copies[key] = self._patch.add(Transpose(permutation), held.stored, name=name)
        return self._copies[key]

    def _widened(self, tensor: Tensor, order: Order) -> _Held:
        """With the leading axes of length 1 that broadcasting would give it."""
        held = self._find(tensor)
        added = len(order) - len(tensor.shape)
        if not added:
            return held
        stored = self._patch.reshape(held.stored, (1,) * added + held.stored.shape)
        return _Held(stored, _widened_order(held, len(order)))

    def _reshaped(self, held: _Held, output: Tensor, wishes: list[Order]) -> _Held:
        source = held.stored
        order = through_reshape(held.order, held.shape, output.shape)
        if order is None:
            # Bytes have to move, so move them to where they are wanted next.
            for order in (*wishes, natural(len(output.shape))):
                if (needed := through_reshape(order, output.shape, held.shape)) is not None:
                    source = self._fetch(held, needed)
                    break
        assert order is not None
        stored = _in_order(output, order)
        self._patch.forward(source, stored)
        return _Held(stored, order)


def _collect_wishes(graph: Graph, channels_last: bool) -> Wishes:
    wishes: Wishes = defaultdict(list)

    def wish(tensor: Tensor, order: Order | None) -> None:
        known = wishes[tensor]
        if order is not None and order not in known and len(known) < _MOST_WISHES:
            known.append(order)

    for tensor in (*graph.outputs, *(state.following for state in graph.states)):
        if not (channels_last and len(tensor.shape) == len(CHANNELS_LAST)):
            wish(tensor, natural(len(tensor.shape)))
    for node in reversed(graph.nodes):
        later = wishes[node.output]
        if _is_rigid(node):
            for tensor in node.inputs:
                wish(tensor, natural(len(tensor.shape)))
            continue
        for tensor in ordered_inputs(node):
            for order in later:
                wish(tensor, _wish_before(node, tensor, order))
    return wishes


def _wish_before(node: Node, tensor: Tensor, order: Order) -> Order | None:
    """The order of an input that gives the output in `order` for free."""
    if isinstance(node.op, Transpose):
        return permuted(node.op.permutation, order)
    if isinstance(node.op, Reshape):
        return through_reshape(order, node.output.shape, tensor.shape)
    if len(tensor.shape) != len(order):
        return None
    # A transpose back costs less after a junction or a reduction than on the way to it.
    is_junction = sum(not each.is_constant for each in node.inputs) > 1
    can_wait = is_junction or node.output.size < tensor.size
    return None if can_wait and order == natural(len(order)) else order


def _is_rigid(node: Node) -> bool:
    if any(map(has_channel_grid, (*node.inputs, *node.outputs))):
        return True
    if isinstance(node.op, Transpose):
        return not keeps_encoding(node)
    if isinstance(node.op, Reshape):
        return False
    return reordered(node, natural(len(node.output.shape))) is None


def _widened_order(held: _Held, rank: int) -> Order:
    added = rank - len(held.order)
    return (*range(added), *(axis + added for axis in held.order))


def _in_order(tensor: Tensor, order: Order) -> Tensor:
    return replace(tensor, shape=permuted(tensor.shape, order))
