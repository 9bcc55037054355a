"""RV32IMC."""

from .target import Target

TARGET = Target("rv32", megahertz=160)
