"""From a detector's raw boxes and scores to its detections."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from ....graph import GraphError, Tensor
from ....graph.ops.binary import BinaryFunction, Select
from ....graph.ops.conversion import Cast
from ....graph.ops.indexing import Gather
from ....graph.ops.movement import Broadcast, Concat, Pad
from ....graph.ops.primitive import FLOAT32, INT32
from ....graph.ops.reduction import Reduce, ReduceFunction, TopK
from ....graph.ops.reshape import Reshape
from ....graph.ops.suppression import SuppressOverlaps
from ....graph.ops.unary import Unary, UnaryFunction
from .call import Call, UnsupportedError
from .rules import rule

_DETECTIONS_PER_CLASS = 100


@rule("TFLite_Detection_PostProcess", note="fast and regular suppression; unused slots are zero")
def _detection_post_process(call: Call) -> Sequence[Tensor]:
    settings = _settings(call.operator.custom_options)
    count, classes = settings["max_detections"], settings["num_classes"]
    per_box = settings["max_classes_per_detection"]
    boxes = _decode_boxes(call, settings)
    scores = call.reshape(call[1], boxes.shape[0], -1)
    scores = call.slice(scores, 1, range(scores.shape[1] - classes, scores.shape[1]))
    is_regular = bool(settings.get("use_regular_nms"))
    op = SuppressOverlaps(
        count,
        settings.get("detections_per_class", _DETECTIONS_PER_CLASS) if is_regular else count,
        settings["nms_score_threshold"],
        settings["nms_iou_threshold"],
    )
    if is_regular:
        chosen, labels, best, found = call.add_all(op, boxes, call.real(scores))
        labels, best = (call.reshape(each, count, 1) for each in (labels, best))
    else:
        # Each box competes once, with its best class. Scores stay quantized until few are left.
        peaks = call.add(Reduce(ReduceFunction.MAX, (1,), keep_dims=True), scores)
        chosen, _, _, found = call.add_all(op, boxes, call.real(peaks))
        top = TopK(min(per_box, classes), 1, dtype=INT32)
        best, labels = call.add_all(top, call.add(Gather(), scores, chosen))
    corners = call.reshape(call.add(Gather(), boxes, chosen), count, 1, 4)
    call.reserve(count)
    is_used = call.binary(BinaryFunction.GREATER, found, np.arange(count).reshape(count, 1, 1))

    def slots(index: int, values: Tensor, *tail: int) -> Tensor:
        kept = call.add(
            Select(), is_used, call.reshape(values, count, -1, *tail or [1]), call.literal(0)
        )
        spare = per_box - kept.shape[1]
        margins = (
            ((0, count * spare), (0, 0), (0, 0)) if is_regular else ((0, 0), (0, spare), (0, 0))
        )
        padded = call.add(Pad(margins), kept) if spare else kept
        return call.result(Reshape((1, count * per_box, *tail)), padded, index=index)

    return [
        slots(0, call.add(Broadcast((count, labels.shape[1], 4)), corners), 4),
        slots(1, call.add(Cast(FLOAT32), labels)),
        slots(2, call.real(best)),
        call.result(Cast(FLOAT32), found, index=3),
    ]


def _settings(raw: bytes) -> Mapping[str, Any]:
    """Entries are read one by one, as numbers: a damaged map could nest without end."""
    try:
        entries = flexbuffers.GetRoot(raw).AsMap
        keys = [key.AsKey for key in entries.Keys] if len(entries) < len(raw) else []
        values = {key: entries[key] for key in keys}
        return {
            key: value.Value for key, value in values.items() if value.IsNumeric or value.IsBool
        }
    except (struct.error, ValueError, IndexError, KeyError, TypeError):
        raise GraphError("its options cannot be read") from None


def _decode_boxes(call: Call, settings: Mapping[str, Any]) -> Tensor:
    """From offsets against anchors, both (y, x, height, width), to two corners."""
    anchors = call.real(call[2])
    offsets = call.slice(call.reshape(call[0], anchors.shape[0], -1), 1, range(4))
    divisors = [settings[f"{name}_scale"] for name in "yxhw"]
    offsets = call.binary(BinaryFunction.DIV, call.real(offsets), divisors)
    shift, growth = (call.slice(offsets, 1, kept) for kept in (range(2), range(2, 4)))
    centre, size = (call.slice(anchors, 1, kept) for kept in (range(2), range(2, 4)))
    centre = call.binary(BinaryFunction.ADD, call.binary(BinaryFunction.MUL, shift, size), centre)
    half = call.binary(BinaryFunction.MUL, size, 0.5)
    half = call.binary(BinaryFunction.MUL, call.add(Unary(UnaryFunction.EXP), growth), half)
    corners = (call.binary(side, centre, half) for side in (BinaryFunction.SUB, BinaryFunction.ADD))
    return call.add(Concat(1), *corners)


@rule(
    "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", note="constant limits; no soft suppression"
)
def _non_max_suppression(call: Call) -> Sequence[Tensor]:
    count = call.integer(2, "a limit")
    overlap, score, *softness = (
        np.float32(call.constant(index, "a threshold").value.item())
        for index in range(3, len(call.operands))
    )
    if any(softness):
        raise UnsupportedError("with soft suppression")
    # Here a score must exceed its threshold, and an overlap need only reach its own.
    lowest, most = np.nextafter(score, np.float32(np.inf)), np.nextafter(overlap, np.float32(-1))
    op = SuppressOverlaps(count, count, float(lowest), float(most))
    chosen, _, scores, found = call.add_all(op, call[0], call.reshape(call[1], -1, 1))
    return [chosen, *([scores] if softness else []), call.reshape(found)]
