"""Firmware for an Ethos-U. No NPU runs here: a recording double stands in for Arm's driver."""

import re
import struct
from dataclasses import dataclass

import numpy as np
import pytest
from command_line import error_of, json_of
from ethos_u import convert_and_record, replay_record, split_model
from ethosu.vela.ethos_u55_regs.ethos_u55_regs import cmd0
from firmware import cmake_run, require_board
from graphs import assert_same
from onnx_models import floats, model_of, node
from peers import TFLiteMicro, random_input
from quantizing import classifier, pictures, save_model, snr
from requirements import ROOT, require_tools, zoo_path

from picoinfer.converters import convert
from picoinfer.converters.npu import ethos_u
from picoinfer.converters.npu.ethos_u.configuration import CONFIGURATIONS
from picoinfer.converters.npu.ethos_u.vela import compile_raw
from picoinfer.graph import Reference
from picoinfer.platforms.emulation import emulate
from picoinfer.platforms.emulation.firmware import LINK_MAP, build_firmware
from picoinfer.platforms.emulation.linux import LINUX_BOARDS
from picoinfer.platforms.emulation.qemu import run_firmware
from picoinfer.platforms.errors import FirmwareError
from picoinfer.platforms.export import export
from picoinfer.platforms.export.contents import runtime_definitions
from picoinfer.platforms.export.exported_model import ExportedModel
from picoinfer.platforms.toolchain import Toolchain
from picoinfer.runtime import Model, NpuError, NpuFallbackWarning
from picoinfer.runtime.library import core, explain
from picoinfer.runtime.schema.operations.npu import NpuStart
from picoinfer.runtime.tables import Tables

pytestmark = pytest.mark.xdist_group("ethos-u")

BOARD = "mps3-an547"
DOUBLE = ROOT / "tests/csrc/ethos_u/driver_double.c"
ZOO = {
    "kws": "mlperf_tiny/kws_int8.tflite",
    "resnet8": "mlperf_tiny/resnet8_int8.tflite",
    "vww": "mlperf_tiny/vww_int8.tflite",
    "mobilenet_v2": "mobile/mobilenet_v2_224_int8.tflite",
}
RUN = ["clean", "reserve", "invoke", "wait", "release", "invalidate"]


@dataclass(frozen=True)
class Case:
    data: bytes
    handovers: list
    sample: np.ndarray
    # From TFLite Micro, on the source model.
    expected: list
    # Each partition's inputs, and its outputs from TFLite Micro on the .tflite that Vela got.
    runs: list


def make_case(path, **options):
    with pytest.MonkeyPatch.context() as patch:
        graphs, survey = [], ethos_u.EthosU.survey
        patch.setattr(ethos_u.EthosU, "survey", lambda s, g: graphs.append(g) or survey(s, g))
        data, handovers = convert_and_record(path, **options)
    (graph,) = graphs
    sample = random_input(graph.inputs[0], np.random.default_rng(0))
    values = {graph.inputs[0]: sample}
    ours = Reference(graph).run(sample, observe=values.__setitem__)
    runs = []
    for handover in handovers:
        inputs = [values[tensor] for tensor in handover.partition.inputs]
        runs.append((inputs, TFLiteMicro(handover.tflite).run(*inputs)))
        assert_same(runs[-1][1], [values[tensor] for tensor in handover.partition.outputs])
    expected = TFLiteMicro(path).run(sample) if path.suffix == ".tflite" else ours
    return Case(data, handovers, sample, expected, runs)


@pytest.fixture(scope="module")
def split_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("split") / "split.tflite"
    path.write_bytes(split_model())
    return path


@pytest.fixture(scope="module")
def split(split_path):
    return make_case(split_path)


@pytest.fixture(scope="module")
def split_without_fallback(split_path):
    return make_case(split_path, no_cpu_fallback=True)


@pytest.fixture(scope="module", params=[*ZOO, "split"])
def case(request):
    if request.param == "split":
        return request.getfixturevalue("split")
    return make_case(zoo_path(f"models/{ZOO[request.param]}"))


class Firmware:
    """An exported folder with the double, whose main.c reads a sample and prints all outputs."""

    def __init__(self, case, folder, fault="NONE", blocking=False, self_test=False):
        board = require_board(BOARD)
        export(case.data, output=folder, board=board, self_test=self_test)
        main = (folder / "main.c").read_text().replace("MOST_BYTES = 32", "MOST_BYTES = 4096")
        reading = 'board_read(board_open("input.bin"), pinf_input(instance, 0),'
        (folder / "main.c").write_text(main.replace("memset(pinf_input(instance, 0), 0,", reading))
        (folder / "input.bin").write_bytes(case.sample.tobytes())
        pairs = zip(case.handovers, case.runs, strict=True)
        records = b"".join(replay_record(handover.raw, *run) for handover, run in pairs)
        (folder / "replay.bin").write_bytes(records)
        settings = f"#define FAULT {fault}\n" + "#define BLOCKING\n" * blocking
        (folder / DOUBLE.name).write_text(settings + DOUBLE.read_text())
        flags = [
            "-Werror",
            *(f"-D{name}" for name in runtime_definitions([ExportedModel(case.data)])),
        ]
        elf = build_firmware(folder, board, Toolchain(board.processor), flags)
        self.lines = run_firmware(board, elf)
        self.link_map = (folder / LINK_MAP).read_text()
        self.calls = [line.split()[1:] for line in self.lines if line.startswith("driver ")]

    def section(self, name):
        pattern = rf"^ \.\w+\.{name}\s+0x(\w+)\s+0x(\w+) "
        start, size = (int(word, 16) for word in re.search(pattern, self.link_map, re.M).groups())
        return range(start, start + size)

    def regions(self, name):
        """Of each call with this name."""
        rows = [list(map(int, numbers)) for kind, *numbers in self.calls if kind == name]
        return [[range(a, a + n) for a, n in zip(r[::2], r[1::2], strict=True)] for r in rows]

    def places(self):
        return re.findall(r"partition \d+ (ran on the NPU|fell back)", "\n".join(self.lines))

    def assert_gives(self, case):
        assert f"model: output 0 is {case.expected[0].tobytes().hex()}" in self.lines, self.lines


def lies_in(inner, outer):
    return outer.start <= inner.start and inner.stop <= outer.stop


def planned_scratch(tables, arena):
    """Each partition's scratch, from the file's tables and the arena's address."""
    starts = (operator for operator in tables.operators if operator.opcode == NpuStart.opcode)
    views = [tables.operands(operator)[1][-1] for operator in starts]
    return [range(arena + v.offset, arena + v.offset + v.ring_rows * v.row_bytes) for v in views]


def regions_in_commands(payload):
    """The base addresses that a U55's commands select. DMA to its own memory sets bit 8."""
    selectors = {code.value for code in cmd0 if code.name.endswith("_REGION")}
    words = iter(struct.unpack(f"<{len(payload) // 4}I", payload)[8:])
    regions = set()
    for word in words:
        if word & 0x4000:
            next(words)
        elif word & 0x3FF in selectors and not word >> 16 & 0x100:
            regions.add(word >> 16 & 7)
    return regions


def test_the_driver_gets_velas_output_in_regions_inside_the_plan(case, tmp_path):
    firmware, tables = Firmware(case, tmp_path), Tables(case.data)
    arena, rom = firmware.section("arena"), firmware.section("model_data")
    assert 0 <= len(arena) - tables.header.ram_bytes < 8
    assert arena.start >> 24 == 0x21  # SRAM: the NPU cannot reach the CPU's own memories
    invocations = firmware.regions("invoke")
    plans = planned_scratch(tables, arena.start)
    for regions, plan, handover in zip(invocations, plans, case.handovers, strict=True):
        payload, weights, scratch, fast = regions
        for region, content in ((payload, handover.raw.commands), (weights, handover.raw.weights)):
            assert lies_in(region, rom)
            assert case.data[region.start - rom.start : region.stop - rom.start] == content
        assert lies_in(scratch, plan)
        assert lies_in(plan, arena)
        assert len(scratch) >= handover.raw.scratch_bytes
        assert payload.start % 16 == weights.start % 16 == fast.start % 16 == 0
        assert scratch.start % 32 == len(scratch) % 32 == len(fast) == 0
        assert regions_in_commands(handover.raw.commands) == {0, 1}

    count = len(case.handovers)
    assert [call[0] for call in firmware.calls] == ["clean"] * count + RUN * count
    scratches = [[regions[2]] for regions in invocations]
    assert firmware.regions("clean")[count:] == firmware.regions("invalidate") == scratches
    assert firmware.places() == ["ran on the NPU"] * count
    firmware.assert_gives(case)


def test_the_emulated_board_reports_the_fallback_and_gives_exact_bits(case):
    emulation = emulate(case.data, [case.sample], board=require_board(BOARD))
    assert_same(emulation.outputs, case.expected)
    count = len(case.handovers)
    (note,) = emulation.notes
    assert f"{count} of {count} partitions for ethos-u55-128 fell back to the CPU" in note
    assert not any(item.on_npu for item in emulation.placement)
    stood_in = sum(item.macs for item in emulation.placement if item.fell_back)
    assert stood_in == Tables(case.data).report.macs


def test_a_refused_operator_splits_the_model(split):
    with pytest.warns(NpuFallbackWarning, match="2 of 2 partitions"):
        model = Model(split.data)
    assert_same(model.run(split.sample), split.expected)
    assert [item.partition for item in model.placement()] == [0, 0, None, 1, 1]
    assert "2x/4x/8x" in model.placement()[2].reason
    with pytest.raises(NpuError, match="cannot run on ethos-u55-128"):
        Model(split.data, npu="require")


@pytest.mark.parametrize(
    ("fault", "reason", "calls"),
    [
        ("RESERVE", "driver has no NPU", RUN[:2]),
        ("INVOKE", "--npu named this NPU's configuration", [*RUN[:3], *RUN[4:]]),
        ("WAIT", "faulted or timed out", RUN),
    ],
)
def test_a_failed_run_is_reported_and_falls_back(split, tmp_path, fault, reason, calls):
    firmware = Firmware(split, tmp_path, fault=fault)
    assert sum(reason in line for line in firmware.lines) == 2
    assert [call[0] for call in firmware.calls[2:]] == calls * 2
    assert firmware.places() == ["fell back"] * 2
    firmware.assert_gives(split)


def test_a_driver_with_only_the_blocking_call_serves_too(split_without_fallback, tmp_path):
    firmware = Firmware(split_without_fallback, tmp_path, blocking=True)
    assert firmware.places() == ["ran on the NPU"] * 2
    firmware.assert_gives(split_without_fallback)
    assert not any("conv" in path.name for path in tmp_path.rglob("*.c"))


def test_without_a_fallback_a_failed_run_is_an_error(split_without_fallback, tmp_path):
    lines = Firmware(split_without_fallback, tmp_path, fault="WAIT").lines
    assert "faulted or timed out" in lines[-2]
    assert lines[-1] == f"model: {explain(core.PINF_ERROR_NPU_RUN)}"


def test_without_a_fallback_the_host_says_what_it_cannot_do(split_without_fallback, tmp_path):
    case = split_without_fallback
    with pytest.raises(FirmwareError, match=r"no Ethos-U driver.*without --no-cpu-fallback"):
        emulate(case.data, [case.sample], board=require_board(BOARD))
    with pytest.raises(FirmwareError, match="without --self-test"):
        export(case.data, output=tmp_path, self_test=True)


def test_the_self_test_names_a_partition_that_the_npu_gets_wrong(split, tmp_path):
    """Its input is not the sample, so the double's answers are wrong for it."""
    lines = Firmware(split, tmp_path, self_test=True).lines
    assert re.fullmatch(r"model: self-test failed at layer \d+ partition 0", lines[-1])


def test_the_folder_builds_with_cmake_and_runs_without_the_driver(split, tmp_path):
    export(split.data, output=tmp_path / "out", board=require_board(BOARD, "gcc"), self_test=True)
    printed = cmake_run(tmp_path / "out", tmp_path / "build")
    assert "this firmware has no Ethos-U driver" in printed
    assert "self-test passed" in printed
    assert "partition 1 fell back to the CPU" in printed
    assert "-DETHOSU_TARGET_NPU_CONFIG=ethos-u55-128" in (tmp_path / "out/README.md").read_text()


def test_the_commands_take_an_ethos_u_to_mean_a_cortex_m55(split, split_path, tmp_path):
    require_board(BOARD)
    model, sample = tmp_path / "m.pinf", tmp_path / "x.npy"
    np.save(sample, split.sample)
    json_of("convert", split_path, "--npu", "ethos-u85-256", "-o", model)
    assert json_of("inspect", model)["target"] == "cortex-m55"
    report = json_of("emulate", model, sample, "--board", BOARD)
    assert report["npu_mac_share"] == 0
    assert "ethos-u85-256 fell back to the CPU" in report["notes"][0]
    assert "--target cortex-m55" in error_of(
        "convert", split_path, "--npu", "ethos-u85-256", "--target", "rv32", "-o", model
    )


def test_a_ram_budget_steers_velas_scratch():
    path, budget = zoo_path(f"models/{ZOO['resnet8']}"), 44 * 1024
    case = make_case(path, ram=budget, no_cpu_fallback=True)
    (handover,) = case.handovers
    assert Tables(case.data).header.ram_bytes <= budget
    assert (
        compile_raw(handover.tflite, CONFIGURATIONS["ethos-u55-128"], None).scratch_bytes > budget
    )


@pytest.mark.parametrize("quantize", ["int8", "int4"])
def test_an_onnx_model_from_our_quantizer_goes_to_the_npu_exactly(tmp_path, quantize):
    path = save_model(classifier(), tmp_path / "m.onnx")
    case = make_case(path, quantize=quantize, calibration=pictures(8), npu="ethos-u65-256")
    (handover,) = case.handovers
    assert handover.partition.macs == Tables(case.data).report.macs


def test_our_quantizer_spells_activations_so_that_they_stay_on_the_npu(tmp_path):
    rng = np.random.default_rng(0)
    nodes = [
        node("Conv", "x first", "a", pads=[1] * 4),
        node("Sigmoid", "a", "gate"),
        node("Mul", "a gate", "swish"),
        node("GlobalAveragePool", "swish", "mean"),
        node("Conv", "mean second", "b"),
        node("HardSigmoid", "b", "gains"),
        node("Mul", "swish gains", "c"),
        node("Tanh", "c", "d"),
        node("Conv", "d second", "y"),
    ]
    weights = {"first": floats(rng, 8, 3, 3, 3) / 4, "second": floats(rng, 8, 8, 1, 1) / 2}
    path = save_model(model_of(nodes, {"x": (1, 3, 8, 8)}, "y", weights), tmp_path / "m.onnx")
    samples = rng.uniform(-1, 1, (32, 3, 8, 8)).astype(np.float32)
    case = make_case(path, calibration=samples)
    (handover,) = case.handovers
    assert handover.partition.macs == Tables(case.data).report.macs
    exact = Model(convert(path).data).run(case.sample)[0]
    assert snr(exact, case.expected[0]) > 25


def test_a_linux_board_reports_the_fallback_too(split):
    board = LINUX_BOARDS["linux-aarch64"]
    require_tools(board.qemu, "aarch64-linux-gnu-gcc")
    # With the flags of the other tests, the objects come from the cache.
    emulation = emulate(split.data, [split.sample], board=board.name, flags=["-Werror"])
    assert_same(emulation.outputs, split.expected)
    assert any("2 of 2 partitions" in note for note in emulation.notes)
