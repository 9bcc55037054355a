"""The chart of what `verify` found."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..terminal import format_decibels
from .axes import Scale, Tick
from .charts import LEFT, RIGHT, TOP, Box, Chart, Key, Point

if TYPE_CHECKING:
    from ...converters.verification import Verification

_TICK_DB = 10
# Exact layers are drawn at the top, which is never above this.
_HIGHEST_DB = 100
_MARKED = 3


def layer_noise(found: Verification) -> Chart:
    """A bar for each layer's own SNR, and a line for the SNR with all errors so far."""
    layers = found.layers
    ratios = [ratio for layer in layers for ratio in (layer.own_snr_db, layer.snr_db)]
    highest = max((ratio for ratio in ratios if ratio < _HIGHEST_DB), default=_HIGHEST_DB - 1)
    low = max(int(min([0, *ratios]) // _TICK_DB), -4) * _TICK_DB
    high = max(int(highest // _TICK_DB) + 1, 1) * _TICK_DB
    x, y = Scale(0, max(len(layers), 1), LEFT, RIGHT), Scale(low, high, 260, TOP)
    marked = found.worst[:_MARKED]
    boxes, line = [], []
    for place, layer in enumerate(layers):
        tooltip = (
            f"{layer.name}: alone {format_decibels(layer.own_snr_db)}, in all "
            f"{format_decibels(layer.snr_db)}, {layer.saturation:.2%} clipped"
        )
        left, right = x(place + 0.1), x(place + 0.9)
        top = min(y(min(max(layer.own_snr_db, low), high)), y.start - 3)
        style = "own" if layer in marked else "others"
        boxes.append(Box(left, top, right - left, y.start - top, style, tooltip))
        line.append(Point(x(place + 0.5), y(min(max(layer.snr_db, low), high))))
    labelled = list(enumerate(layers))[:: len(layers) // 16 + 1]
    return Chart(
        x,
        y,
        [
            Tick(x(place + 0.5), "input" if each.index is None else str(each.index))
            for place, each in labelled
        ],
        [Tick(y(ratio), f"{ratio} dB") for ratio in range(low, high + 1, _TICK_DB)],
        "layers, in running order",
        legend=[
            Key("others", "the layer alone"),
            Key("own", "harms the outputs most"),
            Key("plan", "with all layers before it"),
        ],
        boxes=boxes,
        line=line,
    )
