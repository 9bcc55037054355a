"""Read users' files (arrays, pictures, sounds and labels) for a model's inputs."""

from .binding import read_inputs
from .files import find_samples
from .labels import read_labels
from .preprocessing import Preprocessing, Resize
from .sample import DataError, InputSpec, Sample

__all__ = [
    "DataError",
    "InputSpec",
    "Preprocessing",
    "Resize",
    "Sample",
    "find_samples",
    "read_inputs",
    "read_labels",
]
