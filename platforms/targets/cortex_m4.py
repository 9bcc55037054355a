"""Cortex-M4, M7 and M33."""

from .target import Target

TARGET = Target("cortex-m4", megahertz=100)
