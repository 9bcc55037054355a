"""Compare a converted model with its source, as `picoinfer verify` does."""

from .comparison import verify as verify
from .findings import (
    Accuracy as Accuracy,
    LayerFinding as LayerFinding,
    OutputFinding as OutputFinding,
    Verification as Verification,
)
