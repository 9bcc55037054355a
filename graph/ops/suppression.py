"""Non-maximum suppression, with outputs of a fixed size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Node, Op
from ..tensor import Array, DType, GraphError, Shape, Tensor
from .primitive import FLOAT32, INT32


@dataclass(frozen=True)
class SuppressOverlaps(Op):
    """Inputs: boxes as two corners, [boxes, 4], and their scores, [boxes, classes].

    From the best score down (of equals, the lowest class and then the lowest box), a detection is
    kept unless it overlaps a kept one of its class by more than `most_overlap` of their union.
    Outputs: each detection's box, class and score, [count], with zeros after the last; and how
    many there are, [1].
    """

    count: int
    count_per_class: int
    lowest_score: float
    most_overlap: float

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        boxes, scores = inputs
        if boxes.dtype != FLOAT32 or scores.dtype != FLOAT32:
            raise GraphError("boxes and scores must be float32")
        if len(scores.shape) != 2 or boxes.shape != (scores.shape[0], 4) or not scores.size:
            raise GraphError(f"boxes of shape {boxes.shape} do not suit scores of {scores.shape}")
        if min(self.count, self.count_per_class) < 1:
            raise GraphError("there must be room for a detection")
        return [(self.count,), (self.count,), (self.count,), (1,)]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [INT32, INT32, FLOAT32, INT32]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        boxes, scores = inputs[0], inputs[1].T
        is_open = scores >= np.float32(self.lowest_score)
        chosen, labels, best = np.zeros((3, self.count))
        found = 0
        while found < self.count and is_open.any():
            candidates = np.flatnonzero(is_open)
            label, box = divmod(int(candidates[scores[is_open].argmax()]), len(boxes))
            chosen[found], labels[found], best[found] = box, label, scores[label, box]
            found += 1
            is_open[label] &= ~(_overlaps(boxes, box) > np.float32(self.most_overlap))
            is_open[label, box] = False
            if np.count_nonzero(labels[:found] == label) == self.count_per_class:
                is_open[label] = False
        return [chosen, labels, best, np.array([found])]


def _overlaps(boxes: Array, index: int) -> Array:
    """Each box's intersection with one of them, over their union."""
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas = (high - low).prod(axis=1)
    shared = np.maximum(np.minimum(high, high[index]) - np.maximum(low, low[index]), 0).prod(axis=1)
    return np.where(shared > 0, shared / (areas + areas[index] - shared), np.float32(0))
