"""Attention over many runs, and at its limits. test_primitives.py sweeps its shapes."""

import numpy as np
import pytest
from bundles import attention_bundle, bundled
from graphs import assert_matches_reference, assert_same, compiled, random_array

from picoinfer.converters.budget import SMALLEST
from picoinfer.graph import Builder, Tensor
from picoinfer.graph.ops.attention import Attention, CausalAttention, Heads, Rope
from picoinfer.graph.ops.gate import GATE_FUNCTIONS, Gate
from picoinfer.graph.ops.key_value_cache import CacheType
from picoinfer.graph.ops.reduction import Reduce, ReduceFunction
from picoinfer.runtime import Model, PicoinferError

FLOAT32 = np.dtype(np.float32)
ROPE = Rope(tuple(1e4 ** -np.linspace(0, 1, 12, endpoint=False)))


def in_chunks(model, tokens, entry, length):
    model.reset()
    starts = range(0, len(tokens), length)
    return np.concatenate([model.run_entry(entry, tokens[at : at + length])[0] for at in starts])


def whole_reference(op, tokens):
    empty = np.zeros(op.layout.shape, np.uint8)
    return op.compute([tokens, empty, np.int32([0, len(tokens)])])[0]


@pytest.mark.parametrize("kernels", ["portable", "best"])
@pytest.mark.parametrize("cache", CacheType)
@pytest.mark.parametrize("heads", [Heads(6, 2, 24), Heads(7, 1, 32), Heads(2, 2, 24)])
def test_a_token_has_the_same_bits_whatever_the_chunks_and_threads(heads, cache, kernels):
    op = CausalAttention(heads, 0.4, 300, cache, ROPE)
    data = bundled(attention_bundle(op, [1, 50]))
    tokens = np.random.default_rng(0).standard_normal((300, sum(heads.widths)), np.float32)
    wanted = in_chunks(Model(data, kernels=kernels), tokens, "1", 1)
    # A turned key may round to the other side of a step.
    tolerance = 0.02 if cache is CacheType.INT8 else 1e-4
    np.testing.assert_allclose(wanted, whole_reference(op, tokens), atol=tolerance)
    for threads, entry, length in [(3, "1", 1), (1, "50", 50), (3, "50", 37), (2, "50", 2)]:
        model = Model(data, threads, kernels=kernels)
        in_chunks(model, np.full_like(tokens, np.inf), "50", 50)
        np.testing.assert_array_equal(in_chunks(model, tokens, entry, length), wanted)


def run_at(op, projections, span):
    """One run on a cache that is not kept."""
    builder = Builder()
    source, where = Tensor("x", projections.shape, FLOAT32), Tensor("span", (2,), span.dtype)
    empty = Tensor.constant("cache", np.zeros(op.layout.shape, np.uint8))
    result, cache = builder.add_all(op, source, empty, where)
    return Model(compiled(builder.graph([source, where], [result, cache]))).run(projections, span)


def test_keys_turn_accurately_far_into_a_long_context():
    op = CausalAttention(Heads(1, 1, 24), 1, 2**17, CacheType.INT16, ROPE)
    projections, position = np.ones((16, 72), np.float32), 2**17 - 16
    _, cache = run_at(op, projections, np.int32([position, 16]))
    keys, _ = op.layout.loaded(np.ascontiguousarray(cache[:, -1:]), 16)
    np.testing.assert_allclose(keys[0], ROPE.apply(np.ones((16, 1, 24)), position)[:, 0], atol=2e-4)


@pytest.mark.parametrize("position", [-1, 17, 2**31 - 1])
def test_a_span_outside_the_cache_fails_the_run(position):
    op = CausalAttention(Heads(1, 1, 8), 1, 20)
    with pytest.raises(PicoinferError, match="index"):
        run_at(op, np.ones((4, 24), np.float32), np.int32([position, 4]))


@pytest.mark.parametrize("hidden", [-1e4, np.finfo(np.float32).min, -np.inf])
def test_padding_weighs_nothing_wherever_it_lies(hidden):
    rng, builder = np.random.default_rng(0), Builder()
    source = Tensor("x", (2, 300, 48), FLOAT32)
    mask = np.zeros((2, 1, 1, 300), np.float32)
    mask[0, ..., :140] = mask[1, ..., 9:] = hidden
    result = builder.add(Attention(Heads(2, 2, 8), 0.4), source, Tensor.constant("mask", mask))
    model, tokens = Model(compiled(builder.graph([source], [result]))), random_array(source, rng)
    (got,) = model.run(tokens)
    for batch, kept in enumerate([slice(140, None), slice(9)]):
        wanted = Attention(Heads(2, 2, 8), 0.4).compute([tokens[batch, kept]])[0]
        assert_same([got[batch, kept]], [wanted.astype(np.float32)])


def test_scores_that_keep_rising_by_hundreds_do_not_overflow():
    rng, builder = np.random.default_rng(0), Builder()
    inputs = [np.float32([[1], [-1], [0.01]]), np.arange(400, dtype=np.float32)[:, None] * 2]
    inputs.append(rng.standard_normal((400, 1), np.float32))
    sources = [Tensor(name, x.shape, FLOAT32) for name, x in zip("qkv", inputs, strict=True)]
    graph = builder.graph(sources, [builder.add(Attention(Heads(1, 1, 1), 1), *sources)])
    assert_matches_reference(graph, rng, inputs=inputs)


def test_a_tight_budget_holds_neither_the_scores_nor_all_results():
    rng, builder = np.random.default_rng(0), Builder()
    source = Tensor("x", (1, 512, 32), FLOAT32)
    attended = builder.add(Attention(Heads(2, 2, 16), 0.25), source, source, source)
    graph = builder.graph([source], [builder.add(Reduce(ReduceFunction.SUM, (2,)), attended)])
    tight, tokens = Model(compiled(graph, ram=SMALLEST)), random_array(source, rng)
    # The input, and the keys and values in their blocks.
    assert tight.describe().ram_bytes < 3.5 * source.nbytes
    np.testing.assert_array_equal(tight.run(tokens)[0], Model(compiled(graph)).run(tokens)[0])
    assert_matches_reference(graph, rng, ram=SMALLEST)


@pytest.mark.parametrize("kernels", ["portable", "best"])
@pytest.mark.parametrize("function", GATE_FUNCTIONS)
def test_a_gate_is_accurate_far_out_and_the_same_wherever_threads_cut_it(function, kernels):
    gates = np.linspace(-120, 120, 30001, dtype=np.float32)[None]
    builder, source = Builder(), Tensor("x", gates.shape, FLOAT32)
    data = compiled(builder.graph([source], [builder.add(Gate(function), source, source)]))
    (got,) = Model(data, kernels=kernels).run(gates)
    np.testing.assert_allclose(got, Gate(function).compute([gates, gates])[0], 2e-6, 3e-6)
    np.testing.assert_array_equal(Model(data, 3, kernels=kernels).run(gates)[0], got)
