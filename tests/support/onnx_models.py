"""Small ONNX models, and running one in both ONNX Runtime and the C core."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from picoinfer.converters import convert
from picoinfer.converters.importers import import_model
from picoinfer.converters.passes import optimize
from picoinfer.runtime import Model


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def node(op_type, inputs, outputs="y", **attributes):
    """Names are separated by spaces, and "-" is an input that is left out."""
    names = ["" if name == "-" else name for name in inputs.split()]
    return helper.make_node(op_type, names, outputs.split(), **attributes)


def graph_of(nodes, inputs=None, outputs="y", constants=None):
    """An input is given as an example array, or as the axes of a float32 one."""
    described = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(each.dtype), each.shape)
        if isinstance(each, np.ndarray)
        else helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, each)
        for name, each in (inputs or {}).items()
    ]
    return helper.make_graph(
        nodes,
        "graph",
        described,
        [onnx.ValueInfoProto(name=name) for name in outputs.split()],
        [
            numpy_helper.from_array(np.asarray(data), name)
            for name, data in (constants or {}).items()
        ],
    )


def model_of(nodes, inputs, outputs="y", constants=None, opset=19, functions=()):
    domains = {each.domain for each in nodes} - {""}
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(name, 1) for name in domains)]
    graph = graph_of(nodes, inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10, functions=functions)


def one_node(op_type, data, *constants, outputs="y", opset=19, **attributes):
    """`data` is the input "x". A constant that is None is left out."""
    named = {f"c{index}": each for index, each in enumerate(constants) if each is not None}
    names = [f"c{index}" if f"c{index}" in named else "-" for index in range(len(constants))]
    only = node(op_type, " ".join(["x", *names]), outputs, **attributes)
    return model_of([only], {"x": data}, outputs, named, opset)


def session(model):
    """With optimizations off, quantized models are computed in float, as they are defined."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


@contextmanager
def saved(model):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        yield path


def conversion(model, **options):
    with saved(model) as path:
        return convert(path, **options)


def optimized(model):
    with saved(model) as path:
        return optimize(import_model(path))


def run(model, *inputs, **options):
    return Model(conversion(model, **options).data).run(*inputs)


def assert_matches_onnx_runtime(model, *inputs, tolerance=2e-5, **options):
    """Floats within `tolerance` of the largest magnitude; all else exactly."""
    peer = session(model)
    feeds = {each.name: data for each, data in zip(peer.get_inputs(), inputs, strict=True)}
    for actual, expected in zip(run(model, *inputs, **options), peer.run(None, feeds), strict=True):
        if expected.dtype.kind == "f":
            allowed = tolerance * np.abs(expected).max(initial=1e-3)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=allowed, strict=True)
        else:
            np.testing.assert_array_equal(actual, expected, strict=True)


def assert_node_matches(op_type, data, *constants, **attributes):
    assert_matches_onnx_runtime(one_node(op_type, data, *constants, **attributes), data)


def assert_each_operator_within_one_step(model, feeds):
    """Cut a quantized model at its integer activations, and feed each piece the peer's values."""
    inferred = onnx.shape_inference.infer_shapes(model)
    weights = {data.name for data in model.graph.initializer}
    cuts = [
        each.output[0]
        for each in model.graph.node
        if (
            each.op_type.startswith(("QuantizeLinear", "QLinear", "QGemm"))
            and each.input[0] not in weights
        )
        or each.op_type == "QLinearConcat"
    ]
    inferred.graph.ClearField("output")
    inferred.graph.output.extend(onnx.ValueInfoProto(name=name) for name in cuts)
    values = dict(zip(cuts, session(inferred).run(None, feeds), strict=True)) | feeds
    for name in cuts:
        piece = _piece(model, name, values)
        (actual,) = run(piece, *(values[each.name] for each in piece.graph.input))
        assert actual.dtype == values[name].dtype
        assert np.abs(actual.astype(int) - values[name]).max() <= 1, name
    return len(cuts)


def _piece(model, output, values):
    needed, nodes = {output}, []
    for each in reversed(model.graph.node):
        if output in each.output or needed.intersection(each.output) - values.keys():
            nodes.insert(0, each)
            needed.update(each.input)
    inputs = {name: data for name, data in values.items() if name in needed - {output}}
    piece = model_of(nodes, inputs, output)
    piece.ClearField("opset_import")
    piece.opset_import.extend(model.opset_import)
    piece.graph.initializer.extend(data for data in model.graph.initializer if data.name in needed)
    return piece
