"""Cortex-M0, M0+ and M3."""

from .target import Target

TARGET = Target("cortex-m0", megahertz=48)
