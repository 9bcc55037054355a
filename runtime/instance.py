"""A C instance with the memory, threads and callbacks that it points to."""

from __future__ import annotations

import math
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from .arena import allocate_arena
from .custom import CustomKernel, dispatcher
from .entries import first_tokens
from .errors import InputError, ModelFileError, RunError
from .library import aligned_bytes, core, explain, ffi, text
from .model_file import ModelFile
from .npu import Npu, NpuMode
from .tensors import Array, TensorInfo


class Instance:
    def __init__(
        self,
        file: ModelFile,
        threads: int,
        portable: bool,
        custom_ops: Mapping[str, CustomKernel],
        direct_io: bool = False,
        npu: NpuMode = "prefer",
        npu_backend: Any = None,
    ) -> None:
        if not isinstance(threads, int | np.integer) or not 1 <= threads <= core.PINF_MAX_THREADS:
            raise InputError(
                f"threads is {threads!r}, but must be from 1 to {core.PINF_MAX_THREADS}."
            )
        self.file = file
        self._config = config = ffi.new("pinf_config *", {"portable": portable})
        # What C points to lives as long as this list.
        self._kept: list[Any] = []
        self._failures: list[BaseException] = []
        config.arena_bytes = core.pinf_arena_bytes(file.handle, threads)
        config.arena = self._allocate(config.arena_bytes, partial(allocate_arena, file.header))
        config.fast_ram_bytes = core.pinf_fast_bytes(file.handle)
        config.fast_ram = self._allocate(config.fast_ram_bytes)
        if threads > 1:
            self._start_pool(threads)
        if file.streams_weights:
            self._serve_weights(direct_io)
        frames = self._serve_rows()
        if custom_ops:
            config.custom = self._callback("custom", dispatcher(custom_ops))
        self.npu = Npu(file, config, npu, npu_backend)
        self.handle = self._initialize()
        self._inputs = [
            [
                frames[index]
                if index in frames
                else _array_at(core.pinf_entry_input(self.handle, number, index), info)
                for index, info in enumerate(entry.inputs)
            ]
            for number, entry in enumerate(file.entries)
        ]
        self._outputs = [
            [
                _array_at(core.pinf_entry_output(self.handle, number, index), info)
                for index, info in enumerate(entry.outputs)
            ]
            for number, entry in enumerate(file.entries)
        ]

    @property
    def position(self) -> int:
        return int(core.pinf_position(self.handle))

    def run(self, arrays: Sequence[Array], entry: int = 0, length: int = 1) -> list[Array]:
        """`arrays` have `length` tokens."""
        self._fill(arrays, entry)
        return self._finish(entry, length)

    def rewind(self, position: int) -> None:
        if not isinstance(position, int | np.integer) or not 0 <= position <= self.position:
            raise InputError(
                f"The position is {position!r}, but must be from 0 to {self.position}."
            )
        if status := core.pinf_rewind(self.handle, position):
            raise RunError(f"{self.file.name} cannot be rewound: {explain(status)}.")

    def run_observed(
        self,
        arrays: Sequence[Array],
        observer: Callable[[int | None, memoryview], None],
        entry: int = 0,
        length: int = 1,
    ) -> list[Array]:
        """`observer` gets `None` as the run starts, then each operator's index and new rows."""

        def observe(_: Any, index: int, rows: Any, size: int) -> None:
            observer(index, memoryview(ffi.buffer(rows, size)))

        self._config.observe = callback = ffi.callback(ffi.typeof(self._config.observe), observe)
        try:
            self._fill(arrays, entry)
            observer(None, memoryview(b""))
            return self._finish(entry, length)
        finally:
            self._config.observe = ffi.NULL
            del callback

    def reset(self) -> None:
        core.pinf_reset(self.handle)

    def kernel_names(self) -> list[str]:
        return [
            text(core.pinf_kernel_name(self.handle, index))
            for index in range(self.file.operator_count)
        ]

    def _fill(self, arrays: Sequence[Array], entry: int) -> None:
        for index, slot in enumerate(self._inputs[entry]):
            array = arrays[index]
            whole = slot.shape == array.shape
            slot[... if whole else tuple(map(slice, array.shape))] = array

    def _finish(self, entry: int, length: int) -> list[Array]:
        status = core.pinf_run_entry(self.handle, entry, length)
        if self._failures:
            raise self._failures.pop()
        self.npu.check(status)
        if status:
            raise self._error(status, length)
        outputs, info = self._outputs[entry], self.file.entries[entry]
        if length < info.max_length:
            outputs = list(map(partial(first_tokens, length=length), outputs, info.outputs))
        return list(map(np.ndarray.copy, outputs))

    def _error(self, status: int, length: int) -> Exception:
        if status == core.PINF_ERROR_CONTEXT:
            return InputError(
                f"{self.file.name} has a context of {self.file.context:,} tokens and holds "
                f"{self.position:,}, so {length:,} more do not fit. Give fewer, reset the model, "
                "or convert it with a larger --context."
            )
        return RunError(f"{self.file.name} did not finish: {explain(status)}.")

    def _allocate(self, size: int, allocate: Callable[[int], Array] = aligned_bytes) -> Any:
        try:
            self._kept.append(ffi.from_buffer(allocate(size)))
        except MemoryError:
            raise RunError(
                f"{self.file.name} needs {size:,} bytes of RAM, more than is free."
            ) from None
        return self._kept[-1]

    def _start_pool(self, threads: int) -> None:
        pool = core.pinf_pool_create(threads)
        if pool == ffi.NULL:
            raise RunError(f"{threads} threads cannot be started. Ask for fewer.")
        self._kept.append(ffi.gc(pool, core.pinf_pool_destroy))
        core.pinf_pool_attach(pool, self._config)

    def _callback(self, member: str, function: Callable[..., int]) -> Any:
        """An exception in `function` stops the run, and is raised from it."""
        failures = self._failures
        callback = ffi.callback(
            ffi.typeof(getattr(self._config, member)),
            function,
            error=-1,
            onerror=lambda _, error, __: failures.append(error),
        )
        self._kept.append(callback)
        return callback

    def _serve_rows(self) -> dict[int, Array]:
        """Holds the frames of inputs that the core asks for by rows."""
        lengths = [self.file.streamed_row_bytes(index) for index in range(len(self.file.inputs))]
        frames = {
            index: np.zeros(info.shape, info.dtype)
            for index, info in enumerate(self.file.inputs)
            if lengths[index]
        }
        pointers = {index: ffi.from_buffer(frame) for index, frame in frames.items()}

        def read_rows(_: Any, index: int, first: int, count: int, destination: Any) -> int:
            ffi.memmove(
                destination, pointers[index] + first * lengths[index], count * lengths[index]
            )
            return 0

        if frames:
            self._config.read_rows = self._callback("read_rows", read_rows)
        return frames

    def _serve_weights(self, direct_io: bool) -> None:
        file, config = self.file, self._config
        config.check_reads = file.checks_reads
        if file.path is None:
            reader = core.pinf_reader_open_memory(ffi.from_buffer(file.data), len(file.data))
        else:
            reader = core.pinf_reader_open(os.fsencode(file.path), direct_io)
        if reader == ffi.NULL:
            way = " with direct I/O" if direct_io else ""
            raise ModelFileError(f"{file.name} cannot be opened{way}: {os.strerror(ffi.errno)}.")
        self._kept.append(ffi.gc(reader, core.pinf_reader_close))
        core.pinf_reader_attach(reader, config)

    def _initialize(self) -> Any:
        handle = ffi.new("pinf_instance **")
        status = core.pinf_init(handle, self.file.handle, self._config)
        if status == core.PINF_ERROR_NO_KERNEL:
            missing = text(core.pinf_missing_kernel(self.file.handle, self._config))
            self.file.refuse_as_newer(f"a kernel for {missing}")
        if status == core.PINF_ERROR_NO_CALLBACK:
            raise ModelFileError(
                f"{self.file.name} has custom operators: give Model their custom_ops."
            )
        if status == core.PINF_OK and core.pinf_partition_count(self.file.handle):
            used = (self.file, self._config, self._kept, self.npu)
            weakref.finalize(self, _release, handle[0], used)
        self.npu.check(status)
        self.file.check(status)
        return handle[0]


def _release(handle: Any, used: object) -> None:
    """`used` keeps alive all that the back end may still touch."""
    core.pinf_release(handle)


def _array_at(pointer: Any, info: TensorInfo) -> Array:
    size = math.prod(info.shape) * info.dtype.itemsize
    return np.frombuffer(ffi.buffer(pointer, size), info.dtype).reshape(info.shape)
