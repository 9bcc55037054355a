"""Fixed-size little-endian records, declared once as dataclasses."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, Self

_CODES = {
    "uint8_t": "B",
    "int8_t": "b",
    "uint16_t": "H",
    "int16_t": "h",
    "uint32_t": "I",
    "int32_t": "i",
    "uint64_t": "Q",
    "int64_t": "q",
    "float": "f",
}


@dataclass(frozen=True)
class Member:
    """A record's field: a C scalar or another record, alone or as an array of `count`."""

    kind: str | type[Record]
    doc: str
    count: int | None = None

    @property
    def alignment(self) -> int:
        if isinstance(self.kind, str):
            return struct.calcsize("<" + _CODES[self.kind])
        return self.kind.alignment()

    @property
    def element_size(self) -> int:
        return self.alignment if isinstance(self.kind, str) else self.kind.packed_size()

    def pack(self, value: Any) -> bytes:
        values = [value] if self.count is None else list(value)
        if len(values) > (self.count or 1):
            raise struct.error(f"{len(values)} values do not fit an array of {self.count}")
        if isinstance(self.kind, str):
            packed = struct.pack(f"<{len(values)}{_CODES[self.kind]}", *values)
        else:
            packed = b"".join(item.pack() for item in values)
        return packed.ljust(self.element_size * (self.count or 1), b"\0")

    def unpack(self, data: bytes | memoryview, offset: int) -> Any:
        count = self.count or 1
        if isinstance(self.kind, str):
            values = struct.unpack_from(f"<{count}{_CODES[self.kind]}", data, offset)
        else:
            step = self.element_size
            values = tuple(self.kind.unpack(data, offset + step * index) for index in range(count))
        return values[0] if self.count is None else values


def member(kind: str | type[Record], doc: str, count: int | None = None) -> Any:
    """Declare a field. Scalars default to zero; a short array is filled with zeros."""
    metadata = {"member": Member(kind, doc, count)}
    if count is not None:
        return field(default=(), metadata=metadata)
    if isinstance(kind, str):
        return field(default=0, metadata=metadata)
    return field(default_factory=kind, metadata=metadata)


@dataclass(frozen=True)
class Record:
    """Members are naturally aligned, as C lays them out. The docstring goes into the manual."""

    @classmethod
    def snake_name(cls) -> str:
        return snake_case(cls.__name__)

    @classmethod
    @cache
    def layout(cls) -> tuple[tuple[str, int, Member], ...]:
        """Each member with its name and offset."""
        placed = []
        offset = 0
        for declared in fields(cls):
            item: Member = declared.metadata["member"]
            offset = round_up(offset, item.alignment)
            placed.append((declared.name, offset, item))
            offset += item.element_size * (item.count or 1)
        return tuple(placed)

    @classmethod
    @cache
    def alignment(cls) -> int:
        return max((item.alignment for _, _, item in cls.layout()), default=1)

    @classmethod
    @cache
    def packed_size(cls) -> int:
        ends = (at + item.element_size * (item.count or 1) for _, at, item in cls.layout())
        return round_up(max(ends, default=0), cls.alignment())

    def pack(self) -> bytes:
        """Raises `struct.error` where a value does not fit its member."""
        packed = b""
        for name, offset, item in self.layout():
            packed = packed.ljust(offset, b"\0") + item.pack(getattr(self, name))
        return packed.ljust(self.packed_size(), b"\0")

    @classmethod
    def unpack(cls, data: bytes | memoryview, offset: int = 0) -> Self:
        return cls(**{name: item.unpack(data, offset + at) for name, at, item in cls.layout()})


@dataclass(frozen=True)
class Operation(Record):
    """The parameters of one kind of kernel. Opcodes are never reused."""

    opcode: ClassVar[int]

    @classmethod
    def concrete(cls) -> Iterator[type[Operation]]:
        for subclass in cls.__subclasses__():
            if "opcode" in vars(subclass):
                yield subclass
            yield from subclass.concrete()


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
