"""Seeded convolutions whose weights lie on a 4- or 2-bit grid."""

from dataclasses import replace

import numpy as np
from graphs import random_filter_graph

from picoinfer.graph import Node, Quantization, Tensor


def narrowed(graph, rng, bits, *, stepped=False):
    """New weights for each node. `stepped` spreads each channel's grid over the int8 range."""

    def narrow(node):
        image, weights, bias = node.inputs
        half = 1 << (bits - 1)
        steps = rng.integers(1, 128 // half + 1, (len(weights.value), 1, 1, 1)) if stepped else 1
        values = (rng.integers(-half, half, weights.shape) * steps).astype(np.int8)
        spread = np.abs(weights.value.astype(int)).max(initial=1) / (half * np.ravel(steps))
        grid = Quantization.of(np.array(weights.grid.scales) * spread)
        bias = Tensor.constant("b", (bias.value / spread).astype(bias.dtype))
        return Node(node.op, (image, Tensor.constant("w", values, grid), bias), node.outputs, "c")

    return replace(graph, nodes=tuple(map(narrow, graph.nodes)))


def random_narrow_graph(rng, bits):
    """The sweep that every kernel for sub-byte weights must pass. Shallow layers stay at 8 bits."""
    return narrowed(random_filter_graph(rng), rng, bits, stepped=rng.random() < 0.3)
