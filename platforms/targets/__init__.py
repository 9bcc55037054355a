"""The targets that `convert` knows. Each module here defines one, as `TARGET`."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from ...runtime import ConversionError
from .target import FilterShape as FilterShape, Recipe as Recipe, Target as Target


@cache
def all_targets() -> dict[str, Target]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return {item.TARGET.name: item.TARGET for item in modules if hasattr(item, "TARGET")}


def find_target(name: str) -> Target:
    targets = all_targets()
    if name not in targets:
        raise ConversionError(f"There is no target {name!r}. Choose from {', '.join(targets)}.")
    return targets[name]
