"""An instance's NPU: its back end, and what became of each partition."""

from __future__ import annotations

import warnings
from typing import Any, Literal, get_args

from .backends import open_backend
from .errors import InputError, NpuError, NpuFallbackWarning, PicoinferError
from .library import core, explain, ffi, text
from .model_file import ModelFile

NpuMode = Literal["require", "prefer", "off"]


class Npu:
    """Fills in a config. `backend` stands in for the installed one."""

    def __init__(self, file: ModelFile, config: Any, mode: NpuMode, backend: Any = None) -> None:
        if mode not in get_args(NpuMode):
            raise InputError(f"npu is {mode!r}, but must be 'require', 'prefer' or 'off'.")
        self._name, self._mode = file.name, mode
        self._partitions = partitions_of(file)
        if mode == "require" and not self._partitions:
            raise NpuError(
                f"The NPU is required, but {file.name} has no NPU partition. Convert it with "
                "--npu, and see `picoinfer inspect` for the reasons."
            )
        self._device = text(self._partitions[0].device) if self._partitions else ""
        self._missing = ""
        self._warned: set[str] = set()
        # Since the last `check`, and ever.
        self._fresh: dict[int, tuple[int, str]] = {}
        self._reasons: dict[int, str] = {}
        config.npu_mode = getattr(core, f"PINF_NPU_{mode.upper()}")
        if self._partitions and mode != "off":
            self._attach(config, backend)

    def check(self, status: int) -> None:
        """After pinf_init and each run: raises the NPU's error, or warns of a new fallback."""
        if not (self._fresh or status):
            return
        fresh = {
            index: reason if code != core.PINF_ERROR_NPU_NO_BACKEND else self._missing or reason
            for index, (code, reason) in self._fresh.items()
        }
        self._fresh.clear()
        self._reasons |= fresh
        if core.PINF_ERROR_NPU_RUN <= status <= core.PINF_ERROR_NPU_OFF:
            raise NpuError(self._failure(fresh[max(fresh)] if fresh else explain(status)))
        for reason in sorted(set(fresh.values()) - self._warned):
            self._warned.add(reason)
            count = sum(other == reason for other in fresh.values())
            warnings.warn(
                f"{self._name} falls back to the CPU for {count} of {len(self._partitions)} "
                f"partitions on {self._device}: {reason}.",
                NpuFallbackWarning,
                stacklevel=2,
            )

    def require_fallbacks(self) -> None:
        if self._mode == "off" and not all(item.fallback_count for item in self._partitions):
            self.check(core.PINF_ERROR_NPU_OFF)

    def failures(self, instance: Any) -> list[str | None]:
        """For each partition: why the NPU did not run it, or None if it did."""
        statuses = (core.pinf_partition_status(instance, item.index) for item in self._partitions)
        return [
            self._reasons.get(index, explain(status)) if status else None
            for index, status in enumerate(statuses)
        ]

    def _attach(self, config: Any, backend: Any) -> None:
        fresh = self._fresh

        def failed(_: Any, partition: int, status: int, reason: Any) -> None:
            fresh[partition] = status, text(reason).rstrip(". \n")

        config.npu_failed = self._callback = ffi.callback(ffi.typeof(config.npu_failed), failed)
        try:
            self._backend = backend or open_backend(text(self._partitions[0].backend))
            config.npu_backend = ffi.cast("pinf_npu_backend *", self._backend)
        except PicoinferError as error:
            self._missing = str(error).rstrip(".")

    def _failure(self, reason: str) -> str:
        if all(item.fallback_count for item in self._partitions):
            mend = "With npu='prefer' (--npu prefer), the CPU stands in."
        else:
            mend = "The file has no CPU fallback: convert it without --no-cpu-fallback for one."
        return f"{self._name} cannot run on {self._device}: {reason}. {mend}"


def partitions_of(file: ModelFile) -> list[Any]:
    """As `pinf_partition` structs."""
    count = core.pinf_partition_count(file.handle)
    partitions = [ffi.new("pinf_partition *") for _ in range(count)]
    for index, partition in enumerate(partitions):
        core.pinf_partition_info(file.handle, index, partition)
    return partitions
