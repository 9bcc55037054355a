"""The geometry of the report's charts. `chart.html` draws it as SVG."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...runtime.description import BufferInfo, CurvePoint, Description
from ..summary import estimated_seconds, peak_stage
from ..terminal import format_bytes, format_count, format_seconds, format_shape
from .axes import Scale, Tick, byte_ticks, index_ticks, time_ticks

_WIDTH, LEFT, RIGHT, TOP, _FOOT = 1100, 76, 1084, 26, 44
_CHARACTER_WIDTH = 6.5
_LINE_HEIGHT = 14
_THINNEST = 0.8
_SERIES = 5
_BUFFER_KINDS = {
    "input": "input",
    "output": "output",
    "activation": "whole tensor",
    "ring": "ring of rows",
    "scratch": "scratch",
    "weights": "streamed weights",
    "state": "state",
    "instance": "instance",
}


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    style: str
    tooltip: str = ""
    label: str = ""

    @property
    def label_is_turned(self) -> bool:
        return not _fits(self.label, self.width)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    style: str = ""
    tooltip: str = ""
    label: str = ""


@dataclass(frozen=True)
class Key:
    style: str
    label: str


@dataclass(frozen=True)
class Chart:
    x: Scale
    y: Scale
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    x_title: str
    legend: Sequence[Key] = ()
    bands: Sequence[Box] = ()
    boxes: Sequence[Box] = ()
    line: Sequence[Point] = ()
    dots: Sequence[Point] = ()
    ceiling: Tick | None = None
    width: int = _WIDTH

    @property
    def height(self) -> float:
        return self.y.start + _FOOT


def format_cycles(description: Description, cycles: int) -> str:
    return format_seconds(estimated_seconds(description, cycles)).replace("us", "µs")


def memory_map(description: Description, region: str) -> Chart:
    """Each buffer, as wide as its life and as tall as its size."""
    is_arena = region == "arena"
    size = description.ram_bytes if is_arena else description.fast_ram_bytes
    x = _layer_scale(description)
    y = Scale(0, size * 1.06, 400 if is_arena else 220, TOP)
    buffers = [buffer for buffer in description.buffers if buffer.region == region]
    kinds = {buffer.kind for buffer in buffers}
    return Chart(
        x,
        y,
        index_ticks(x),
        byte_ticks(y),
        "layers, in running order",
        legend=[Key(kind, label) for kind, label in _BUFFER_KINDS.items() if kind in kinds],
        bands=_stage_bands(description, x, y, peak_stage(description) if is_arena else None),
        boxes=[_buffer_box(buffer, x, y) for buffer in buffers],
        ceiling=Tick(y(size), f"{size:,} bytes"),
    )


def layer_costs(description: Description) -> Chart:
    """Each layer's estimated time, coloured by operation for the costliest operations."""
    by_kind: Counter[str] = Counter()
    planned = {
        index: operator
        for index, operator in enumerate(description.operators)
        if operator.fallback_of is None
    }
    for operator in planned.values():
        by_kind[operator.kind] += operator.estimated_cycles
    styles = {kind: f"series{rank}" for rank, (kind, _) in enumerate(by_kind.most_common(_SERIES))}
    total = description.estimated_cycles or 1
    legend = [Key(style, f"{kind} {by_kind[kind] / total:.0%}") for kind, style in styles.items()]
    if len(by_kind) > _SERIES:
        legend.append(Key("others", "others"))

    longest = max((operator.estimated_cycles for operator in planned.values()), default=0)
    x = _layer_scale(description)
    y = Scale(0, estimated_seconds(description, longest or 1) * 1.06, 200, TOP)
    boxes = []
    for index, operator in planned.items():
        top = y(estimated_seconds(description, operator.estimated_cycles))
        tooltip = (
            f"layer {index}, {operator.name}: {operator.kind} to {format_shape(operator.shape)}, "
            f"{format_count(operator.macs_executed)} MACs, "
            f"{format_cycles(description, operator.estimated_cycles)}"
        )
        left, right = x(index + 0.1), x(index + 0.9)
        style = styles.get(operator.kind, "others")
        boxes.append(Box(left, top, right - left, y.start - top, style, tooltip))
    bands = _stage_bands(description, x, y, None)
    title = "layers, in running order"
    return Chart(x, y, index_ticks(x), time_ticks(y), title, legend, bands, boxes)


def trade_off_curve(description: Description) -> Chart:
    """A staircase, since a budget between two plans gets the smaller one."""
    own = CurvePoint(description.ram_bytes, description.estimated_cycles)
    plans = sorted(description.curve, key=lambda plan: plan.ram_bytes)
    sizes = [max(plan.ram_bytes, 1) for plan in (own, *plans)]
    times = [estimated_seconds(description, plan.estimated_cycles) for plan in (own, *plans)]
    # Plans often differ by a few percent, which an axis from zero would hide.
    margin = max((max(times) - min(times)) * 0.2, max(times) * 0.02, 1e-9)
    x = Scale(min(sizes) / 1.15, max(sizes) * 1.15, LEFT, RIGHT, logarithmic=True)
    y = Scale(max(min(times) - margin, 0), max(times) + margin, 280, TOP)

    def dot(plan: CurvePoint, style: str, prefix: str = "") -> Point:
        time = format_cycles(description, plan.estimated_cycles)
        label = f"{prefix}{format_bytes(plan.ram_bytes)}, {time}" if prefix else ""
        seconds = estimated_seconds(description, plan.estimated_cycles)
        tooltip = f"{plan.ram_bytes:,} bytes, {time}"
        return Point(x(max(plan.ram_bytes, 1)), y(seconds), style, tooltip, label)

    dots = [dot(plan, "plan") for plan in plans]
    line = []
    for index, corner in enumerate(dots):
        line += [corner, Point(dots[index + 1].x if index + 1 < len(dots) else x.end, corner.y)]
    return Chart(
        x,
        y,
        byte_ticks(x),
        time_ticks(y),
        "RAM (logarithmic)",
        legend=[Key("own", "this file"), Key("plan", "plans at other budgets")],
        line=line,
        dots=[*dots, dot(own, "own", "this file: ")],
    )


def _layer_scale(description: Description) -> Scale:
    return Scale(0, max(len(description.operators), 1), LEFT, RIGHT)


def _stage_bands(description: Description, x: Scale, y: Scale, peak: int | None) -> list[Box]:
    bands = []
    for index, stage in enumerate(description.stages):
        left = x(stage.first_operator)
        width = x(stage.first_operator + stage.operator_count) - left
        names = [f"stage {index}", str(index)] if stage.operator_count > 1 else []
        label = next((name for name in names if _fits(name, width)), "")
        style = "fused" if stage.operator_count > 1 else ""
        if index == peak:
            style, label = (
                "peak",
                "peak" if not _fits("peak: stage 000", width) else f"peak: {label}",
            )
        if style:
            tooltip = f"stage {index}: {stage.ram_bytes:,} bytes in use"
            bands.append(Box(left, y.end, width, y.start - y.end, style, tooltip, label))
    return bands


def _buffer_box(buffer: BufferInfo, x: Scale, y: Scale) -> Box:
    left, top = x(buffer.first_operator), y(buffer.offset + buffer.size)
    width = x(buffer.last_operator + 1) - left
    height = max(y(buffer.offset) - top, _THINNEST)
    size = format_bytes(buffer.size)
    tooltip = (
        f"{buffer.name}: {_BUFFER_KINDS.get(buffer.kind, buffer.kind)}, {buffer.size:,} bytes at "
        f"offset {buffer.offset:,}, layers {buffer.first_operator} to {buffer.last_operator}"
    )
    has_room = min(width, height) >= _LINE_HEIGHT and _fits(size, max(width, height))
    return Box(left, top, width, height, buffer.kind, tooltip, size if has_room else "")


def _fits(text: str, width: float) -> bool:
    return (len(text) + 1) * _CHARACTER_WIDTH <= width
