"""Import TFLite models. Each module here holds the rules for a family of operators."""

from . import (  # noqa: F401  (importing a family registers its rules)
    blocks,
    control_flow,
    detection,
    elementwise,
    filters,
    indexing,
    recurrent,
    reductions,
    shapes,
    slicing,
    spectra,
    transposed,
    windows,
)
from .model import import_tflite as import_tflite, translate_file as translate_file
from .rules import RULES


def supported_operators() -> dict[str, str]:
    """Each operator's name, with its limits, or "" where it has none."""
    return {name: RULES[name].note for name in sorted(RULES)}
