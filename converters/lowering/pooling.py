"""Pooling. A window over the whole image sums rows as they arrive."""

from __future__ import annotations

import numpy as np

from ...graph import GraphError, Node, Tensor
from ...graph.ops.clamp import NO_CLAMP, Clamp
from ...graph.ops.pooling import AveragePool, GlobalMean, MaxPool, Pool
from ...graph.ops.window import Window
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations import spatial
from ...runtime.schema.record import Operation
from .call import Call, Operand, by_rows, lowers
from .spatial import geometry, windowed


@lowers(MaxPool)
def lower_max_pool(op: MaxPool, node: Node, target: Target) -> list[Call]:
    return [_pool_call(op, node, target)]


@lowers(AveragePool)
def lower_average_pool(op: AveragePool, node: Node, target: Target) -> list[Call]:
    if not _covers_image(op.window, node):
        return [_pool_call(op, node, target)]
    if node.output.dtype == np.float32:
        return [_mean_call(node, spatial.MeanF32(op.clamp.low, op.clamp.high))]
    low, high = _integer_bounds(op.clamp, node)
    return [
        _integer_mean_call(node, spatial.IntegerMean(divisor=op.window.taps, low=low, high=high))
    ]


@lowers(GlobalMean)
def lower_global_mean(op: GlobalMean, node: Node, target: Target) -> list[Call]:
    if node.output.dtype == np.float32:
        return [_mean_call(node, spatial.MeanF32(NO_CLAMP.low, NO_CLAMP.high))]
    image = node.inputs[0]
    rescale = op.rescale(node)
    mean = spatial.IntegerMean(
        -image.grid.zero_point * image.shape[1] * image.shape[2],
        0,
        spatial.Scale(int(rescale.multiplier), int(rescale.shift)),
        node.output.grid.zero_point,
        *_integer_bounds(NO_CLAMP, node),
    )
    return [_integer_mean_call(node, mean)]


def _covers_image(window: Window, node: Node) -> bool:
    slides = (window.rows, window.columns)
    return all(
        slide.size == length and slide.before == slide.after == 0
        for slide, length in zip(slides, node.inputs[0].shape[1:3], strict=True)
    )


def _integer_bounds(clamp: Clamp, node: Node) -> tuple[int, int]:
    output = node.output
    if output.dtype not in (np.int8, np.int16) or output.dtype != node.inputs[0].dtype:
        raise GraphError(f"no kernel pools {node.inputs[0].dtype} into {output.dtype}")
    limits = np.iinfo(output.dtype)
    low, high = clamp.apply(np.array([limits.min, limits.max]), output)
    return int(low), int(high)


def _pool_operation(op: Pool, node: Node) -> Operation:
    window = geometry(op.window, node.inputs[0])
    greatest = isinstance(op, MaxPool)
    if node.output.dtype == np.float32:
        bounded = spatial.FloatFilter(window, op.clamp.low, op.clamp.high)
        return (spatial.MaxPoolF32 if greatest else spatial.AveragePoolF32)(bounded)
    pool = spatial.IntegerPool(window, *_integer_bounds(op.clamp, node))
    if node.output.dtype == np.int8:
        return (spatial.MaxPoolI8 if greatest else spatial.AveragePoolI8)(pool)
    return (spatial.MaxPoolI16 if greatest else spatial.AveragePoolI16)(pool)


def _pool_call(op: Pool, node: Node, target: Target) -> Call:
    _, rows, columns, channels = node.output.shape
    return Call(
        node.name,
        _pool_operation(op, node),
        (windowed(op.window, node.inputs[0]),),
        (by_rows(node.output),),
        rows,
        columns,
        channels,
        Split.ROWS | Split.COLUMNS | Split.CHANNELS,
        cycles=node.output.nbytes * (op.window.taps + 1) * target.byte_cycles,
    )


def _integer_mean_call(node: Node, mean: spatial.IntegerMean) -> Call:
    kind = spatial.MeanI8 if node.output.dtype == np.int8 else spatial.MeanI16
    sums = Tensor(f"{node.name} sums", node.output.shape, np.dtype(np.int32))
    return _mean_call(node, kind(mean), sums)


def _mean_call(node: Node, operation: Operation, *sums: Tensor) -> Call:
    batch, rows, columns, channels = node.inputs[0].shape
    if batch != 1:
        raise GraphError("a spatial operator needs a batch of 1")
    outputs = tuple(map(Operand, (node.output, *sums)))
    inputs = (by_rows(node.inputs[0]),)
    return Call(node.name, operation, inputs, outputs, rows, columns, channels, Split.CHANNELS)
