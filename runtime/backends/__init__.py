"""The C halves of NPU back ends, by the names that files give them.

The module of that name here, or an entry point in the group `picoinfer.npu_runtimes`, has a
function `open_backend()`. It gives a cffi pointer to a `pinf_npu_backend`, or its address, which
stays valid while the result is referenced. It raises `PicoinferError` to say what is missing.
"""

from __future__ import annotations

import pkgutil
from importlib import import_module
from typing import Any

from ..errors import RunError


def open_backend(name: str) -> Any:
    if name in (module.name for module in pkgutil.iter_modules(__path__)):
        return import_module(f"{__name__}.{name}").open_backend()
    from importlib.metadata import entry_points

    for entry in entry_points(group="picoinfer.npu_runtimes", name=name):
        return entry.load()()
    raise RunError(f"this machine has no back end for {name}")
