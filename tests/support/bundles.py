"""Small bundles with random weights."""

from dataclasses import replace

import numpy as np

from picoinfer.converters.budget import Budget
from picoinfer.converters.conversion import compile_bundle
from picoinfer.graph import Builder, Bundle, Entry, State, Tensor
from picoinfer.graph.bundle import span_tensor
from picoinfer.graph.ops.attention import CausalAttention, Heads, Rope
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.convolution import Conv
from picoinfer.graph.ops.dense import Grouping, Matrix
from picoinfer.graph.ops.gate import Gate
from picoinfer.graph.ops.normalization import Norm, NormKind
from picoinfer.graph.ops.tokens import LastToken
from picoinfer.graph.ops.unary import UnaryFunction
from picoinfer.graph.ops.window import Window
from picoinfer.platforms.targets import find_target

FLOAT32 = np.dtype(np.float32)
ADD = Binary(BinaryFunction.ADD)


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
            rows = builder.add(ADD, rows, product)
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


def decoder_bundle(
    rng, layers=3, width=64, hidden=192, vocabulary=600, context=48, chunk=16, tied=True, heads=None
):
    """A Llama with random 4-bit weights: "prefill", "decode" and "score"."""
    heads = heads or Heads(4, 2, width // 4)
    attention = CausalAttention(heads, 0.25, context, rope=Rope((1.0, 0.1, 0.01)))

    def matrix(channels, depth):
        stored = rng.integers(-8, 8, (channels, depth), np.int8)
        scales = np.full((channels, depth // 32), 0.2 / depth**0.5, np.float16)
        return Matrix.of_groups("w", stored, scales, Grouping(4))

    shapes = ((sum(heads.widths), width), (width, width), (2 * hidden, width), (width, hidden))
    matrices = [[matrix(*shape) for shape in shapes] for _ in range(layers)]
    table = matrix(vocabulary, width)
    head = table if tied else matrix(vocabulary, width)
    gains = [
        Tensor.constant("gain", rng.random(width, np.float32) + 0.5) for _ in range(2 * layers + 1)
    ]

    def entry(name, count):
        builder, span, states = Builder(), span_tensor(), []
        tokens, gain = Tensor("tokens", (count,), np.dtype(np.int32)), iter(gains)

        def normed(rows):
            return builder.add(Norm(NormKind.RMS, 1, 1e-5), rows, next(gain))

        rows = table.look_up(builder, tokens)
        for mixer, merger, widener, narrower in matrices:
            cache = attention.layout.tensor("cache")
            mixed = mixer.multiply(builder, normed(rows))
            seen, following = builder.add_all(attention, mixed, cache, span)
            states.append(State(cache, following, None))
            rows = builder.add(ADD, rows, merger.multiply(builder, seen))
            gated = builder.add(Gate(UnaryFunction.SWISH), widener.multiply(builder, normed(rows)))
            rows = builder.add(ADD, rows, narrower.multiply(builder, gated))
        rows = builder.add(LastToken(), rows, span) if name == "prefill" else rows
        graph = builder.graph([tokens, span], [head.multiply(builder, normed(rows), name="logits")])
        return Entry(name, replace(graph, states=tuple(states)), count)

    entries = (entry("prefill", chunk), entry("decode", 1), entry("score", 4))
    return Bundle(entries, context, {"note": b"random weights"})
