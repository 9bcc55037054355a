"""Choosing each operator's kernel ahead of time, as csrc/core/instance.c does at run time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...runtime.library import core
from ...runtime.model_file import ModelFile
from ...runtime.schema.container import Operator
from ...runtime.schema.operations import all_operations
from ...runtime.tables import Tables
from ..c_source import without_comments
from ..errors import FirmwareError
from ..processors import KERNEL_FOLDERS, Processor
from .sources import CSRC

_ROW = re.compile(r"^\s*PINF_KERNEL\(((?:[^()]|\([^()]*\))*)\)", re.MULTILINE)
_CONSTANT = re.compile(r"^#\s*define\s+(\w+)[ \t]+(.+)$|\b([A-Z]\w+) = ([^,}\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class Kernel:
    """A row of a kernel table; csrc/core/kernel.h explains the members."""

    function: str
    operation: str
    features: int = 0
    panel_channels: int = 0
    depth_group: int = 0
    needs: int = 0
    refuses: int = 0

    @classmethod
    def portable(cls, operation: str) -> Kernel:
        return cls(f"pinf_{operation}_portable", operation)

    def suits(self, operator: Operator, traits: int) -> bool:
        layout = (operator.panel_channels, operator.depth_group)
        if self.panel_channels and (self.panel_channels, self.depth_group) != layout:
            return False
        return not self.needs & ~traits and not self.refuses & traits


@dataclass(frozen=True)
class KernelTable:
    """The rows for a compiler that meets `condition`, and those for any other."""

    condition: str | None
    rows: tuple[Kernel, ...]
    portable_rows: tuple[Kernel, ...]

    @property
    def functions(self) -> list[str]:
        rows = (*self.rows, *self.portable_rows)
        checks = [f"pinf_check_{row.operation}" for row in self.portable_rows]
        return [row.function for row in rows] + checks


def choose_kernels(file: ModelFile, processor: Processor | None) -> list[Kernel]:
    """The kernel of each operator."""
    tuned = tuned_kernels(processor)
    chosen = []
    for index, operator in enumerate(Tables(file.data).operators):
        traits = core.pinf_operator_traits(file.handle, index)
        if traits == core.PINF_ERROR_NO_KERNEL:
            raise FirmwareError(
                f"{file.name} needs a kernel for operation {operator.opcode}, "
                "which this version lacks: upgrade picoinfer."
            )
        file.check(min(traits, core.PINF_OK))
        operation = all_operations()[operator.opcode].snake_name()
        suited = (k for k in tuned if k.operation == operation and k.suits(operator, traits))
        chosen.append(next(suited, Kernel.portable(operation)))
    return chosen


def kernel_table(kernels: Iterable[Kernel], processor: Processor | None) -> KernelTable:
    """A table in the processor's order, so that the core makes the same choices from it."""
    wanted = set(kernels)
    portable = [Kernel.portable(name) for name in sorted({row.operation for row in wanted})]
    rows = [row for row in (*tuned_kernels(processor), *portable) if row in wanted]
    tuned = processor is not None and rows != portable
    condition = KERNEL_FOLDERS[processor.kernel_folder] if processor and tuned else None
    return KernelTable(condition, tuple(rows), tuple(portable))


def tuned_kernels(processor: Processor | None) -> list[Kernel]:
    """The rows of the processor's kernels.def, best first."""
    if processor is None:
        return []
    listing = CSRC / "kernels" / processor.kernel_folder / "kernels.def"
    if not listing.exists():
        return []
    text = _with_includes(listing)
    declared = without_comments((CSRC / "core" / "kernel.h").read_text()) + text
    constants = {m[1] or m[3]: m[2] or m[4] for m in _CONSTANT.finditer(declared)}
    return [_parse_row(row.split(","), constants) for row in _ROW.findall(text)]


def _parse_row(cells: Sequence[str], constants: dict[str, str]) -> Kernel:
    function, operation = (cell.strip() for cell in cells[:2])
    features, channels, group, needs, refuses = (_evaluate(cell, constants) for cell in cells[2:])
    if features:
        refuses |= _evaluate("PINF_SUB_BYTE_WEIGHTS", constants) & ~needs
    return Kernel(function, operation, features, channels, group, needs, refuses)


def _with_includes(path: Path) -> str:
    text = without_comments(path.read_text())
    return re.sub(r'#include "(.+)"', lambda match: _with_includes(path.parent / match[1]), text)


def _evaluate(expression: str, constants: dict[str, str]) -> int:
    """Numbers, names and shifts, joined by `|`."""
    value = 0
    for term in re.sub(r"[()\s]", "", expression).split("|"):
        if term in constants:
            value |= _evaluate(constants[term], constants)
        else:
            number, _, shift = term.partition("<<")
            value |= int(number.rstrip("uU"), 0) << int(shift or 0)
    return value
