"""The large matrices of language models, in float or with group-wise weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..record import Operation, Record, member


@dataclass(frozen=True)
class MatrixLayout(Record):
    """Panels of 16 channels, each opening with float bias[16] if `biased`.

    With 32 `weight_bits`, float weights[depth][16] follow. With 16 they are bfloat16, in
    uint32 pairs[depth][8] that hold channel c in the low half and c + 8 in the high half.
    With 4, 5, 6 or 8, each group is float16 scales[16] and then its blocks of 32 depths. A block
    is eight quads, and a quad is [16 channels][4 depths]. Weights of 8 bits are int8
    quads[8][64]. Narrower ones are raised by 2^(bits - 1). Their low four bits come first, as
    uint8 [4][64] with quad 2j in the low half of row j and quad 2j + 1 in the high half. With 5
    bits, uint8 [64] follows, with quad q in bit q. With 6, uint8 [2][64] follows, with quad
    4j + i in bits 2i and 2i + 1 of row j.
    """

    depth: int = member("uint32_t", "weights for each channel")
    group_blocks: int = member("uint16_t", "blocks that share a scale; the last group may be short")
    biased: int = member("uint8_t", "1 if a panel opens with a bias")


@dataclass(frozen=True)
class QuantizeBlocks(Operation):
    """Rows of floats to blocks of int8 stored[32], float scale, and int32 sum of `stored`."""

    opcode: ClassVar[int] = 115
    depth: int = member("uint32_t", "floats in a row")


@dataclass(frozen=True)
class DenseGrouped(Operation):
    """Rows of blocks times group-wise weights, giving floats."""

    opcode: ClassVar[int] = 116
    matrix: MatrixLayout = member(MatrixLayout, "the weights")


@dataclass(frozen=True)
class DenseF32(Operation):
    """Rows of floats times float32 or bfloat16 weights."""

    opcode: ClassVar[int] = 117
    matrix: MatrixLayout = member(MatrixLayout, "the weights")


@dataclass(frozen=True)
class Embedding(Operation):
    """For each int32 index, the weights of that channel as floats."""

    opcode: ClassVar[int] = 118
    matrix: MatrixLayout = member(MatrixLayout, "the weights")
