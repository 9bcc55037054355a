"""A whole float recurrent layer: a 1x1 convolution over the sequence, then the cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...graph import Array, Builder, GraphError, Tensor
from ...graph.ops.convolution import Conv
from ...graph.ops.recurrent import Recurrent
from ...graph.ops.reshape import Reshape


@dataclass(frozen=True, eq=False)
class RecurrentLayer:
    """Weights are [gates * units, features or units], with the gates in the cell's order."""

    cell: Recurrent
    input_weights: Array
    recurrent_weights: Array
    bias: Array
    # The cell's own vectors; zeros by default.
    vectors: Array | None = None

    def build(
        self, builder: Builder, sequence: Tensor, states: Sequence[Tensor], *, name: str
    ) -> tuple[Tensor, ...]:
        """From [steps, batch, features] and the initial states to the cell's outputs."""
        if len(sequence.shape) != 3:
            raise GraphError(f"the sequence must have three axes, not the shape {sequence.shape}")
        steps, batch, features = sequence.shape
        width, units = self.recurrent_weights.shape
        vectors = np.zeros((self.cell.vectors, units)) if self.vectors is None else self.vectors

        def constant(role: str, data: Array) -> Tensor:
            return Tensor.constant(f"{name}/{role}", np.asarray(data, np.float32))

        rows = builder.add(Reshape((1, steps * batch, 1, features)), sequence, name=f"{name}/rows")
        weights = constant("input_weights", self.input_weights[:, None, None, :])
        shares = builder.add(Conv(), rows, weights, constant("bias", self.bias), name=f"{name}/in")
        return builder.add_all(
            self.cell,
            builder.add(Reshape((steps, batch, width)), shares, name=f"{name}/shares"),
            constant("recurrent_weights", self.recurrent_weights),
            constant("vectors", vectors),
            *states,
            name=name,
        )
