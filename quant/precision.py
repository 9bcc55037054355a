"""How many bits each node computes in, and each group is stored in. Float counts as 32."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..graph import DType, Node, Quantization, Tensor
from ..graph.ops.binary import COMPARISONS, Binary, BinaryFunction
from ..graph.ops.byte_attention import MASK_GRID, ByteAttention
from ..graph.ops.channelwise import ChannelNorm, ChannelSum
from ..graph.ops.matmul import MatMul
from ..graph.ops.normalization import Norm, Softmax
from ..graph.ops.pooling import GlobalMean
from ..graph.ops.primitive import INT8, INT16, Movement, Primitive, has_integer_kernel
from ..graph.ops.unary import Unary, UnaryFunction
from .calibration import Calibration
from .groups import Group, activations
from .layers import is_layer
from .statistics import is_real
from .tflite_forms import fixed_grid
from .wide_gates import is_gated

FLOAT = 32
DTYPES: dict[int, DType] = {8: INT8, 16: INT16}
_UNIT_GRID = Quantization.of(2.0**-15)
# A small error at their input is a large one at their output, on any grid.
_ABRUPT = COMPARISONS | {
    BinaryFunction.DIV,
    UnaryFunction.FLOOR,
    UnaryFunction.CEIL,
    UnaryFunction.ROUND,
    UnaryFunction.SIGN,
}
# Logits that spread wider than this hold an attention mask, beside which the scores would vanish.
_WIDEST_LOGITS = 1000.0
_LARGEST_WIDE_MEAN = 1 << 16


@dataclass(frozen=True)
class Widths:
    """A choice of widths. Weights and activations that it does not name have 8 bits."""

    weight_bits: Mapping[Node, int] = field(default_factory=dict)
    wide: frozenset[Node] = frozenset()


class Precision:
    def __init__(self, calibration: Calibration, widths: Widths) -> None:
        self._calibration = calibration
        self._widths = widths
        graph, groups = calibration.graph, calibration.groups
        self._masked = {groups[node.inputs[0]] for node in graph.nodes if self._is_masked(node)}
        # For computing nodes only.
        self.node_bits: dict[Node, int] = {}
        # The most bits of each activation's integer sources; absent where it has only float ones.
        self._arriving = dict.fromkeys((*graph.inputs, *(each.current for each in graph.states)), 8)
        for node in graph.nodes:
            self._visit(node)

    def group_bits(self, group: Group) -> int:
        """No more than its writers give, nor than its readers take."""
        if not self._calibration.ranges.whole(group.tensors[0]).is_finite:
            return FLOAT
        edge = 8 if self._calibration.narrow_edges else FLOAT
        written = [self._written_bits(node) for node in group.writers]
        written += [edge] * group.has_input + [FLOAT] * len(group.joiners)
        read = [self.read_bits(node, group) or self._joined_bits(node) for node in group.readers]
        return min(
            max(written, default=FLOAT), max(read + [edge] * group.has_output, default=FLOAT)
        )

    def read_bits(self, node: Node, group: Group) -> int:
        """0 for a carrier. Norms and sums take 16 bits, but widen no table of embeddings."""
        bits = self.node_bits.get(node, 0)
        if bits == FLOAT or not takes_any_width(node):
            return bits
        is_narrow = all(self._written_bits(each) == 8 for each in group.writers)
        return 8 if is_narrow and group.joiners and node not in self._widths.wide else 16

    def encoded(self, tensor: Tensor, bits: int) -> Tensor:
        """A float tensor on its grid."""
        return on_grid(tensor, bits, self._calibration.ranges.grid(tensor, bits))

    def output_of(self, node: Node, tensor: Tensor, bits: int) -> Tensor:
        """What a computing node writes. Some kernels fix the grid."""
        if not is_real(tensor):
            return tensor
        is_last = node in self._calibration.groups.tail
        match node.op:
            case Softmax(log=False) if bits == 16 or self._is_fine_softmax(node):
                return on_grid(tensor, 16, _UNIT_GRID)
            case Softmax(log=False) if is_last:
                return on_grid(tensor, 8, Quantization.of(2.0**-8, -128))
            case Unary(UnaryFunction.SIGMOID | UnaryFunction.TANH) if bits == 16:
                return on_grid(tensor, 16, _UNIT_GRID)
            case op if bits == 8 and self._calibration.tflite_grids and (grid := fixed_grid(op)):
                return on_grid(tensor, 8, grid)
            case Norm() if bits == 8:
                return on_grid(tensor, 8, Quantization.of(2.0**-7))
        return self.encoded(tensor, bits)

    def _visit(self, node: Node) -> None:
        arriving = max(
            (self._arriving.get(each, 0) for each in activations(node.inputs)), default=0
        )
        if node not in self._calibration.groups.carriers:
            bits = self.node_bits[node] = self._choose(node, arriving)
            arriving = 0 if bits == FLOAT else self._written_bits(node)
        self._arriving.update(dict.fromkeys(node.outputs, arriving))

    def _choose(self, node: Node, arriving: int) -> int:
        if takes_any_width(node):
            is_last = node in self._calibration.groups.tail and not self._calibration.narrow_edges
            is_wide = isinstance(node.op, ChannelSum) or is_last or node in self._widths.wide
            bits = 16 if is_wide else 8
            return bits if self._has_kernel(node, bits) else FLOAT
        # Between float nodes, only products repay the conversions.
        if not arriving and not (is_layer(node) or isinstance(node.op, MatMul)):
            return FLOAT
        if node in self._widths.wide:
            return 16 if self._has_kernel(node, 16) else FLOAT
        if self._decodes(node, arriving) and self._has_kernel(node, 16):
            return 16
        return 8 if self._has_kernel(node, 8) else FLOAT

    def _decodes(self, node: Node, arriving: int) -> bool:
        """Arithmetic that turns the last layers' results into pixels needs more than 8 bits."""
        if node not in self._calibration.groups.tail or not isinstance(node.op, Binary):
            return False
        return arriving == 16 or any(tensor.is_constant for tensor in node.inputs)

    def _has_kernel(self, node: Node, bits: int) -> bool:
        reals = [tensor for tensor in (*node.inputs, *node.outputs) if is_real(tensor)]
        calibration = self._calibration
        if not all(calibration.ranges.whole(tensor).is_finite for tensor in reals):
            return False
        if any(calibration.groups[tensor] in self._masked for tensor in activations(reals)):
            return False
        if is_layer(node):
            return True
        operands = node.inputs[:3] if isinstance(node.op, ByteAttention) else node.inputs
        if not all(map(is_real, operands)) or getattr(node.op, "function", None) in _ABRUPT:
            return False
        if isinstance(node.op, GlobalMean):
            return bits == 8 or node.inputs[0].size // node.output.size <= _LARGEST_WIDE_MEAN
        if not isinstance(node.op, Primitive) or isinstance(node.op, Movement):
            return False
        inputs = (*(self.encoded(each, bits) for each in operands), *node.inputs[len(operands) :])
        if bits == 16 and is_gated(node, inputs[0].grid.scale):
            return True
        outputs = tuple(self.output_of(node, tensor, bits) for tensor in node.outputs)
        return has_integer_kernel(Node(node.op, inputs, outputs, node.name))

    def _is_masked(self, node: Node) -> bool:
        if not activations(node.inputs[:1]):
            return False
        if not isinstance(node.op, Softmax):
            return node.output.quantization == MASK_GRID
        return (
            not self._calibration.ranges.whole(node.inputs[0]).low * node.op.beta > -_WIDEST_LOGITS
        )

    def _is_fine_softmax(self, node: Node) -> bool:
        """Steps of 1/256 would tie all but the first few classes."""
        is_last = node in self._calibration.groups.tail and not self._calibration.narrow_edges
        return is_last and isinstance(node.op, Softmax) and not node.op.log

    def _written_bits(self, node: Node) -> int:
        return max(self.node_bits[node], 16 if self._is_fine_softmax(node) else 8)

    def _joined_bits(self, carrier: Node) -> int:
        """What the group that a carrier leads into is read in, looking no further."""
        group = self._calibration.groups[carrier.output]
        read = [self.node_bits.get(node, 8) for node in group.readers]
        return max(
            read + [FLOAT] * (group.has_output and not self._calibration.narrow_edges), default=8
        )


def takes_any_width(node: Node) -> bool:
    """Whether a node's inputs may have 8 or 16 bits, whatever it writes."""
    return isinstance(node.op, ChannelNorm | ChannelSum)


def on_grid(tensor: Tensor, bits: int, grid: Quantization) -> Tensor:
    data = grid.quantize(tensor.value, DTYPES[bits]) if tensor.is_constant else None
    return replace(tensor, dtype=DTYPES[bits], quantization=grid, data=data)
