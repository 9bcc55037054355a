"""The integer transformer's kernels: near to the real functions, and exact at their limits."""

import numpy as np
import pytest
from firmware import emulate_many
from graphs import assert_matches_reference, assert_same, compiled
from primitive_cases import MAKERS

from picoinfer.graph import Builder, Quantization, Reference, Tensor
from picoinfer.graph.ops.attention import Heads
from picoinfer.graph.ops.byte_attention import ByteAttention
from picoinfer.graph.ops.channelwise import LONGEST_NORM, ChannelNorm
from picoinfer.graph.ops.normalization import NormKind
from picoinfer.runtime import Model

INT8, INT16 = np.dtype(np.int8), np.dtype(np.int16)


def steps_from_real(graph, inputs):
    """How far the C core is from the operator's float form, in steps of the output."""
    (only,) = graph.nodes
    given = dict(zip(graph.inputs, inputs, strict=True))
    real = [each.grid.dequantize(given.get(each, each.data)) for each in only.inputs]
    exact = only.output.grid.quantize(only.op.compute(real)[0], only.output.dtype)
    return np.abs(Model(compiled(graph)).run(*inputs)[0].astype(int) - exact).max()


@pytest.mark.parametrize("family", ["byte_attention", "channelwise"])
def test_results_are_within_an_8_bit_step_of_the_real_function(family):
    for seed in range(60):
        graph, inputs = MAKERS[family](np.random.default_rng(seed))
        # A wide output is within a sixteenth of that step.
        assert steps_from_real(graph, inputs) <= (1 if graph.outputs[0].dtype == INT8 else 16), seed


def extreme_attention(keys, size, value, zero_point):
    """Every product is -128 * -128, and every key has the largest weight."""
    grids = [Quantization.of(0.1), Quantization.of(0.1), Quantization.of(0.1, zero_point)]
    shapes = [(1, 3, size), (1, keys, size), (1, keys, size)]
    inputs = [
        Tensor(name, *each) for name, *each in zip("qkv", shapes, [INT8] * 3, grids, strict=True)
    ]
    builder = Builder()
    op = ByteAttention(Heads(1, 1, size), 1.0)
    output = builder.add(op, *inputs, quantization=Quantization.of(0.25))
    arrays = [
        np.full(shape, fill, INT8) for shape, fill in zip(shapes, (-128, -128, value), strict=True)
    ]
    return builder.graph(inputs, [output]), arrays


def extreme_attentions():
    for keys, size in ((512, 16), (513, 3), (2**14, 1), (1, 512)):
        yield extreme_attention(keys, size, -128, 127)
        yield extreme_attention(keys, size, 127, -128)


def extreme_norms():
    """The longest lines: flat, at both limits in turn, and with one loud channel."""
    for dtype in (INT8, INT16):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        lines = np.array([[low], [high], [low], [0]], dtype).repeat(LONGEST_NORM, 1)
        lines[2, ::2] = lines[3, 0] = high
        for kind in (NormKind.LAYER, NormKind.RMS):
            builder, x = Builder(), Tensor("x", lines.shape, dtype, Quantization.of(0.01))
            op = ChannelNorm(kind, 1e-12, (1.0,) * LONGEST_NORM, (0.5,) * LONGEST_NORM)
            output = builder.add(op, x, dtype=INT8, quantization=Quantization.of(0.1))
            yield builder.graph([x], [output]), [lines]


def test_no_sum_overflows_at_the_limits():
    for graph, inputs in (*extreme_attentions(), *extreme_norms()):
        assert_matches_reference(graph, None, inputs=inputs)
        assert steps_from_real(graph, inputs) <= 1


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_helium_attention_matches_the_reference(compiler):
    made = [MAKERS["byte_attention"](np.random.default_rng(seed)) for seed in range(40)]
    made += extreme_attentions()
    cases = [(compiled(graph, "cortex-m55"), inputs) for graph, inputs in made]
    for (graph, inputs), result in zip(
        made, emulate_many(cases, "mps3-an547", compiler), strict=True
    ):
        assert result.layers[-1].kernel == "pinf_attention_i8_helium"
        assert_same(result.outputs, Reference(graph).run(*inputs))
