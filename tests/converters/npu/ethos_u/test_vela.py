"""What the back end learns from Vela, and what it makes of Vela's output."""

import struct
from dataclasses import replace
from importlib.metadata import PackageNotFoundError

import numpy as np
import pytest
from graphs import add_filter, image
from networks import Network

from picoinfer.converters.npu import Accepted, RefusalError, Refused, ethos_u
from picoinfer.converters.npu.ethos_u.configuration import CONFIGURATIONS
from picoinfer.converters.npu.ethos_u.translation import operators_of, translate
from picoinfer.converters.npu.ethos_u.vela import VelaError, compile_raw
from picoinfer.converters.tflite_file import Subgraph, write_tflite
from picoinfer.graph import Builder, Quantization
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.resize import Coordinates, Nearest, Resize
from picoinfer.graph.ops.unary import Unary, UnaryFunction
from picoinfer.graph.ops.window import Slide, Window
from picoinfer.platforms.targets import find_target
from picoinfer.runtime import ConversionError

U55 = CONFIGURATIONS["ethos-u55-128"]
WINDOW = Window(Slide(3, before=1, after=1), Slide(3, before=1, after=1))


def backend(npu="ethos-u55-128", target="cortex-m55"):
    return ethos_u.open_backend(npu, find_target(target))


def convolutions(*channels, size=16, **options):
    rng, builder = np.random.default_rng(0), Builder()
    source = result = image(rng, (1, size, size, 16))
    for count in channels:
        result = add_filter(builder, rng, result, count, WINDOW, **options)
    return builder.graph([source], [result])


def test_each_node_gets_velas_estimate_or_the_reason_for_its_refusal():
    net = Network(np.random.default_rng(0), size=(12, 12, 8))
    small = net.conv(net.input, 8, WINDOW)
    tripled = Resize((36, 36), coordinates=Coordinates.ASYMMETRIC, nearest=Nearest.FLOOR)
    waves = net.builder.add(Unary(UnaryFunction.SIN), net.builder.add(tripled, small))
    graph = net.builder.graph([net.input], [net.conv(waves, 64, WINDOW)])
    first, resize, sine, last = map(backend().survey(graph).get, graph.nodes)
    assert "Vela says" in resize.reason
    assert "2x/4x/8x" in resize.reason
    assert sine == Refused("TFLite has no such int8 sin")
    # No faster than its 128 multipliers allow, at the CPU's 200 MHz.
    assert 1 <= last.seconds * 200e6 * 128 / graph.nodes[-1].op.macs(graph.nodes[-1]) < 5
    assert 0 < first.seconds < last.seconds


def test_the_u85_takes_a_comparison_that_the_u55_does_not():
    rng, builder = np.random.default_rng(0), Builder()
    inputs = [image(rng, (1, 4, 4, 8)) for _ in range(2)]
    graph = builder.graph(inputs, [builder.add(Binary(BinaryFunction.LESS), *inputs)])
    assert isinstance(backend().survey(graph)[graph.nodes[0]], Refused)
    assert isinstance(backend("ethos-u85-128").survey(graph)[graph.nodes[0]], Accepted)


def test_a_node_on_which_vela_fails_is_found_and_the_rest_are_kept(monkeypatch):
    graph = convolutions(8, 24)
    poison, assess = graph.nodes[1].inputs[1].value.tobytes(), ethos_u.vela.assess

    def fragile(model, configuration):
        if poison in model:
            raise VelaError("it crashed")
        return assess(model, configuration)

    monkeypatch.setattr(f"{ethos_u.__name__}.assessment.assess", fragile)
    first, second = map(backend().survey(graph).get, graph.nodes)
    assert isinstance(first, Accepted)
    assert second == Refused("Vela fails on it: it crashed")


def test_a_partition_with_an_operator_for_the_cpu_is_refused():
    source, builder = image(np.random.default_rng(0), (1, 4, 4, 8)), Builder()
    graph = builder.graph([source], [builder.add(Resize((12, 12), tflite=True), source)])
    with pytest.raises(RefusalError, match=r"(?i)raw|passthrough"):
        backend().compile(graph, None)


@pytest.mark.parametrize(
    ("npu", "product", "log2_macs"),
    [("ethos-u55-32", 0, 5), ("ethos-u65-512", 1, 9), ("Ethos-U85-2048", 2, 11)],
)
def test_the_payload_names_the_configuration_that_the_driver_checks(npu, product, log2_macs):
    blob = backend(npu).compile(convolutions(8), None).blob
    (configuration,) = struct.unpack_from("<I", blob, blob.index(b"COP1") + 8)
    assert (configuration >> 28, configuration & 15) == (product, log2_macs)


def test_inputs_and_outputs_keep_the_partitions_order():
    rng, builder = np.random.default_rng(0), Builder()
    inputs = [image(rng, (1, size, size, 8)) for size in (3, 4, 5)]
    outputs = [add_filter(builder, rng, source, 4, WINDOW) for source in inputs]
    inputs, outputs = [inputs[i] for i in (2, 0, 1)], [outputs[i] for i in (1, 2, 0)]
    raw = compile_raw(translate(builder.nodes, inputs, outputs).content, U55, None)
    for places, tensors in ((raw.inputs, inputs), (raw.outputs, outputs)):
        assert [place.size for place in places] == [tensor.nbytes for tensor in tensors]


def test_a_limit_on_scratch_is_met_or_else_the_least_is_given():
    graph = convolutions(64, 64, 8, size=48)
    fastest, least, impossible = (backend().compile(graph, limit) for limit in (None, 0, 1000))
    assert impossible.scratch_bytes <= least.scratch_bytes < fastest.scratch_bytes / 2
    limit = fastest.scratch_bytes * 2 // 3
    assert backend().compile(graph, limit).scratch_bytes <= limit


@pytest.mark.parametrize("depthwise", [False, True])
def test_vela_encodes_int8_weights_with_a_zero_point_as_it_does_uint8_ones(depthwise):
    """TFLite Micro cannot check these. uint8 is where TFLite defines such a zero point."""
    graph = convolutions(16, depthwise=depthwise, weight_zero=25)
    (operator,) = operators_of(graph.nodes[0])

    def unsigned(tensor):
        grid = Quantization.of(tensor.grid.scale, tensor.grid.zero_point + 128)
        data = tensor.data.view(np.uint8) ^ 128 if tensor.is_constant else None
        return replace(tensor, dtype=np.dtype(np.uint8), quantization=grid, data=data)

    source, weights, result = map(unsigned, (*operator.inputs[:2], *operator.outputs))
    twin = replace(operator, inputs=[source, weights, operator.inputs[2]], outputs=[result])
    theirs = compile_raw(write_tflite(Subgraph([twin], [source], [result])), U55, None)
    ours = compile_raw(translate(graph.nodes, graph.inputs, graph.outputs).content, U55, None)
    scales = 16 * 10  # come first, and uint8 rounds them otherwise
    assert ours.weights[scales:] == theirs.weights[scales:] != b""


def test_an_unknown_configuration_lists_the_known_ones():
    with pytest.raises(
        ConversionError, match=r"ethos-u55-512 is unknown.*ethos-u55-256, ethos-u65"
    ):
        backend("ethos-u55-512")


def test_a_target_that_cannot_drive_the_npu_is_refused():
    with pytest.raises(ConversionError, match="--target cortex-m55"):
        backend(target="rv32")


def test_a_missing_vela_names_the_extra(monkeypatch):
    def absent(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(ethos_u, "version", absent)
    with pytest.raises(ConversionError, match=r"pip install 'picoinfer\[ethos-u\]'"):
        backend()
