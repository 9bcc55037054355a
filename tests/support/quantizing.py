"""Float networks to quantize, and the ratio of signal to noise that comes of it."""

import numpy as np
from onnx_models import floats, model_of, node
from peers import random_input

from picoinfer.converters.passes import optimize
from picoinfer.graph import Reference
from picoinfer.quant.quantizer import Goal, quantize
from picoinfer.quant.samples import Samples

SHAPE = (1, 3, 12, 12)


def snr(exact, actual):
    exact, actual = np.asarray(exact, np.float64), np.asarray(actual, np.float64)
    return 10 * np.log10(np.sum(exact**2) / max(np.sum((exact - actual) ** 2), 1e-300))


def draw(graph, count, seed=0):
    rng = np.random.default_rng(seed)
    return [[random_input(tensor, rng) for tensor in graph.inputs] for _ in range(count)]


def quantized(graph, samples=None, **goal):
    graph = optimize(graph)
    return quantize(graph, Samples.of(samples or draw(graph, 48)), Goal(**goal)).graph


def outputs_of(graph, samples, index=0):
    reference = Reference(graph)
    return np.array([reference.run(*arrays)[index] for arrays in samples])


def snr_between(source, changed, samples=None, index=0):
    samples = samples or draw(source, 16, seed=1)
    return snr(outputs_of(source, samples, index), outputs_of(changed, samples, index))


def pictures(count, seed=0):
    """Smooth NCHW noise from -1 to 1, whose neighbours correlate as a photograph's do."""
    rng = np.random.default_rng(seed)
    coarse = rng.standard_normal((count, 3, 4, 4)).repeat(3, axis=2).repeat(3, axis=3)
    return np.tanh(0.7 * coarse + 0.2 * rng.standard_normal(coarse.shape)).astype(np.float32)


def classifier_weights(seed=0):
    rng = np.random.default_rng(seed)
    shapes = {
        "stem": (16, 3, 3, 3),
        "expand": (64, 16, 1, 1),
        "filter": (64, 1, 3, 3),
        "project": (16, 64, 1, 1),
        "head": (48, 16, 3, 3),
        "dense": (10, 48 * 9),
    }
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}_w"] = floats(rng, *shape) * np.float32((2 / np.prod(shape[1:])) ** 0.5)
        weights[f"{name}_b"] = floats(rng, shape[0]) / 10
    return weights


def classifier(weights=None):
    """An ONNX model with an inverted residual block. Each layer is named as its weights are."""

    def conv(name, source, **attributes):
        return node("Conv", f"{source} {name}_w {name}_b", name, name=name, **attributes)

    nodes = [
        conv("stem", "x", pads=[1] * 4),
        node("Relu", "stem", "a"),
        conv("expand", "a"),
        node("Relu", "expand", "b"),
        conv("filter", "b", pads=[1] * 4, group=64),
        node("Relu", "filter", "c"),
        conv("project", "c"),
        node("Add", "project a", "d", name="sum"),
        conv("head", "d", pads=[1] * 4, strides=[2, 2]),
        node("Relu", "head", "e"),
        node("MaxPool", "e", "f", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "f", "g"),
        node("Gemm", "g dense_w dense_b", "y", name="dense", transB=1),
    ]
    return model_of(nodes, {"x": SHAPE}, "y", weights or classifier_weights())


def save_model(model, path):
    path.write_bytes(model.SerializeToString())
    return path
