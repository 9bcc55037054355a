import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from requirements import zoo_path
from sketches import kinds

from picoinfer.converters.importers import import_model
from picoinfer.converters.importers.options import ImportOptions
from picoinfer.converters.passes import optimize
from picoinfer.graph import evaluate_node

BACKBONE = {"Conv", "DepthwiseConv", "Binary", "GlobalMean"}
QDQ_MODELS = ["onnx/efficientnet_lite0_qdq_u8s8.onnx", "onnx/mcunet_in3_qdq_int8.onnx"]


def load(name, io_layout=None):
    graph = import_model(zoo_path(f"models/{name}"), ImportOptions())
    return optimize(graph, io_layout=io_layout)


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("mcunet/mcunet_in3_int8.tflite", {"AveragePool"}),
        ("mcunet/mcunet_vww_int8.tflite", {"Convert", "Reduce"}),
        ("onnx/efficientnet_lite0_f32.onnx", set()),
        ("onnx/mcunet_in3_f32_dynbatch.onnx", set()),
        ("onnx/resnet20_cifar10_f32.onnx", {"AveragePool", "Pad", "Slice"}),
        ("onnx/ultraface_rfb320_f32.onnx", {"Concat", "Slice", "Softmax", "Unary"}),
        ("onnx/fastestdet_f32.onnx", {"Concat", "MaxPool", "Resize", "Slice", "Softmax", "Unary"}),
    ],
)
def test_a_real_cnn_keeps_only_the_nodes_that_compute(name, others):
    assert kinds(load(name, "nhwc")).keys() - BACKBONE == others


@pytest.mark.parametrize("name", QDQ_MODELS)
def test_a_qdq_model_is_integer_from_edge_to_edge(name):
    counts = kinds(load(name, "nhwc"))
    assert counts.pop("Convert") == 2
    assert counts.keys() == BACKBONE


def quantized_tensors(path, graph):
    """What ONNX Runtime's QuantizeLinear nodes give for a photograph, as int8 and NHWC."""
    model = onnx.load(path)
    quantizers = [node for node in model.graph.node if node.op_type == "QuantizeLinear"]
    names = [node.output[0] for node in quantizers]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    (source,) = graph.inputs
    photograph = Image.open(min(zoo_path("data/coco_sample/calib").glob("*.jpg")))
    pixels = np.asarray(photograph.convert("RGB").resize(source.shape[2:]), np.float32)
    feed = {source.name: pixels.transpose(2, 0, 1)[None] / 127.5 - 1}
    tensors = {}
    for node, values in zip(quantizers, session.run(names, feed), strict=True):
        signed = (values ^ 128).view(np.int8) if values.dtype == np.uint8 else values
        turned = signed.transpose(0, 2, 3, 1) if signed.ndim == 4 else signed
        tensors[node.input[0]] = tensors[node.output[0]] = turned
    for node in model.graph.node:
        if node.op_type == "Reshape" and node.output[0] in tensors:
            tensors[node.input[0]] = tensors[node.output[0]]
    return tensors


@pytest.mark.parametrize("name", QDQ_MODELS)
def test_each_lowered_operator_is_within_one_step_of_onnx_runtime(name):
    graph = load(name)
    expected = quantized_tensors(zoo_path(f"models/{name}"), graph)
    values = {graph.nodes[0].output: expected[graph.nodes[0].output.name].transpose(0, 3, 1, 2)}
    checked = 0
    for node in graph.nodes[1:-1]:
        inputs = [tensor.value if tensor.is_constant else values[tensor] for tensor in node.inputs]
        (values[node.output],) = evaluate_node(node, inputs)
        if node.output.name in expected:
            theirs = expected[node.output.name].reshape(node.output.shape)
            assert np.abs(values[node.output].astype(int) - theirs).max() <= 1, node.label
            values[node.output] = theirs
            checked += 1
    assert checked == sum(kinds(graph)[kind] for kind in BACKBONE)
