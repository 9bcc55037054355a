"""Write docs/operators.md from the importers' own tables."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from onnx import defs

from picoinfer.converters.importers import onnx, tflite
from picoinfer.converters.tflite_file.schema import BUILTIN_CODES

PAGE = Path(__file__).resolve().parents[1] / "docs" / "operators.md"
_NOT_OPERATORS = {"CUSTOM", "DELEGATE", "PLACEHOLDER_FOR_GREATER_OP_CODES"}

_TEXT = """\
<!-- Written by scripts/document_operators.py: run `make generate`. -->
# Operators

Shapes are static. An operand that decides a shape must be a constant, or be computed from
constants and other shapes, which happens on conversion. Whatever cannot be converted is listed at
once, with its nodes; [a custom operator](custom-operators.md) can stand in for it.

## TFLite

| the file has | it runs as |
|---|---|
| float32 | float32 |
| float16 weights or inner tensors, bfloat16 weights | float32 |
| int8 weights with float32 activations (dynamic range) | float32; the weights are dequantized |
| int8, with int8 or int4 weights | integers, with TFLite Micro's rounding |
| int16 activations with int8 weights | integers; in float where an operator has no 16-bit kernel |
| uint8 (legacy) | int8 inside, uint8 at the inputs and outputs |
| sparse weights | dense weights |
| variable tensors, resource variables | state, which `reset` restores |
| several signatures | the first |

Strings, float64 activations, and float16 or complex inputs and outputs are refused.
In two places TFLite Micro's own result is wrong, and is not copied: it pads an int8
`SPACE_TO_BATCH_ND` with another value than the zero point, and it lets an `SVDF`'s int8 memory
wrap around where that has a zero point and saturates.

{tflite}
Builtins that do not convert, beside StableHLO's:
{tflite_missing}.

## ONNX

{onnx}
Operators of the default domain that do not convert:
{onnx_missing}.
"""


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def table(limits: Mapping[str, str]) -> str:
    by_note: dict[str, list[str]] = defaultdict(list)
    for name in sorted(limits):
        by_note[limits[name]].append(name)
    plain = textwrap.fill(
        f"{len(limits)} operators convert: {listed(by_note.pop(''))}, and these:", 100
    )
    rows = "".join(f"| {listed(names)} | {note} |\n" for note, names in by_note.items())
    return f"{plain}\n\n| operators | limits and notes |\n|---|---|\n{rows}"


def page() -> str:
    tflite_limits, onnx_limits = tflite.supported_operators(), onnx.supported_operators()
    builtins = {name for name in BUILTIN_CODES if not name.startswith("STABLEHLO_")}
    standard = {each.name for each in defs.get_all_schemas() if not each.domain}
    return _TEXT.format(
        tflite=table(tflite_limits),
        tflite_missing=textwrap.fill(listed(builtins - _NOT_OPERATORS - set(tflite_limits)), 100),
        onnx=table(onnx_limits),
        onnx_missing=textwrap.fill(listed(standard - set(onnx_limits)), 100),
    )


if __name__ == "__main__":
    PAGE.write_text(page())
