"""Stand-ins for a model's inputs, for the readers of user data."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Spec:
    shape: tuple
    type_name: str = "uint8"
    scale: float = 0.0
    zero_point: int = 0
    name: str = "x"

    @property
    def dtype(self):
        return np.dtype(self.type_name)
