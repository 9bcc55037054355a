"""Float attention and the gated activation: opcodes 105 to 114."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..record import Operation, Record, member

# An attention's channels count its parts in these, which is how finely threads cut channels.
PART_CHANNELS = 16
# Scratch is for this many queries, each with this many scores.
TILE_QUERIES = 6
TILE_KEYS = 128


@dataclass(frozen=True)
class KeyCache(Record):
    """Keys and values, as [sequences][heads][blocks] blocks of 16 tokens.

    A block is: float key_scale[16], value_scale[16]; key[head_size][16]; value[16][head_size,
    rounded up to 16]. A causal operator's last inputs are int32 {position, length} and, for each
    rotary pair, a uint32 angle for one position, in 2^-32 turns.
    """

    heads: int = member("uint32_t", "heads of keys and values")
    head_size: int = member("uint32_t", "values in a head")
    capacity: int = member("uint32_t", "keys of a sequence; if causal, the most")
    sequence_rows: int = member("uint32_t", "the operator's rows for each sequence")
    pairs: int = member("uint32_t", "a head's values i and i + pairs turn with the position")
    magnitude: float = member("float", "a factor for the values that turn")
    key_type: int = member("uint8_t", "the `ElementType` float32, int16 or int8")
    value_type: int = member("uint8_t", "likewise")
    causal: int = member("uint8_t", "1 if row r is at position + r, and sees no later key")


@dataclass(frozen=True)
class StoreKeysF32(Operation):
    """Writes each row's keys and values into a cache. Inputs: keys, values."""

    opcode: ClassVar[int] = 105
    cache: KeyCache = member(KeyCache, "the output")
    key_offset: int = member("uint32_t", "floats before the keys in their row")
    value_offset: int = member("uint32_t", "floats before the values in their row")


@dataclass(frozen=True)
class AttendF32(Operation):
    """Attention of each row's queries. Inputs: queries, cache, and if not causal perhaps a mask.

    The query heads that share a head of keys are cut into parts, each counted as 16 channels.
    """

    opcode: ClassVar[int] = 106
    cache: KeyCache = member(KeyCache, "the second input")
    group: int = member("uint32_t", "query heads for each head of keys")
    parts: int = member("uint32_t", "parts of a group")
    scale: float = member("float", "a factor for the scores")
    mask_strides: tuple[int, ...] = member("uint32_t", "by sequence, head, query and key", 4)


@dataclass(frozen=True)
class GateF32(Operation):
    """function(gates) * values, for `columns` floats of each row. Inputs: gates, values."""

    opcode: ClassVar[int] = 107
    function: int = member("uint32_t", "the `Activation` SWISH, GELU or GELU_TANH")
    value_offset: int = member("uint32_t", "floats before the values in their row")
