"""Read users' files (arrays, pictures, sounds and labels) for a model's inputs."""

from .binding import read_inputs as read_inputs
from .files import find_samples as find_samples
from .labels import read_labels as read_labels
from .preprocessing import Preprocessing as Preprocessing, Resize as Resize
from .sample import DataError as DataError, InputSpec as InputSpec, Sample as Sample
