"""The references of attention, against formulas written out a token and a head at a time."""

import numpy as np
import pytest

from picoinfer.graph import Builder, GraphError, Tensor, evaluate_node
from picoinfer.graph.ops.attention import Attention, CausalAttention, Heads, Rope
from picoinfer.graph.ops.key_value_cache import CacheType

HEADS = Heads(4, 2, 6)


def evaluate(op, *arrays):
    builder = Builder()
    builder.add(op, *(Tensor("x", each.shape, each.dtype) for each in arrays))
    return evaluate_node(builder.nodes[0], arrays)


def plain_attention(queries, keys, values, mask):
    result = np.zeros(queries.shape)
    for token, head in np.ndindex(queries.shape[:2]):
        weights = np.exp(0.4 * keys[:, head // 2] @ queries[token, head] + mask[token])
        result[token, head] = weights @ values[:, head // 2] / weights.sum()
    return result.reshape(len(queries), -1)


def turned(heads, frequencies):
    turns = np.exp(1j * np.outer(np.arange(len(heads)), frequencies))[:, None]
    pairs = 1.1 * (heads[..., :2] + 1j * heads[..., 2:4]) * turns
    return np.concatenate([pairs.real, pairs.imag, heads[..., 4:]], -1)


@pytest.mark.parametrize(
    ("cache", "tolerance"),
    [
        (CacheType.FLOAT32, 1e-5),
        (CacheType.INT16, 3e-4),
        (CacheType.MIXED, 0.02),
        (CacheType.INT8, 0.05),
    ],
)
def test_causal_attention_in_chunks_is_masked_attention_of_the_whole(cache, tolerance):
    tokens = np.random.default_rng(0).standard_normal((21, 48), np.float32)
    queries, keys, values = np.split(tokens.reshape(21, 8, 6), [4, 6], 1)
    rope = Rope((1.0, 0.03), 1.1)
    mask = np.triu(np.full((21, 21), -np.inf), 1)
    expected = plain_attention(
        turned(queries, rope.frequencies), turned(keys, rope.frequencies), values, mask
    )
    op = CausalAttention(HEADS, 0.4, 21, cache, rope)
    state = np.zeros(op.layout.shape, np.uint8)
    for position, length in ((0, 5), (5, 1), (6, 12), (18, 3)):
        chunk = np.resize(tokens[position:], (12, 48))
        result, state = evaluate(op, chunk, state, np.array([position, length], np.int32))
        np.testing.assert_allclose(result[:length], expected[position:][:length], atol=tolerance)
    with pytest.raises(GraphError, match="outside a context of 21"):
        evaluate(op, chunk, state, np.array([21, 1], np.int32))


def test_attention_adds_its_mask_in_each_batch():
    rng = np.random.default_rng(1)
    shapes = [(2, 3, 24), (2, 5, 12), (2, 5, 12), (2, 1, 3, 5)]
    *sources, mask = (rng.standard_normal(shape, np.float32) for shape in shapes)
    (result,) = evaluate(Attention(HEADS, 0.4), *sources, mask)
    for batch in range(2):
        heads = (each[batch].reshape(each.shape[1], -1, 6) for each in sources)
        expected = plain_attention(*heads, mask[batch, 0])
        np.testing.assert_allclose(result[batch], expected, atol=1e-5)
