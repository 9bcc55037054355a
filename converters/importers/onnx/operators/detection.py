"""Non-maximum suppression, padded to a fixed number of rows."""

from __future__ import annotations

import numpy as np

from .....graph import GraphError, Tensor
from .....graph.ops.binary import BinaryFunction
from .....graph.ops.reduction import TopK
from .....graph.ops.suppression import SuppressOverlaps
from ..emitter import Emitter
from ..source_node import SourceNode
from .indexing import gather_along
from .table import operator

# Exporters write "no limit" as the largest integer, and memory has to be planned for every row.
_MOST_DETECTIONS = 300
_UNUSED = -1


@operator(
    "NonMaxSuppression",
    limits=f"constant limits; at most {_MOST_DETECTIONS} rows an image, padded with rows of -1",
)
def suppress(node: SourceNode, emit: Emitter) -> Tensor:
    boxes, scores = _corners(node, emit), node.input(1)
    if len(scores.shape) != 3 or boxes.shape != (scores.shape[0], scores.shape[2], 4):
        raise GraphError(f"boxes of shape {boxes.shape} do not suit scores of {scores.shape}")
    images, classes, candidates = scores.shape
    per_class = min(int(_limit(node, 2, "limit", 0)), candidates)
    if min(images, classes, per_class) < 1:
        return emit.constant(np.zeros((0, 3)), np.int64)
    count = min(per_class * classes, _MOST_DETECTIONS)
    # Here a score must exceed its threshold.
    lowest = np.nextafter(np.float32(_limit(node, 4, "threshold", -np.inf)), np.float32(np.inf))
    op = SuppressOverlaps(count, per_class, float(lowest), _limit(node, 3, "threshold", 0))

    by_box = emit.move_axis(scores, 1, 2)
    tables = []
    for image in range(images):
        results = emit.add_all(op, emit.take(boxes, 0, image), emit.take(by_box, 0, image))
        chosen, labels, _, found = results
        table = emit.stack([emit.filled((count,), image, labels.dtype), labels, chosen], 1)
        slots = np.arange(count).reshape(count, 1)
        tables.append(
            emit.select(emit.binary(BinaryFunction.GREATER, found, slots), table, _UNUSED)
        )

    capped = ", the best-scoring" if count < per_class * classes else ""
    emit.note(
        f"NonMaxSuppression {node.label!r} always gives {count} rows an image{capped}. Rows after "
        "the last detection are -1, and what is gathered with them repeats the last candidate."
    )
    return emit.cast(_in_order(emit, emit.concat(tables, 0), images, classes), np.int64)


def _limit(node: SourceNode, index: int, role: str, default: float) -> float:
    stated = node.optional_constant(index, role)
    return default if stated is None or stated.size == 0 else float(stated.item())


def _corners(node: SourceNode, emit: Emitter) -> Tensor:
    if not node.flag("center_point_box"):
        return node.data
    centre, size = (emit.slice_along(node.data, 2, kept) for kept in (range(2), range(2, 4)))
    half = emit.times(size, 0.5)
    return emit.concat([emit.minus(centre, half), emit.plus(centre, half)], 2)


def _in_order(emit: Emitter, table: Tensor, images: int, classes: int) -> Tensor:
    """From each image's rows by score, to all rows by image, class and score, unused ones last."""
    if images == classes == 1:
        return table
    key = emit.plus(emit.times(emit.take(table, 1, 0), classes), emit.take(table, 1, 1))
    key = emit.select(emit.binary(BinaryFunction.GREATER, 0, key), images * classes, key)
    _, order = emit.add_all(TopK(key.size, 0, largest=False), key)
    return gather_along(emit, table, 0, order)
