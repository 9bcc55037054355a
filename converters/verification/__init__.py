"""Compare a converted model with its source, as `picoinfer verify` does."""

from .comparison import verify
from .findings import Accuracy, LayerFinding, OutputFinding, Verification

__all__ = ["Accuracy", "LayerFinding", "OutputFinding", "Verification", "verify"]
