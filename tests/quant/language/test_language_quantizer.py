"""The parts of a language model's quantizer, each against a direct computation."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from checkpoints import QWEN2, write_checkpoint
from language_reference import reference_logits
from scipy.special import log_softmax

from picoinfer.converters.importers.hf.checkpoint import open_decoder
from picoinfer.converters.importers.hf.config import read_config
from picoinfer.graph.ops.dense import Grouping
from picoinfer.quant.language.allocation import Options, allocate
from picoinfer.quant.language.balancing import balance
from picoinfer.quant.language.curvature import Curvature, Sweep
from picoinfer.quant.language.decoder import Role
from picoinfer.quant.language.layer_pass import LayerPass, NormPass
from picoinfer.quant.language.rounding import round_carefully, round_plainly
from picoinfer.quant.samples import silent

TOKENS = np.random.default_rng(0).integers(0, 320, (16, 32))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    return write_checkpoint(tmp_path_factory.mktemp("tiny"), QWEN2, rope_scaling=yarn, **heads)


@pytest.fixture(scope="module")
def decoder(folder):
    return open_decoder(folder, read_config(folder / "config.json"))


@pytest.fixture(scope="module")
def curvatures(decoder):
    sweep = Sweep(decoder, TOKENS, silent)
    sweep.head()
    return {index: measured for index, _, measured in sweep.layers()}


def log_shares(decoder, layers, tokens):
    stream = decoder.embedding[tokens]
    for layer in layers:
        stream = LayerPass(stream, layer, decoder).outputs()
    normed = NormPass(stream, decoder.final_norm, decoder.epsilon).outputs
    return log_softmax(normed.astype(float) @ decoder.head.T, axis=1)


def test_balanced_layers_still_give_the_references_result(folder, decoder, curvatures):
    layers = [balance(decoder.load_layer(at), curvatures[at], decoder.heads)[0] for at in (0, 1)]
    assert not np.allclose(layers[0].attention_norm, decoder.load_layer(0).attention_norm)
    expected = log_softmax(reference_logits(folder, TOKENS[0]), axis=1)
    np.testing.assert_allclose(log_shares(decoder, layers, TOKENS[0]), expected, atol=2e-4)


def test_gradients_match_finite_differences(decoder):
    inputs, direction, gradients = np.random.default_rng(1).normal(size=(3, 9, 96))
    layer, step = decoder.load_layer(0), 1e-5 * direction
    above, below = (LayerPass(inputs + each, layer, decoder).outputs() for each in (step, -step))
    at_inputs, _ = LayerPass(inputs, layer, decoder).backward(gradients)
    assert np.vdot(at_inputs, step) == pytest.approx(np.vdot(gradients, above - below) / 2, 1e-4)


@pytest.mark.parametrize("role", Role)
def test_curvature_predicts_the_divergence(decoder, curvatures, role):
    first, second = map(decoder.load_layer, (0, 1))
    linear = first.linears[role]
    error = np.random.default_rng(2).normal(0, 0.003, linear.weights.shape).astype(np.float32)
    noisy = {**first.linears, role: replace(linear, weights=linear.weights + error)}
    total = 0.0
    for tokens in TOKENS:
        exact = log_shares(decoder, [first, second], tokens)
        moved = log_shares(decoder, [replace(first, linears=noisy), second], tokens)
        total += (np.exp(exact) * (exact - moved)).sum()
    assert curvatures[0][role].divergence(error) == pytest.approx(total / TOKENS.size, rel=0.3)


@pytest.mark.parametrize("grouping", [Grouping(4), Grouping(5, 64), Grouping(6, 128), Grouping(8)])
def test_each_kind_of_correlation_lowers_the_rounding_loss(grouping):
    random = np.random.default_rng(3)

    def correlated(size):
        shared = random.normal(size=(size, 8))
        return (np.eye(size) + shared @ shared.T / 4).astype(np.float32)

    weights = random.normal(size=(90, 150)).astype(np.float32)
    curvature = Curvature(correlated(150), correlated(90))
    results = [
        round_plainly(weights, grouping),
        round_carefully(weights, grouping, replace(curvature, outputs=curvature.row_weights)),
        round_carefully(weights, grouping, curvature),
    ]
    plain, by_columns, both = (curvature.divergence(each.real() - weights) for each in results)
    assert both < 0.7 * by_columns < 0.4 * plain
    half = 2 ** (grouping.bits - 1)
    assert all(-half <= each.stored.min() and each.stored.max() < half for each in results)


def test_allocation_is_near_the_best_of_all_choices():
    groupings = [Grouping(bits) for bits in (4, 5, 6, 8)]
    matrices = {
        str(weight): Options((32, 64), {each: weight / 4**each.bits for each in groupings})
        for weight in (1, 3, 20, 100, 1000)
    }

    def totals(chosen):
        pairs = list(zip(matrices.values(), chosen, strict=True))
        return sum(m.divergences[g] for m, g in pairs), sum(m.size(g) for m, g in pairs)

    everything = list(map(totals, itertools.product(groupings, repeat=len(matrices))))
    for budget in (6000, 7000, 8000):
        divergence, size = totals(allocate(matrices, budget).values())
        assert size <= budget
        assert divergence <= 1.15 * min(loss for loss, size in everything if size <= budget)
