"""The C API as firmware uses it: exact buffers, with guard bytes around them."""

import numpy as np

from picoinfer.runtime.library import aligned_bytes, core, ffi
from picoinfer.runtime.model_file import ModelFile

GUARD = 4096


class Guarded:
    def __init__(self, size):
        self.size = size
        self.memory = aligned_bytes(size + 2 * GUARD)
        self.memory[:] = 0xA5
        self.pointer = ffi.from_buffer(self.memory) + GUARD

    def is_intact(self):
        return (self.memory[:GUARD] == 0xA5).all() and (
            self.memory[GUARD + self.size :] == 0xA5
        ).all()


class Flash:
    """Storage whose reads arrive only when waited for, and spoil their destination until then."""

    def __init__(self, image):
        self.image = bytes(image)
        self.pending = None
        self.started = []
        self.fault = None

    def start(self, _, offset, destination, size):
        assert self.pending is None
        self.started.append((offset, size))
        if self.fault == (len(self.started), "refused"):
            return -1
        ffi.memmove(destination, b"\x5a" * size, size)
        self.pending = offset, destination, size
        return 0

    def wait(self, _):
        (offset, destination, size), self.pending = self.pending, None
        data = bytearray(self.image[offset : offset + size])
        fault = self.fault[1] if self.fault and self.fault[0] == len(self.started) else None
        if fault == "corrupt":
            data[len(data) // 2] ^= 4
        ffi.memmove(destination, data, len(data))
        return {"failed": -1, "short": size - 1}.get(fault, len(data))


class Device:
    def __init__(self, data, arena_bytes=None):
        self.file = ModelFile(data, verify=True)
        self.arena = Guarded(arena_bytes or core.pinf_arena_bytes(self.file.handle, 1))
        self.fast = Guarded(core.pinf_fast_bytes(self.file.handle))
        self.flash = Flash(data)
        self.requests = []
        self.config = ffi.new("pinf_config *", {"check_reads": 1})
        self.config.arena, self.config.arena_bytes = self.arena.pointer, self.arena.size
        self.config.fast_ram, self.config.fast_ram_bytes = self.fast.pointer, self.fast.size
        self._callbacks = []
        for name, function in (
            ("read_rows", self._read_rows),
            ("read_start", self.flash.start),
            ("read_wait", self.flash.wait),
        ):
            self._callbacks.append(
                ffi.callback(ffi.typeof(getattr(self.config, name)), function, -1)
            )
            setattr(self.config, name, self._callbacks[-1])
        self._instance = ffi.new("pinf_instance **")

    def init(self):
        return core.pinf_init(self._instance, self.file.handle, self.config)

    def run(self, *inputs):
        """Gives the status and the outputs."""
        self._frames = [array.tobytes() for array in inputs]
        self.requests.clear()
        for index, frame in enumerate(self._frames):
            if (slot := core.pinf_input(self._instance[0], index)) != ffi.NULL:
                ffi.memmove(slot, frame, len(frame))
        status = core.pinf_run(self._instance[0])
        assert self.arena.is_intact() and self.fast.is_intact()
        assert self.flash.pending is None
        return status, [self._output(index, info) for index, info in enumerate(self.file.outputs)]

    def _output(self, index, info):
        size = int(np.prod(info.shape)) * info.dtype.itemsize
        data = ffi.buffer(core.pinf_output(self._instance[0], index), size)[:]
        return np.frombuffer(data, info.dtype).reshape(info.shape)

    def _read_rows(self, _, index, first, count, destination):
        length = self.file.streamed_row_bytes(index)
        self.requests.extend(range(first, first + count))
        ffi.memmove(destination, self._frames[index][first * length :], count * length)
        return 0
