import flatbuffers
import numpy as np
import pytest
from peers import LiteRT, TFLiteMicro, random_input
from requirements import zoo_path

from picoinfer.converters.tflite_file import (
    FileTensor,
    Operator,
    Subgraph,
    parse_tflite,
    read_tflite,
    write_tflite,
)
from picoinfer.graph import Quantization, Tensor

FLOAT = np.dtype(np.float32)


def test_litert_runs_a_written_model():
    rows = Tensor("rows", (1, 3), FLOAT)
    weights = Tensor.constant("weights", np.array([[1, 2, 3], [-1, -1, -1]], FLOAT))
    result = Tensor("result", (1, 2), FLOAT)
    options = {"fused_activation_function": "RELU"}
    layer = Operator("FULLY_CONNECTED", [rows, weights, None], [result], options)
    model = write_tflite(Subgraph([layer], [rows], [result]))
    assert LiteRT(model).run(np.ones((1, 3), FLOAT))[0].tolist() == [[6, 0]]


@pytest.mark.parametrize("name", ["mlperf_tiny/kws_int8", "tflm/mnist_lstm_int8"])
def test_a_model_read_and_written_again_gives_the_same_bits(name):
    path = zoo_path(f"models/{name}.tflite")
    file = read_tflite(path)
    data = random_input(file.subgraphs[0].inputs[0], np.random.default_rng(0))
    copy = write_tflite(*file.subgraphs, signatures=file.signatures)
    np.testing.assert_array_equal(TFLiteMicro(copy).run(data), TFLiteMicro(path).run(data))


def test_constants_are_views_of_the_file():
    tensors = read_tflite(zoo_path("models/mlperf_tiny/kws_int8.tflite")).subgraphs[0].tensors
    constants = [tensor.data for tensor in tensors if tensor.is_constant]
    assert constants and not any(data.flags.owndata or data.flags.writeable for data in constants)


def test_int4_values_survive_packing():
    values = np.arange(-8, 7, dtype=np.int8)
    tensor = FileTensor("w", (15,), values.dtype, Quantization.of(0.5), values, special_type="INT4")
    file = parse_tflite(write_tflite(Subgraph([], [], [tensor])))
    np.testing.assert_array_equal(file.subgraphs[0].outputs[0].data, values)


def test_a_block_sparse_constant_is_expanded():
    from ai_edge_litert import schema_py_generated as schema

    def level(size=0, segments=None, indices=None):
        entry = schema.DimensionMetadataT()
        entry.denseSize = size
        if segments:
            entry.format = schema.DimensionType.SPARSE_CSR
            entry.arraySegmentsType = entry.arrayIndicesType = schema.SparseIndexVector.Uint8Vector
            entry.arraySegments, entry.arrayIndices = schema.Uint8VectorT(), schema.Uint8VectorT()
            entry.arraySegments.values, entry.arrayIndices.values = segments, indices
        return entry

    stored = Tensor.constant("stored", np.arange(1, 9, dtype=FLOAT))
    dense = Tensor("dense", (3, 6), FLOAT)
    plain = write_tflite(Subgraph([Operator("DENSIFY", [stored], [dense])], [], [dense]))
    model = schema.ModelT.InitFromPackedBuf(plain, 0)
    tensor = model.subgraphs[0].tensors[0]
    tensor.shape, tensor.sparsity = [3, 6], schema.SparsityParametersT()
    tensor.sparsity.traversalOrder, tensor.sparsity.blockMap = [0, 1, 2], [1]
    tensor.sparsity.dimMetadata = [level(3), level(0, [0, 2, 2, 4], [0, 2, 1, 2]), level(2)]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    content = bytes(builder.Output())
    expanded = parse_tflite(content).subgraphs[0].tensors[0].data
    assert np.count_nonzero(expanded) == 8
    np.testing.assert_array_equal(expanded, LiteRT(content).run()[0])
