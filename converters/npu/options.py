"""What the user asked of an NPU."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ...graph import Graph, Node
from ...platforms.targets import Target
from ...runtime import ConversionError
from ...runtime.device_profile import DeviceProfile
from ..budget import Budget
from ..lowering.program import short_name
from .backend import Backend
from .registry import find_backend

_POLICIES = ("latency", "max")


@dataclass(frozen=True)
class NpuOptions:
    backend: Backend
    policy: str = "latency"
    cpu_ops: tuple[str, ...] = ()
    profile: DeviceProfile | None = None
    fallback: bool = True

    @classmethod
    def of(
        cls,
        npu: str | Backend | None,
        policy: str | None,
        cpu_ops: str | Sequence[str] | None,
        profile: str | os.PathLike[str] | None,
        no_fallback: bool,
        target: Target,
        budget: Budget,
    ) -> NpuOptions | None:
        """Takes the keywords of `convert`, and checks them."""
        if npu is None:
            if policy or cpu_ops or profile or no_fallback:
                raise ConversionError(
                    "--npu-policy, --npu-profile, --cpu-ops and --no-cpu-fallback need --npu."
                )
            return None
        if budget.storage is not None:
            raise ConversionError(
                "An NPU reads its weights in place, so --npu cannot go with --stream-weights."
            )
        if budget.fast_ram:
            raise ConversionError(
                "An NPU may not reach the CPU's fast RAM, so --npu cannot go with --fast-ram."
            )
        chosen = "latency" if policy is None else str(policy).strip().lower()
        if chosen not in _POLICIES:
            raise ConversionError(f"--npu-policy is {policy!r}, but must be latency or max.")
        backend = npu if isinstance(npu, Backend) else find_backend(str(npu).strip(), target)
        lists = [cpu_ops] if isinstance(cpu_ops, str) else cpu_ops or []
        patterns = tuple(part.strip() for text in lists for part in text.split(",") if part.strip())
        measured = None if profile is None else _read_profile(Path(profile), backend, target)
        return cls(backend, chosen, patterns, measured, not no_fallback)

    def check_size(self, name: str, size: int, flash: int | None) -> None:
        if flash is not None and size > flash and self.fallback:
            raise ConversionError(
                f"{name} takes {size:,} bytes, but --flash is {flash:,}. "
                "--no-cpu-fallback leaves out the CPU's copy of the NPU's weights."
            )

    def pinned(self, graph: Graph) -> dict[Node, str]:
        """The nodes that --cpu-ops names, each with its reason."""
        pinned = {}
        for pattern in self.cpu_ops:
            nodes = [node for node in graph.nodes if _matches(node, pattern)]
            if not nodes:
                kinds = ", ".join(sorted(set(map(kind_of, graph.nodes))))
                raise ConversionError(
                    f"--cpu-ops {pattern!r} matches no operator. Give a name as `picoinfer "
                    f"inspect` shows it, with * for any text, or one of the kinds {kinds}."
                )
            pinned.update(dict.fromkeys(nodes, f"--cpu-ops {pattern} pins it"))
        return pinned


def kind_of(node: Node) -> str:
    function = getattr(node.op, "function", None)
    return function.name.title().replace("_", "") if function else type(node.op).__name__


def _matches(node: Node, pattern: str) -> bool:
    names = (node.name, short_name(node.name))
    kinds = (kind_of(node).lower(), type(node.op).__name__.lower())
    return (
        pattern in names
        or pattern.lower().replace("_", "") in kinds
        or any(fnmatchcase(name, pattern) for name in names)
    )


def _read_profile(path: Path, backend: Backend, target: Target) -> DeviceProfile:
    try:
        profile = DeviceProfile.unpack(path.read_bytes())
    except OSError as error:
        raise ConversionError(f"--npu-profile {path}: {error.strerror}.") from None
    except ValueError:
        raise ConversionError(
            f"{path} is no profile. Make one with `picoinfer bench M.pinf --save-profile FILE`."
        ) from None
    if profile.target != target.name or profile.device not in (None, backend.device):
        raise ConversionError(
            f"{path} was measured on {profile.target} with {profile.device or 'no NPU'}, not on "
            f"{target.name} with {backend.device}. Save a profile on that device."
        )
    return profile
