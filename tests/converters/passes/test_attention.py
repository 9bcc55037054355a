"""Attention is recognized in exporters' spellings, and only where it gives the same result."""

from collections import Counter

import numpy as np
import pytest
from encoder_models import Size, Spelling, sentences, text_encoder
from onnx_models import assert_matches_onnx_runtime, floats, model_of, node, optimized

from picoinfer.graph.ops.attention import Attention

SPELLINGS = [
    Spelling("separate", "scores", "additive"),
    Spelling("separate", "queries", "expanded", 17),
    Spelling("separate", "both", "guarded", 20),
    Spelling("fused", "both", None, 17),
    Spelling("split", "queries", "where"),
    Spelling("interleaved", "scores", "relative"),
    Spelling("fused", "operator", "expanded", 23),
]


def kinds(graph):
    return Counter(type(each.op).__name__ for each in graph.nodes)


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("spelling", SPELLINGS, ids=str)
def test_a_layer_is_six_products_around_one_attention(spelling, batch):
    size = Size(batch=batch)
    model = text_encoder(spelling, size)
    graph = optimized(model)
    counts = kinds(graph)
    assert (counts["Attention"], counts["Conv"], counts["Norm"]) == (2, 12, 5)
    assert not {"MatMul", "Softmax", "Transpose", "Slice", "Broadcast", "Reduce"} & set(counts)
    if spelling.mask not in (None, "relative"):
        masks = {each.inputs[3].shape for each in graph.nodes if isinstance(each.op, Attention)}
        assert masks == {(batch, 1, 1, size.tokens)}
    assert_matches_onnx_runtime(model, *(each[0] for each in sentences(size, 1, 0).values()))


def attention_of(middle, shapes, outputs="y", constants=None):
    """`middle` leads from the scores "s" to the weights "w"."""
    nodes = [node("MatMul", "q k", "s"), *middle, node("MatMul", "w v", "y")]
    return model_of(nodes, dict(zip("qkvm", shapes, strict=False)), outputs, constants)


PLAIN = [(2, 3, 5, 4), (2, 3, 4, 5), (2, 3, 5, 4)]
SOFTMAX = [node("Softmax", "s", "w")]
FILLED = [node("Where", "c fill s", "t"), node("Softmax", "t", "w")]
SCALED = [node("Add", "m s", "t"), node("Mul", "t gain", "u"), node("Softmax", "u", "w")]
BY_WINDOWS = [
    node("Reshape", "s apart", "t"),
    node("Sub", "t m", "u"),
    node("Reshape", "u together", "x"),
    node("Softmax", "x", "w"),
]
ABOVE_DIAGONAL = np.triu(np.ones((5, 5), bool), 1)
FUSED = {
    "operator on tokens": model_of(
        [node("Attention", "q k v", q_num_heads=4, kv_num_heads=2, is_causal=1)],
        {"q": (2, 5, 16), "k": (2, 5, 8), "v": (2, 5, 8)},
        opset=23,
    ),
    "operator with flags": model_of(
        [node("Greater", "m zero", "flags"), node("Attention", "q k v flags")],
        {"q": (1, 2, 5, 4), "k": (1, 2, 9, 4), "v": (1, 2, 9, 4), "m": (5, 9)},
        constants={"zero": np.float32(0)},
        opset=23,
    ),
    "one head": attention_of(SOFTMAX, [(5, 4), (4, 7), (7, 4)]),
    "shared keys": attention_of(SOFTMAX, [(2, 3, 5, 4), (2, 1, 4, 7), (2, 1, 7, 4)]),
    "five axes": attention_of(
        SCALED, [*((2, *each) for each in PLAIN), (2, 1, 1, 5)], "y", {"gain": np.float32(3)}
    ),
    "causal": attention_of(FILLED, PLAIN, "y", {"c": ABOVE_DIAGONAL, "fill": np.float32(-np.inf)}),
    "windows": attention_of(
        BY_WINDOWS,
        [(6, 5, 4), (6, 4, 5), (6, 5, 4), (2, 1, 1, 5)],
        constants={"apart": [2, 3, 5, 5], "together": [6, 5, 5]},
    ),
}
KEPT = {
    "weights are an output": attention_of(SOFTMAX, PLAIN, "y w"),
    "softmax over queries": attention_of([node("Softmax", "s", "w", axis=2)], PLAIN),
    "logarithm": attention_of([node("LogSoftmax", "s", "w")], PLAIN),
    "wider values": attention_of(SOFTMAX, [*PLAIN[:2], (2, 3, 5, 6)]),
    "a fill that hides nothing": attention_of(
        FILLED, PLAIN, "y", {"c": ABOVE_DIAGONAL, "fill": np.float32(-1)}
    ),
    "negative scale": attention_of(SCALED, [*PLAIN, (5,)], "y", {"gain": np.float32(-1)}),
}


@pytest.mark.parametrize("name", [*FUSED, *KEPT])
def test_only_what_attention_computes_is_fused(name):
    model, rng = (FUSED | KEPT)[name], np.random.default_rng(0)
    graph = optimized(model)
    assert kinds(graph)["Attention"] == (name in FUSED)
    assert_matches_onnx_runtime(model, *(floats(rng, *each.shape) for each in graph.inputs))


def test_a_projection_that_others_read_is_not_computed_twice():
    rng = np.random.default_rng(0)
    nodes = [
        node("MatMul", "x weights", "p"),
        node("Split", "p", "q t v", axis=1, num_outputs=3),
        node("Transpose", "t", "k"),
        node("MatMul", "q k", "s"),
        *SOFTMAX,
        node("MatMul", "w v", "y"),
    ]
    model = model_of(nodes, {"x": (5, 4)}, "y p", {"weights": floats(rng, 4, 12)})
    counts = kinds(optimized(model))
    assert (counts["Attention"], counts["Conv"]) == (1, 1)
    assert_matches_onnx_runtime(model, floats(rng, 5, 4))
