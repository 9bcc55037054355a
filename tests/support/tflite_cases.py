"""Small TFLite models made in memory, and their comparison with a peer."""

import tempfile
from pathlib import Path

import numpy as np
from peers import LiteRT, TFLiteMicro, random_input

from picoinfer.converters import convert
from picoinfer.converters.importers.tflite import translate_file
from picoinfer.converters.tflite_file import (
    FileTensor,
    Operator,
    Subgraph,
    parse_tflite,
    write_tflite,
)
from picoinfer.graph import Quantization, Reference, Tensor
from picoinfer.runtime import Model


def tensor(*shape, dtype="float32", scale=None, zero_point=0, name="tensor", **extras):
    grid = None if scale is None else Quantization.of(scale, zero_point)
    return FileTensor(name, shape, np.dtype(dtype), grid, **extras)


def int8(*shape, scale=0.05, zero_point=3, **extras):
    return tensor(*shape, dtype="int8", scale=scale, zero_point=zero_point, **extras)


def constant(values, dtype="float32", grid=None):
    return Tensor.constant("constant", np.array(values, dtype), grid)


def ints(*values):
    return constant(values, "int32")


def noise(*shape, seed=1):
    return constant(np.random.default_rng([seed, *shape]).uniform(-1, 1, shape))


def integer_noise(*shape, scale, dtype="int8", limit=127, axis=0, seed=1):
    values = np.random.default_rng([seed, *shape]).integers(-limit, limit, shape, endpoint=True)
    return constant(values, dtype, Quantization.of(scale, 0, axis))


def model_of(*operators, outputs=None, subgraphs=()):
    """Whatever nothing writes is an input, and the last operator gives the outputs."""
    written = {output for operator in operators for output in operator.outputs}
    read = dict.fromkeys(each for operator in operators for each in operator.inputs if each)
    inputs = [
        each
        for each in read
        if not (each in written or each.is_constant or getattr(each, "is_variable", False))
    ]
    main = Subgraph(operators, inputs, outputs or operators[-1].outputs)
    for index, each in enumerate(dict.fromkeys([*inputs, *main.outputs])):
        if each.name == "tensor":
            object.__setattr__(each, "name", f"tensor{index}")
    return write_tflite(main, *subgraphs)


def single(kind, inputs, outputs=None, *, version=1, custom=b"", **options):
    """One operator. Its output has the first input's type and grid, and no shape, unless given."""
    if outputs is None:
        outputs = FileTensor("tensor", (), inputs[0].dtype, inputs[0].quantization)
    outputs = [outputs] if isinstance(outputs, Tensor) else outputs
    return model_of(Operator(kind, inputs, outputs, options, custom, version=version))


def imported(model, options=None):
    return translate_file(parse_tflite(model), options)


def converted(model, **options):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "model.tflite")
        source.write_bytes(model)
        return Model(convert(source, **options).data)


def assert_matches(model, *inputs, peer=LiteRT, steps=0, runs=1, oracle=None):
    """The reference and the C runtime agree with the peer: integers within `steps`.

    The peer runs `oracle` in place of the model, where one is given.
    """
    graph = imported(model)
    generator = np.random.default_rng(7)
    theirs, ours = peer(oracle or model), [Reference(graph), converted(model)]
    for _ in range(runs):
        rest = [random_input(each, generator) for each in graph.inputs[len(inputs) :]]
        given = [
            np.asarray(array, each.dtype) for array, each in zip(inputs, graph.inputs, strict=False)
        ]
        expected = theirs.run(*given, *rest)
        for runtime in ours:
            for actual, wanted in zip(runtime.run(*given, *rest), expected, strict=True):
                assert_close(actual, wanted, steps)


def assert_same_bits(model, *inputs, runs=1):
    assert_matches(model, *inputs, peer=TFLiteMicro, runs=runs)


def assert_close(actual, wanted, steps=0):
    assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
    if wanted.dtype.kind == "f":
        np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=2e-5)
    else:
        np.testing.assert_allclose(actual.astype(np.int64), wanted, rtol=0, atol=steps)
