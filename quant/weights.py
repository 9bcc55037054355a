"""The integer weights and bias of one layer, between grids that are chosen already."""

from __future__ import annotations

import numpy as np

from ..graph import Array, Node, Quantization, Tensor
from ..graph.ops.convolution import DepthwiseConv
from ..graph.ops.primitive import INT8, INT32, INT64
from .layers import as_weights, find_trained_grid, weight_matrix
from .moments import Moments
from .rounding import Rounded, corrected, covering_steps, round_nearest, round_weights

# In units of the accumulator. It leaves room for the products, and for a correction of the bias.
_LARGEST_BIAS = {8: 2.0**29, 16: 2.0**44}
# The finest unit of an accumulator, in steps of the output, that a multiplier's shift reaches.
_FINEST_UNIT = 2.0**-28


def quantize_layer(
    node: Node, image: Tensor, output: Tensor, bits: int, moments: Moments | None = None
) -> Node:
    """`node` in integers. Without `moments`, each weight is rounded to the nearest step."""
    weights = weight_matrix(node)
    bias = node.inputs[2].value.reshape(weights.shape[:2]).astype(np.float64)
    activation_bits = 8 * image.dtype.itemsize
    # Tiny or zero weights get a wider step, so that the bias is held, and held finely.
    least_unit = np.maximum(
        np.abs(bias) / _LARGEST_BIAS[activation_bits], output.grid.scale * _FINEST_UNIT
    )
    rounded = _round(node, weights, bits, np.maximum(least_unit / image.grid.scale, 1e-37), moments)
    axis = 3 if isinstance(node.op, DepthwiseConv) else 0
    grid = Quantization.of(rounded.steps, 0, axis)
    if moments:
        bias = bias + bias_correction(weights, rounded, moments)
    units = np.rint(bias.ravel() / (np.array(grid.scales) * image.grid.scale))
    limit = 2 * _LARGEST_BIAS[activation_bits]
    stored_bias = units.clip(-limit, limit).astype(INT32 if activation_bits == 8 else INT64)
    operands = (
        image,
        Tensor.constant(node.inputs[1].name, as_weights(rounded.integers.astype(INT8), node), grid),
        Tensor.constant(node.inputs[2].name, stored_bias),
    )
    return Node(node.op, operands, (output,), node.name)


def bias_correction(weights: Array, rounded: Rounded, moments: Moments) -> Array:
    """What gives each output channel the mean that it has in the float model."""
    return np.asarray(
        moments.drift + ((weights - rounded.real) * moments.mean[:, None]).sum(axis=2)
    )


def _round(
    node: Node, weights: Array, bits: int, least_steps: Array, moments: Moments | None
) -> Rounded:
    trained = find_trained_grid(node)
    if trained and trained.bits <= bits:
        return round_nearest(weights, np.maximum(trained.steps, least_steps), trained.bits)
    if moments is None:
        return round_nearest(weights, np.maximum(covering_steps(weights, bits), least_steps), bits)
    return round_weights(corrected(weights, moments), bits, least_steps, moments)
