"""A `.pinf` file that the core has checked."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .entries import EntryInfo
from .errors import InputError, ModelFileError
from .files import map_file
from .library import aligned_copy, core, explain, ffi, text
from .schema.container import Attached, Entry, Feature, Header, Section
from .tensors import TensorInfo, tensor_info
from .user_files import HEAD_BYTES, describe_placeholder


class ModelFile:
    def __init__(self, source: Path | bytes | memoryview, verify: bool) -> None:
        self.path = source if isinstance(source, Path) else None
        self.name = str(self.path or "The model")
        self.data = (
            memoryview(map_file(source)) if isinstance(source, Path) else _aligned_copy(source)
        )
        if placeholder := describe_placeholder(bytes(self.data[:HEAD_BYTES])):
            raise ModelFileError(f"{self.name} {placeholder}")
        self.handle = ffi.new("pinf_model *")
        self._pointer = ffi.from_buffer(self.data)
        self.check(core.pinf_model_open(self.handle, self._pointer, len(self.data)))
        self.header = Header.unpack(self.data)
        self.streams_weights = core.pinf_read_alignment(self.handle) > 0
        # Streamed weights are checked read by read instead.
        self.checks_reads = verify and self.streams_weights
        if len(self.data) < core.pinf_file_bytes(self.handle):
            self.check(core.PINF_ERROR_TRUNCATED)
        if verify and not self.streams_weights:
            self.check(core.pinf_model_verify(self.handle))
        self.operator_count: int = core.pinf_operator_count(self.handle)
        self.entries = tuple(map(self._entry, range(core.pinf_entry_count(self.handle))))
        self.inputs, self.outputs = self.entries[0].inputs, self.entries[0].outputs
        self.context: int = core.pinf_context_length(self.handle)

    def check(self, status: int) -> None:
        if status == core.PINF_ERROR_NOT_A_MODEL and bytes(self.data[4:8]) == b"TFL3":
            raise ModelFileError(
                f"{self.name} is a TFLite model: run `picoinfer convert` on it first."
            )
        if status == core.PINF_ERROR_VERSION:
            header = Header.unpack(self.data)
            unknown = header.features & ~sum(Feature)
            version = f"format version {header.version}, or its header is damaged"
            self.refuse_as_newer(f"feature bits {unknown:#x}" if unknown else version)
        if status != core.PINF_OK:
            raise ModelFileError(f"{self.name} cannot be used: {explain(status)}.")

    def refuse_as_newer(self, needed: str) -> NoReturn:
        """The file's own words for what it needs come first."""
        stated = core.pinf_missing_feature(self._pointer, len(self.data))
        raise ModelFileError(
            f"{self.name} needs {text(stated) if stated else needed}: upgrade picoinfer, or "
            "convert the model again."
        )

    def streamed_row_bytes(self, index: int) -> int:
        info = ffi.new("pinf_tensor_info *")
        core.pinf_input_info(self.handle, index, info)
        return int(info.row_bytes)

    def entry_number(self, name: str | None) -> int:
        """Without a name, the first entry point."""
        if name is None:
            return 0
        names = [entry.name for entry in self.entries]
        if name not in names:
            raise InputError(f"{self.name} has the entry points {names}, but not {name!r}.")
        return names.index(name)

    def operators_of(self, entry: int) -> slice:
        if not self.header.features & Feature.ENTRIES:
            return slice(None)
        section = self.header.entries
        offsets = (section.offset + index * section.stride for index in range(section.count))
        firsts = [Entry.unpack(self.data, offset).first_operator for offset in offsets]
        return slice(*[*firsts, None][entry : entry + 2])

    def attachments(self) -> dict[str, memoryview]:
        header = self.header
        section = header.attachments if header.features & Feature.ENTRIES else Section()
        offsets = (section.offset + index * section.stride for index in range(section.count))
        found: dict[str, memoryview] = {}
        for item in (Attached.unpack(self.data, offset) for offset in offsets):
            name = text(self._pointer + header.names.offset + item.name)
            found.setdefault(name, self.data[item.offset : item.offset + item.bytes].toreadonly())
        return found

    def _entry(self, number: int) -> EntryInfo:
        entry, info = ffi.new("pinf_entry_info *"), ffi.new("pinf_tensor_info *")
        core.pinf_entry_describe(self.handle, number, entry)

        def port(fill: Callable[..., int], index: int) -> TensorInfo:
            fill(self.handle, number, index, info)
            return tensor_info(info)

        return EntryInfo(
            text(entry.name),
            tuple(port(core.pinf_entry_input_info, i) for i in range(entry.input_count)),
            tuple(port(core.pinf_entry_output_info, i) for i in range(entry.output_count)),
            entry.max_length,
        )


def _aligned_copy(data: bytes | memoryview) -> memoryview:
    try:
        return aligned_copy(data)
    except TypeError:
        raise ModelFileError(f"A model is a path or bytes, not {type(data).__name__}.") from None
