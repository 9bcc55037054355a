"""ONNX encoders with random weights, in the spellings that exporters write."""

from dataclasses import dataclass

import numpy as np
from onnx_models import floats, model_of, node

LOWEST = np.finfo(np.float32).min
VOCABULARY = 60


@dataclass(frozen=True)
class Spelling:
    # "separate"; "fused" as timm; "split" with a Split node; "interleaved" a head at a time.
    projections: str = "separate"
    # "scores", "queries", "both", or "operator" for ONNX's Attention.
    scale: str = "scores"
    # None; "additive"; "expanded" to every query; "where" on the scores; "guarded" as PyTorch's
    # scaled_dot_product_attention; "relative" with a bias for each pair of tokens.
    mask: str | None = "additive"
    # LayerNormalization exists from 17 on, Gelu from 20 and Attention from 23.
    opset: int = 14


@dataclass(frozen=True)
class Size:
    tokens: int = 12
    width: int = 32
    heads: int = 2
    layers: int = 2
    batch: int = 1


DEIT_TINY = Size(tokens=197, width=192, heads=3, layers=12)
TIMM = Spelling("fused", "both", None, 17)


class _Writer:
    def __init__(self, spelling, size):
        self.spelling, self.size = spelling, size
        self.rng = np.random.default_rng(0)
        self.nodes, self.constants = [], {}

    def add(self, op_type, *inputs, count=1, **attributes):
        """An input that is not a name becomes a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [f"{op_type}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(node(op_type, " ".join(names), " ".join(outputs), **attributes))
        return outputs if count > 1 else outputs[0]

    def constant(self, value):
        value, name = np.asarray(value), f"constant_{len(self.constants)}"
        self.constants[name] = value.astype(np.float32) if value.dtype.kind == "f" else value
        return name

    def model(self, inputs, result):
        nodes = [*self.nodes, node("Identity", result, "y")]
        return model_of(nodes, inputs, "y", self.constants, self.spelling.opset)

    def linear(self, x, depth, units, offset=0):
        weights = floats(self.rng, depth, units) / depth**0.5
        bias = 0.1 * floats(self.rng, units) + offset * (np.arange(units) == 0)
        return self.add("Add", bias, self.add("MatMul", x, weights))

    def norm(self, x, loudness=0):
        """Its gains and biases make up for a first channel of that `loudness`, as BERT's do."""
        width = self.size.width
        gain, bias = 0.1 * floats(self.rng, 2, width) + [[1], [0]]
        if loudness:
            bias += gain * loudness / width
            gain *= loudness / width**0.5
            gain[0] = bias[0] = 0.1
        if self.spelling.opset >= 17:
            return self.add("LayerNormalization", x, gain, bias, epsilon=1e-6)
        centred = self.add("Sub", x, self.add("ReduceMean", x, axes=[-1]))
        variance = self.add("ReduceMean", self.add("Pow", centred, 2.0), axes=[-1])
        normal = self.add("Div", centred, self.add("Sqrt", self.add("Add", variance, 1e-12)))
        return self.add("Add", self.add("Mul", normal, gain), bias)

    def gelu(self, x):
        if self.spelling.opset >= 20:
            return self.add("Gelu", x)
        gate = self.add("Add", self.add("Erf", self.add("Div", x, 2**0.5)), 1.0)
        return self.add("Mul", self.add("Mul", x, gate), 0.5)

    def feed_forward(self, x, loudness=0):
        width = self.size.width
        return self.linear(self.gelu(self.linear(x, width, 4 * width)), 4 * width, width, loudness)

    def heads(self, x):
        """Queries, keys and values as [batch, heads, tokens, size]."""
        size, kind = self.size, self.spelling.projections
        leading, width = [size.batch, size.tokens], size.width
        if kind == "separate":
            parts = [self.linear(x, width, width) for _ in "qkv"]
        elif kind == "split":
            parts = self.add(
                "Split", self.linear(x, width, 3 * width), [width] * 3, axis=2, count=3
            )
        elif kind == "interleaved":
            joined = self.add(
                "Reshape", self.linear(x, width, 3 * width), [*leading, size.heads, -1]
            )
            parts = self.add("Split", joined, [width // size.heads] * 3, axis=3, count=3)
        else:
            joined = self.linear(x, width, 3 * width)
            joined = self.add("Reshape", joined, [*leading, 3, size.heads, -1])
            joined = self.add("Transpose", joined, perm=[2, 0, 3, 1, 4])
            parts = self.add("Split", joined, [1, 1, 1], axis=0, count=3)
            return [self.add("Squeeze", part, [0]) for part in parts]
        parts = [self.add("Reshape", part, [*leading, size.heads, -1]) for part in parts]
        return [self.add("Transpose", part, perm=[0, 2, 1, 3]) for part in parts]

    def mask(self, flags):
        kind, size = self.spelling.mask, self.size
        flags = self.add("Unsqueeze", flags, [1, 2])
        if kind in ("expanded", "where", "guarded"):
            flags = self.add("Expand", flags, [size.batch, 1, size.tokens, size.tokens])
        if kind == "where":
            return self.add("Equal", flags, 0)
        if kind == "guarded":
            return self.add("Where", self.add("Cast", flags, to=9), 0.0, -np.inf)
        hidden = self.add("Sub", 1.0, self.add("Cast", flags, to=1))
        if kind == "expanded":
            return self.add("Where", self.add("Cast", hidden, to=9), LOWEST, hidden)
        return self.add("Mul", hidden, LOWEST if kind == "additive" else -1e4)

    def weights(self, queries, keys, mask):
        size, spelling = self.size, self.spelling
        root, keys = (
            (size.width / size.heads) ** 0.5,
            self.add("Transpose", keys, perm=[0, 1, 3, 2]),
        )
        if spelling.scale == "both":
            queries, keys = (self.add("Mul", each, root**-0.5) for each in (queries, keys))
        elif spelling.scale == "queries":
            queries = self.add("Div", queries, root)
        scores = self.add("MatMul", queries, keys)
        if spelling.scale == "scores":
            scores = self.add("Div", scores, root)
        if spelling.mask == "relative":
            scores = self.add("Add", scores, floats(self.rng, size.heads, size.tokens, size.tokens))
        if spelling.mask == "where":
            scores = self.add("Where", mask, LOWEST, scores)
        elif mask:
            scores = self.add("Add", scores, mask)
        weights = self.add("Softmax", scores, axis=-1)
        if spelling.mask == "guarded":
            return self.add("Where", self.add("IsNaN", weights), 0.0, weights)
        return weights

    def attention(self, x, mask=None):
        size, (queries, keys, values) = self.size, self.heads(x)
        if self.spelling.scale == "operator":
            mixed = self.add("Attention", queries, keys, values, *[mask] * bool(mask))
        else:
            mixed = self.add("MatMul", self.weights(queries, keys, mask), values)
        mixed = self.add("Transpose", mixed, perm=[0, 2, 1, 3])
        mixed = self.add("Reshape", mixed, [size.batch, size.tokens, size.width])
        return self.linear(mixed, size.width, size.width)


def text_encoder(spelling=Spelling(), size=Size(), loudness=0):
    """As BERT: "ids" and "mask" in, and a vector for each token out."""
    writer = _Writer(spelling, size)
    x = writer.add("Gather", floats(writer.rng, VOCABULARY, size.width), "ids")
    x = writer.norm(writer.add("Add", x, floats(writer.rng, 1, size.tokens, size.width)))
    mask = spelling.mask and writer.mask("mask")
    for _ in range(size.layers):
        x = writer.norm(writer.add("Add", writer.attention(x, mask), x))
        x = writer.norm(writer.add("Add", writer.feed_forward(x, loudness), x), loudness)
    example = np.zeros((size.batch, size.tokens), np.int64)
    return writer.model({"ids": example, "mask": example}, x)


def sentences(size, count, seed):
    """Padded to several lengths, with a first axis of `count`."""
    rng = np.random.default_rng(seed)
    mask = np.arange(size.tokens) < rng.integers(2, size.tokens + 1, (count, size.batch, 1))
    return {"ids": rng.integers(1, VOCABULARY, mask.shape) * mask, "mask": mask.astype(np.int64)}


def vision_transformer(size=DEIT_TINY, patch=16, classes=1000, spelling=TIMM):
    """As PyTorch exports timm's: an NCHW "image" in, and the class token's logits out."""
    writer, width = _Writer(spelling, size), size.width
    side = patch * round((size.tokens - 1) ** 0.5)
    filters = floats(writer.rng, width, 3, patch, patch) / (3 * patch**2) ** 0.5
    x = writer.add("Conv", "image", filters, floats(writer.rng, width), strides=[patch, patch])
    x = writer.add("Transpose", writer.add("Reshape", x, [1, width, -1]), perm=[0, 2, 1])
    x = writer.add("Concat", floats(writer.rng, 1, 1, width), x, axis=1)
    x = writer.add("Add", x, floats(writer.rng, 1, size.tokens, width))
    for _ in range(size.layers):
        x = writer.add("Add", x, writer.attention(writer.norm(x)))
        x = writer.add("Add", x, writer.feed_forward(writer.norm(x)))
    first = writer.add("Gather", writer.norm(x), 0, axis=1)
    head = floats(writer.rng, classes, width) / width**0.5
    logits = writer.add("Gemm", first, head, floats(writer.rng, classes), transB=1)
    return writer.model({"image": (1, 3, side, side)}, logits)
