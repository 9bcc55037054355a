"""Convert a model to a `.pinf` file, and compare that with its source."""

from .conversion import Conversion, convert
from .verification import Verification, verify

__all__ = ["Conversion", "Verification", "convert", "verify"]
