"""A file from a later version is refused, with what it needs."""

from dataclasses import replace

import golden
import pytest

from picoinfer.runtime import Model, ModelFileError
from picoinfer.runtime.library import checksum
from picoinfer.runtime.schema.container import Format, Header, Operator

NEEDS = b"sparse weights (picoinfer 0.9)\0"


def newer(opcode=None, needs=NEEDS, **changes):
    """The text replaces the report, which nothing reads before the file is refused."""
    data = bytearray(golden.load("stateful")[0])
    header = Header.unpack(data)
    header = replace(header, **{"needs": header.report.offset if needs else 0, **changes})
    data[header.report.offset : header.report.offset + len(needs)] = needs
    if opcode:
        packed = replace(Operator.unpack(data, header.operators.offset), opcode=opcode).pack()
        data[header.operators.offset : header.operators.offset + len(packed)] = packed
    data[: Header.packed_size()] = header.pack()
    sealed = replace(header, checksum=checksum(data[Format.CHECKED_FROM : header.metadata_bytes]))
    return sealed.pack() + data[Header.packed_size() :]


@pytest.mark.parametrize(
    "changes", [{"features": 1 << 20}, {"version": 2}, {"header_bytes": 400}, {"opcode": 60_000}]
)
def test_the_refusal_names_what_the_file_needs(changes):
    with pytest.raises(ModelFileError, match=r"needs sparse weights \(picoinfer 0.9\).*upgrade"):
        Model(newer(**changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": 1 << 20}, "feature bits 0x100000"),
        ({"version": 2}, "format version 2"),
        ({"opcode": 60_000}, "an operation of a newer version"),
    ],
)
def test_a_file_that_does_not_say_gets_what_can_be_told(changes, message):
    with pytest.raises(ModelFileError, match=message):
        Model(newer(needs=b"", **changes))
