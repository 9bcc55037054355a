"""Move conversions past the nodes that only pick or rearrange values.

Those nodes then work on a quarter of the bytes, and each remaining float node of a QDQ model
stands directly between its conversions, where `lower_qdq` finds it. No result changes.
"""

from __future__ import annotations

from dataclasses import replace

from ...graph import Graph, Node, Tensor
from ...graph.ops.clamp import NO_CLAMP
from ...graph.ops.conversion import Convert, Rounding
from ...graph.ops.indexing import Gather, GatherElements, GatherND
from ...graph.ops.movement import Broadcast, Concat, Pad, Slice, Transpose
from ...graph.ops.pooling import MaxPool
from ...graph.ops.primitive import FLOAT32, INT8, Movement
from ...graph.ops.reduction import ArgReduce
from ...graph.ops.reshape import Reshape
from ...graph.ops.resize import Interpolation, Resize
from ...graph.ops.unary import Clip
from .grids import is_qdq_quantize, stored_form
from .rewrite import Patch, has_channel_grid, same_encoding, sweep


def delay_dequantize(graph: Graph) -> Graph:
    return sweep(graph, _delay)


def _delay(node: Node, patch: Patch) -> None:
    if not (_picks_values(node) or isinstance(node.op, ArgReduce)):
        return
    carried = _carried(node)
    stored = [form for tensor in carried if (form := stored_form(tensor, patch))]
    if len(stored) < len(carried) or stored[0].dtype != INT8 or has_channel_grid(stored[0]):
        return
    if not all(same_encoding(tensor, stored[0]) for tensor in stored):
        return
    if isinstance(node.op, ArgReduce):
        patch.rewrite(node, node.op, *stored)
        return
    picked = patch.add(node.op, *stored, *node.inputs[len(stored) :], name=node.name)
    patch.write(Convert(), picked, output=node.output)


def hasten_quantize(graph: Graph) -> Graph:
    """Walks backwards, so that a conversion passes a whole chain in one sweep."""
    awaited: dict[Tensor, Tensor] = {}  # float tensor -> its quantized form, not yet written
    backwards: list[Node] = []

    def quantize(real: Tensor, stored: Tensor) -> None:
        producer = graph.producer(real)
        is_private = graph.only_consumer(real) and real not in awaited
        if producer and is_private and (_picks_values(producer) or _is_float_clip(producer)):
            awaited[real] = stored
        else:
            backwards.append(Node(Convert(Rounding.HALF_EVEN), (real,), (stored,), stored.name))

    for node in reversed(graph.nodes):
        if is_qdq_quantize(node) and node.output.dtype == INT8:
            quantize(node.inputs[0], node.output)
        elif output := awaited.pop(node.output, None):
            forms = {
                real: replace(output, name=real.name, shape=real.shape) for real in _carried(node)
            }
            inputs = tuple(forms.get(tensor, tensor) for tensor in node.inputs)
            backwards.append(Node(node.op, inputs, (output,), node.name))
            for real, stored in forms.items():
                quantize(real, stored)
        else:
            backwards.append(node)
    return replace(graph, nodes=tuple(reversed(backwards)))


def _picks_values(node: Node) -> bool:
    """Whether every output element is an input element, or zero, which is on every grid."""
    if node.output.dtype != FLOAT32 or any(tensor.quantization for tensor in node.inputs):
        return False
    match node.op:
        case Reshape() | Transpose() | Slice() | Broadcast() | Concat() | Pad(value=0):
            return True
        case Gather() | GatherND() | GatherElements():
            return True
        case Resize(interpolation=interpolation):
            return interpolation is Interpolation.NEAREST
        case MaxPool(clamp=clamp):
            return clamp == NO_CLAMP
    return False


def _is_float_clip(node: Node) -> bool:
    return isinstance(node.op, Clip) and node.inputs[0].dtype == FLOAT32


def _carried(node: Node) -> tuple[Tensor, ...]:
    return tuple(node.op.carried(node)) if isinstance(node.op, Movement) else node.inputs[:1]
