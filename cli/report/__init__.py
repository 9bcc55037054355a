"""The page that `inspect --html` writes: one file, with no scripts and nothing to fetch."""

from __future__ import annotations

from functools import partial
from importlib import resources
from typing import TYPE_CHECKING

import jinja2

from ...runtime.description import Description
from .. import summary, terminal
from . import charts
from .noise_chart import layer_noise

if TYPE_CHECKING:
    from ...converters.verification import Verification


def render_report(title: str, description: Description, found: Verification | None = None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read_template),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_displayed,
    )
    environment.filters.update(
        bytes=terminal.format_bytes,
        count=terminal.format_count,
        decibels=terminal.format_decibels,
        seconds=terminal.format_seconds,
        shape=terminal.format_shape,
        time=partial(charts.format_cycles, description),
    )
    return environment.get_template("page.html").render(
        title=title,
        model=description,
        summary=summary,
        peak=summary.peak_stage(description),
        arena=charts.memory_map(description, "arena"),
        fast=charts.memory_map(description, "fast") if description.fast_ram_bytes else None,
        costs=charts.layer_costs(description),
        curve=charts.trade_off_curve(description),
        found=found,
        noise=layer_noise(found) if found else None,
    )


def _read_template(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def _displayed(value: object) -> object:
    """Coordinates are rounded, and control characters in names are spelt out."""
    if isinstance(value, float):
        return round(value, 2)
    return terminal.printable(value) if type(value) is str else value
