"""Cortex-M55 and M85."""

from .target import Target

TARGET = Target("cortex-m55", megahertz=200)
