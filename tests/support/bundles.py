"""Small bundles of a few operators."""

from dataclasses import replace

import numpy as np

from picoinfer.converters.budget import Budget
from picoinfer.converters.conversion import compile_bundle
from picoinfer.graph import Builder, Bundle, Entry, State, Tensor
from picoinfer.graph.bundle import span_tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.convolution import Conv
from picoinfer.graph.ops.tokens import LastToken
from picoinfer.graph.ops.window import Window
from picoinfer.platforms.targets import find_target

FLOAT32 = np.dtype(np.float32)


def bundled(bundle, target="cpu", **budget):
    return compile_bundle(bundle, find_target(target), Budget(**budget)).data


def residual_bundle(rng, layers=3, width=32, context=40, attachments=None):
    """Each token alone goes through the layers. "last" and "one" give a row, and "each" all."""
    matrices = [rng.standard_normal((width, 1, 1, width), np.float32) / 8 for _ in range(layers)]
    bias = Tensor.constant("bias", np.ones(width, np.float32))

    def entry(name, count):
        builder, span = Builder(), span_tensor()
        rows = source = Tensor("rows", (1, count, 1, width), FLOAT32)
        for matrix in matrices:
            product = builder.add(Conv(Window()), rows, Tensor.constant("w", matrix), bias)
            rows = builder.add(Binary(BinaryFunction.ADD), rows, product)
        result = builder.add(LastToken(), rows, span) if name == "last" else rows
        return Entry(name, builder.graph([source, span], [result]), count)

    entries = (entry("last", 16), entry("one", 1), entry("each", 4))
    return Bundle(entries, context, attachments or {})


def attention_bundle(op, lengths):
    """An entry point for each length, named for it, from joined projections to their attention."""
    cache = op.layout.tensor("cache")

    def entry(count):
        builder, span = Builder(), span_tensor()
        source = Tensor("projections", (count, sum(op.heads.widths)), FLOAT32)
        result, following = builder.add_all(op, source, cache, span)
        graph = builder.graph([source, span], [result])
        return Entry(str(count), replace(graph, states=(State(cache, following, None),)), count)

    return Bundle(tuple(map(entry, lengths)), op.context)
