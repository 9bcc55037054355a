"""A quantized transformer's sums, norms and activations. In float, each is plain operators."""

from __future__ import annotations

import numpy as np

from ...graph import Builder, Node, Tensor
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.channelwise import Affine, ChannelNorm, ChannelSum, ChannelUnary, Gains
from ...graph.ops.normalization import Norm, NormKind
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations import encoder
from ...runtime.schema.record import Operation
from .call import Call, Weights, by_rows
from .primitive import element_cycles, lower_parts, lowers_primitive, table

_MUL = Binary(BinaryFunction.MUL)


@lowers_primitive(ChannelSum)
def lower_channel_sum(op: ChannelSum, node: Node, target: Target) -> list[Call]:
    if node.output.quantization is None:
        builder = Builder()
        terms = [_times(builder, *pair) for pair in zip(node.inputs, op.gains, strict=True)]
        builder.write(Binary(BinaryFunction.ADD), *terms, output=node.output)
        return lower_parts(builder, node, target)
    affine = op.affine(node)
    assert affine
    operation = encoder.ChannelSum(tuple(x.dtype.itemsize for x in node.inputs), affine.shift)
    return [_call(node, operation, _packed(affine), element_cycles(node, target, 2.5))]


@lowers_primitive(ChannelNorm)
def lower_channel_norm(op: ChannelNorm, node: Node, target: Target) -> list[Call]:
    source, output = node.inputs[0], node.output
    if output.quantization is None:
        builder, norm = Builder(), Norm(op.kind, len(source.shape) - 1, op.epsilon)
        builder.write(norm, source, _vector(op.gains), _vector(op.biases), output=output)
        return lower_parts(builder, node, target)
    affine = op.affine(node)
    assert affine
    operation = encoder.ChannelNorm(
        divmod(op.least_squares(node), 2**32)[::-1],
        source.grid.zero_point,
        op.kind is NormKind.LAYER,
        (source.dtype.itemsize, output.dtype.itemsize),
        affine.shift,
    )
    return [_call(node, operation, _packed(affine), element_cycles(node, target, 4))]


@lowers_primitive(ChannelUnary)
def lower_channel_unary(op: ChannelUnary, node: Node, target: Target) -> list[Call]:
    if node.output.quantization is None:
        builder = Builder()
        result = builder.add(op.unary, _times(builder, node.inputs[0], op.before))
        builder.write(_MUL, result, _vector(op.after), output=node.output)
        return lower_parts(builder, node, target)
    tables = op.tables(node)
    weights = table(tables.entries, tables.choices.astype(np.uint8))
    operation = encoder.ChannelLookup(len(tables.entries))
    return [_call(node, operation, weights, element_cycles(node, target, 4))]


def _call(node: Node, operation: Operation, weights: Weights, cycles: float) -> Call:
    output, channels = by_rows(node.output), node.output.shape[-1]
    return Call(
        node.name,
        operation,
        tuple(map(by_rows, node.inputs)),
        (output,),
        output.rows,
        node.output.size // output.rows // channels,
        channels,
        Split.ROWS,
        weights,
        in_place=True,
        cycles=cycles,
    )


def _packed(affine: Affine) -> Weights:
    return table(affine.multipliers.astype(np.int32), affine.offsets.astype(np.int32))


def _vector(gains: Gains) -> Tensor:
    return Tensor.constant("gains", np.array(gains, np.float32))


def _times(builder: Builder, tensor: Tensor, gains: Gains) -> Tensor:
    return tensor if set(gains) == {1} else builder.add(_MUL, tensor, _vector(gains))
