"""Convert a model to a `.pinf` file, and compare that with its source."""

from .conversion import Conversion
from .pipeline import convert
from .shape_rules import CustomInput
from .verification.comparison import verify
from .verification.findings import Accuracy, LayerFinding, OutputFinding, Verification

__all__ = [
    "Accuracy",
    "Conversion",
    "CustomInput",
    "LayerFinding",
    "OutputFinding",
    "Verification",
    "convert",
    "verify",
]
