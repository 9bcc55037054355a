"""Running a `.pinf` model from Python."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from .custom import CustomKernel
from .description import Description, Placement
from .entries import EntryInfo, conform_run
from .errors import InputError, RunError
from .instance import Instance
from .model_file import ModelFile
from .npu import NpuMode
from .tensors import Array, TensorInfo


class Model:
    """A model with its memory. A path is mapped, not read; bytes are copied.

    `run` releases the GIL. Threads that share a `Model` take turns; give each its own to run at
    once. `verify=False` skips the weights' checksum, and with it reading the whole file.
    `direct_io` reads streamed weights past the system's file cache.

    For a file with NPU partitions, `npu="prefer"` warns where the CPU has to stand in, "require"
    raises `NpuError` instead, and "off" runs only the CPU. `npu_backend` is the address of a
    `pinf_npu_backend` to use in place of the installed one.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | memoryview,
        threads: int = 1,
        *,
        kernels: Literal["best", "portable"] = "best",
        verify: bool = True,
        direct_io: bool = False,
        custom_ops: Mapping[str, CustomKernel] | None = None,
        npu: NpuMode = "prefer",
        npu_backend: Any = None,
    ) -> None:
        if kernels not in ("best", "portable"):
            raise InputError(f"kernels is {kernels!r}, but must be 'best' or 'portable'.")
        file = ModelFile(Path(source) if isinstance(source, str | os.PathLike) else source, verify)
        self.inputs: tuple[TensorInfo, ...] = file.inputs
        self.outputs: tuple[TensorInfo, ...] = file.outputs
        self.entries: Mapping[str, EntryInfo] = {entry.name: entry for entry in file.entries}
        self.context = file.context
        self.attachments: Mapping[str, memoryview] = file.attachments()
        self._instance: Instance | None = Instance(
            file, threads, kernels == "portable", custom_ops or {}, direct_io, npu, npu_backend
        )
        self._instance.npu.require_fallbacks()
        self._lock = threading.Lock()

    def run(self, /, *inputs: Any, **named: Any) -> list[Array]:
        """Takes arrays by position or by name, or one mapping of names. Gives new arrays."""
        arrays, entry, length = self._arrange(None, inputs, named)
        with self._lock:
            return self._open().run(arrays, entry, length)

    def run_entry(self, entry: str | None, /, *inputs: Any, **named: Any) -> list[Array]:
        """As `run`, which is the first entry point. The inputs' tokens are the run's length."""
        run = self._arrange(entry, inputs, named)
        with self._lock:
            return self._open().run(*run)

    @property
    def position(self) -> int:
        """The tokens that the state holds."""
        with self._lock:
            return self._open().position

    def rewind(self, position: int) -> None:
        """Forget the tokens from `position` on, and keep those before it."""
        with self._lock:
            self._open().rewind(position)

    def reset(self) -> None:
        """Clear recurrent state and the position."""
        with self._lock:
            self._open().reset()

    def describe(self, entry: str | None = None) -> Description:
        """An entry point's stages, memory and kernels, as `picoinfer inspect` shows them."""
        from .describing import describe_entry

        instance = self._open()
        number = instance.file.entry_number(entry)
        return describe_entry(instance.file, number, instance.kernel_names())

    def placement(self) -> tuple[Placement, ...]:
        """Where each operator ran in the last run, or will in the first, and why."""
        from .placement import as_run
        from .tables import Tables

        with self._lock:
            instance = self._open()
            return as_run(Tables(instance.file.data), instance.npu.failures(instance.handle))

    def profile(self, /, *inputs: Any, **named: Any) -> list[float]:
        """Run once, and give the seconds that each operator took."""
        return self.profile_entry(None, *inputs, **named)

    def profile_entry(self, entry: str | None, /, *inputs: Any, **named: Any) -> list[float]:
        """As `profile`, for the operators that `describe(entry)` lists."""
        seconds = [0.0] * self._open().file.operator_count
        resumed = 0.0

        def observe(index: int | None, _: memoryview) -> None:
            nonlocal resumed
            if index is not None:
                seconds[index] += time.perf_counter() - resumed
            resumed = time.perf_counter()

        self._observe(observe, *self._arrange(entry, inputs, named))
        file = self._open().file
        return seconds[file.operators_of(file.entry_number(entry))]

    def _trace(self, /, *inputs: Any) -> list[bytes]:
        """Run once, and give the bytes of each operator's first output."""
        outputs = [bytearray() for _ in range(self._open().file.operator_count)]

        def observe(index: int | None, rows: memoryview) -> None:
            if index is not None:
                outputs[index] += rows

        self._observe(observe, *self._arrange(None, inputs, {}))
        return list(map(bytes, outputs))

    def close(self) -> None:
        """Give back the file, the memory and the threads now, rather than when collected."""
        with self._lock:
            self._instance = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> Instance:
        if self._instance is None:
            raise RunError("The model is closed. Open it again.")
        return self._instance

    def _observe(
        self,
        observer: Callable[[int | None, memoryview], None],
        arrays: Sequence[Array],
        entry: int,
        length: int,
    ) -> None:
        with self._lock:
            self._open().run_observed(arrays, observer, entry, length)

    def _arrange(
        self, name: str | None, inputs: Sequence[Any], named: Mapping[str, Any]
    ) -> tuple[list[Array], int, int]:
        """The arguments of `Instance.run`."""
        file = self._open().file
        number = file.entry_number(name)
        entry = file.entries[number]
        wanted = entry.inputs
        if (
            len(inputs) == 1
            and type(inputs[0]) is not np.ndarray
            and isinstance(inputs[0], Mapping)
        ):
            named = {**inputs[0], **named}
            inputs = []
        if named or len(inputs) != len(wanted):
            names = [info.name for info in wanted]
            if len(inputs) > len(names) or set(named) != set(names[len(inputs) :]):
                raise InputError(
                    f"The model takes the inputs {names}, but was given {len(inputs)} by position "
                    f"and {list(named)} by name."
                )
            inputs = [*inputs, *(named[name] for name in names[len(inputs) :])]
        arrays, length = conform_run(entry, inputs)
        return arrays, number, length


def describe_file(
    source: Path | bytes, entry: str | None = None, *, verify: bool = True
) -> Description:
    """As `Model.describe`, but with no need of the file's NPU or custom operators."""
    from .describing import describe_entry

    file = ModelFile(source, verify)
    # A file with custom operators opens only if some kernel is offered. Nothing is run here.
    instance = Instance(file, 1, False, {"unused": lambda _: None}, npu="off")
    return describe_entry(file, file.entry_number(entry), instance.kernel_names())
