"""Parameter records, a family of operations to a module. `all_operations` finds them.

Each family has its own range of opcodes; `scripts/generate.py` refuses a clash.
"""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache
from types import ModuleType

from ..record import Operation


def families() -> list[ModuleType]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [importlib.import_module(f"{__name__}.{name}") for name in names]


@cache
def all_operations() -> dict[int, type[Operation]]:
    families()
    found: dict[int, type[Operation]] = {}
    for operation in sorted(Operation.concrete(), key=lambda item: item.opcode):
        if found.setdefault(operation.opcode, operation) is not operation:
            raise ValueError(f"{operation.__name__} reuses the opcode {operation.opcode}")
    return found
