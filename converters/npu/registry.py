"""From the value of `--npu` to a back end."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points

from ...platforms.targets import Target
from ...runtime import ConversionError
from .backend import Backend

_GROUP = "picoinfer.npu_compilers"
# By how the value starts. A vendor's module is imported only when it is asked for.
_BUILT_IN = (
    EntryPoint("qnn", f"{__package__}.qnn:open_backend", _GROUP),
    EntryPoint("ethos-u", f"{__package__}.ethos_u:open_backend", _GROUP),
)


def default_target(npu: object) -> str:
    """Only a Cortex-M drives an Ethos-U."""
    return "cortex-m55" if str(npu).strip().lower().startswith("ethos-u") else "cpu"


def find_backend(npu: str, target: Target) -> Backend:
    installed = entry_points(group=_GROUP)
    for entry in (*_BUILT_IN, *installed):
        if npu.lower().startswith(entry.name):
            open_backend: Callable[[str, Target], Backend] = entry.load()
            return open_backend(npu, target)
    others = "".join(f", or one that starts with {entry.name}" for entry in installed)
    raise ConversionError(
        f"--npu {npu} is unknown. Name an NPU such as qnn:SM8650 or ethos-u55-128{others}."
    )
