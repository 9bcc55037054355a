"""Transformers in integers: opcodes 125 to 139."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..record import Operation, member
from .spatial import Scale


@dataclass(frozen=True)
class AttentionI8(Operation):
    """Inputs: queries, a token to a row; all keys; all values; perhaps a whole int16 mask.

    The operator's columns are the queries' heads. With K keys and heads of size S, each rounded up
    to a multiple of 16, scratch holds 12 K + 4 S bytes.
    """

    opcode: ClassVar[int] = 125
    logit_scale: Scale = member(Scale, "from a score to 1/4096 octaves; its shift is 0 or more")
    output_scale: Scale = member(Scale, "from the values' steps to the output's")
    queries: int = member("uint32_t", "rows in each batch")
    keys: int = member("uint32_t", "in each batch")
    mask_steps: tuple[int, ...] = member("uint32_t", "elements between batches, heads, queries", 3)
    size: int = member("uint16_t", "of a head")
    key_heads: int = member("uint16_t", "each serves a run of the queries' heads")
    value_zero_point: int = member("int8_t", "queries have none, and the keys' plays no part")
    output_zero_point: int = member("int8_t", "added last")
    spare_bits: int = member("uint8_t", "the largest weight is 2 ^ (15 - spare_bits)")


@dataclass(frozen=True)
class ChannelSum(Operation):
    """(left * a + right * b + offset) >> shift, as int16. Each column has `channels` elements.

    The weights hold int32 a[channels], b[channels], offset[channels].
    """

    opcode: ClassVar[int] = 126
    element_bytes: tuple[int, ...] = member("uint8_t", "1 or 2, for each input", 2)
    shift: int = member("uint8_t", "up to 30")


@dataclass(frozen=True)
class ChannelNorm(Operation):
    """Each column's channels are brought to a length of 2 ^ 15, then (x * gain + offset) >> shift.

    An 8-bit input is first multiplied by 256. The weights hold int32 gain[channels] and
    offset[channels].
    """

    opcode: ClassVar[int] = 127
    epsilon: tuple[int, ...] = member("uint32_t", "added to the squares' sum; low word first", 2)
    zero_point: int = member("int16_t", "the input's centre, unless that is its mean")
    centres: int = member("uint8_t", "1 subtracts the mean")
    element_bytes: tuple[int, ...] = member("uint8_t", "1 or 2, for the input and the output", 2)
    shift: int = member("uint8_t", "up to 30")


@dataclass(frozen=True)
class ChannelLookup(Operation):
    """From a byte to a byte. The weights hold the tables, then each channel's choice of one."""

    opcode: ClassVar[int] = 128
    tables: int = member("uint16_t", "of 256 bytes each")
