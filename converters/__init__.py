"""Convert a model to a `.pinf` file."""

from .conversion import Conversion, convert

__all__ = ["Conversion", "convert"]
