"""One `cpu` file on emulated Arm application processors."""

import os
from functools import cache

import numpy as np
import pytest
from bundles import bundled, decoder_bundle
from command_line import DEMO_MODEL, error_of, json_of
from graphs import assert_same, random_array
from linux_boards import emulate_many, linux_program, require_linux_board
from requirements import zoo_path
from tflite_cases import int8, model_of

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator
from picoinfer.platforms.emulation import emulate, linux
from picoinfer.platforms.emulation.linux import Job, build_program, run_jobs
from picoinfer.platforms.errors import FirmwareError
from picoinfer.runtime import Model

MOBILENET = "mobile/mobilenet_v2_224_int8"
INTEGER_MODELS = [f"mlperf_tiny/{name}_int8" for name in ("kws", "resnet8", "vww")]
INTEGER_MODELS += [MOBILENET, "mobile/mobilenet_v1_025_224_uint8"]
FLOAT_MODELS = [f"mlperf_tiny/{name}_f32" for name in ("resnet8", "vww", "ad01")]

BOARD_OF = {
    "cortex-a53": "linux-aarch64",
    "cortex-a76": "linux-aarch64",
    "max": "linux-aarch64",
    "cortex-a7": "linux-armv7",
}
BEST_KERNELS = {
    "cortex-a53": {"conv_i8_neon", "depthwise_i8_3x3_neon"},
    "cortex-a76": {"conv_i8_4x16_dotprod", "depthwise_i8_3x3_dotprod"},
    "max": {"conv_i8_8x8_i8mm", "conv_i8_4x16_dotprod", "depthwise_i8_3x3_dotprod"},
    "cortex-a7": {"conv_i8_neon", "depthwise_i8_neon"},
}
MOST_PER_MAC = {"cortex-a53": 0.45, "cortex-a76": 0.20, "max": 0.17, "cortex-a7": 0.7}


def with_inputs(data):
    rng = np.random.default_rng(0)
    return data, [random_array(info, rng) for info in Model(data).inputs]


@cache
def zoo_case(name):
    return with_inputs(convert(zoo_path(f"models/{name}.tflite")).data)


def on_host(data, inputs):
    return Model(data).run(*inputs)


@pytest.mark.parametrize("cpu", BOARD_OF)
def test_one_file_gives_the_host_s_results_on_tuned_kernels(cpu):
    cases = [zoo_case(name) for name in (*INTEGER_MODELS, *FLOAT_MODELS)]
    for case, result in zip(cases, emulate_many(cases, BOARD_OF[cpu], cpu), strict=True):
        assert_same(result.outputs, on_host(*case))
        slow = {layer.kernel for layer in result.layers if "portable" in layer.kernel}
        assert slow <= {"pinf_softmax_i8_portable", "pinf_softmax_f32_portable"}


@pytest.mark.parametrize("cpu", BOARD_OF)
def test_each_cpu_gets_its_best_kernels_and_few_instructions(cpu):
    (result,) = emulate_many([zoo_case(MOBILENET)], BOARD_OF[cpu], cpu, count=True)
    filters = [layer for layer in result.layers if layer.macs]
    assert {layer.kernel.removeprefix("pinf_") for layer in filters} == BEST_KERNELS[cpu]
    assert result.instructions <= MOST_PER_MAC[cpu] * sum(layer.macs for layer in filters)
    by_layer = sum(layer.instructions for layer in result.layers)
    assert result.instructions < by_layer < 1.001 * result.instructions


def test_counts_repeat_exactly_and_runs_keep_their_order():
    data, inputs = with_inputs(convert(DEMO_MODEL).data)
    other = [np.flip(array, 1) for array in inputs]
    jobs = [Job.of(data, [inputs, other])] * 2
    first, second = run_jobs(linux_program("linux-aarch64"), jobs)
    assert first.instructions == second.instructions > 0
    assert first.layers == second.layers
    assert_same(first.runs[0], on_host(data, inputs))
    assert_same(first.runs[1], on_host(data, other))


def test_entry_points_take_turns_on_one_cache():
    data = bundled(decoder_bundle(np.random.default_rng(0), layers=1))
    runs = {"prefill": [np.int32([4, 8, 15])], "decode": [[16]], "score": [np.int32([23, 42])]}
    job, model = Job.of(data, list(runs.values()), entries=list(runs)), Model(data)
    (result,) = run_jobs(linux_program("linux-aarch64"), [job])
    for (entry, inputs), (logits,) in zip(runs.items(), result.runs, strict=True):
        # A value that rounds the other way in an 8-bit block moves the logits a little.
        np.testing.assert_allclose(logits, model.run_entry(entry, *inputs)[0], atol=0.05)
    assert len(result.layers) == len(model.describe().operators)


SPINNING_OPERATOR = r"""
#include <picoinfer.h>

int run_custom_operator(void *context, const pinf_custom_call *call) {
    long turns = *(int8_t *)call->inputs[0].data;
    (void)context;
    if (turns < 0) {
        __builtin_trap();
    }
    __asm__ volatile(".option arch, +v\n vsetivli zero, 1, e16, m2, ta, ma\n"
                     "1: vadd.vv v2, v2, v2\n vwmul.vv v8, v2, v2\n vle8.v v1, (%1)\n"
                     "addi %0, %0, -1\n bnez %0, 1b"
                     : "+r"(turns) : "r"(call));
    *(int8_t *)call->outputs[0].data = 7;
    return 0;
}
"""


def test_a_known_loop_is_counted_and_weighted_exactly(tmp_path):
    board = require_linux_board("linux-riscv64")
    (tmp_path / "spin.c").write_text(SPINNING_OPERATOR)
    (tmp_path / "spin.tflite").write_bytes(model_of(Operator("Spin", [int8(1)], [int8(1)])))
    data = convert(tmp_path / "spin.tflite", custom_ops={"Spin": lambda _: [(1,)]}).data
    program = build_program(tmp_path / "build", board, None, ["-Werror"], [tmp_path / "spin.c"])
    jobs = [Job.of(data, [[np.array([turns], np.int8)]]) for turns in (1, 101, -1)]
    short, long = run_jobs(program, jobs[:2])
    assert short.outputs[0].tolist() == [7]
    assert long.instructions - short.instructions == 100 * 5
    assert long.weighted_instructions - short.weighted_instructions == 100 * (2 + 4 + 1 + 1 + 1)
    with pytest.raises(FirmwareError, match=r"\(job 2\) failed on linux-riscv64"):
        run_jobs(program, jobs)


def test_streamed_rows_and_weights_are_served():
    conversion = convert(DEMO_MODEL, ram="min", stream_input=True, stream_weights=True)
    case = with_inputs(conversion.data)
    (result,) = emulate_many([case], "linux-armv7")
    assert_same(result.outputs, on_host(*case))
    assert result.flash_read_bytes == Model(conversion.data).describe().flash_read_bytes > 0


def test_the_command_reports_counts_and_keeps_the_program(tmp_path, monkeypatch):
    require_linux_board("linux-aarch64")
    # With the flags of the other tests, the objects come from the cache.
    monkeypatch.setattr(
        linux,
        "build_program",
        lambda folder, board, compiler, *_: build_program(folder, board, compiler, ["-Werror"]),
    )
    data, inputs = with_inputs(convert(DEMO_MODEL).data)
    model, given, output = (tmp_path / name for name in ("m.pinf", "in.npy", "out.npz"))
    model.write_bytes(data)
    np.save(given, inputs[0])
    board = ("--board", "linux-aarch64", "--cpu", "max")
    report = json_of("emulate", model, given, *board, "-o", output, "--keep", tmp_path / "kept")
    assert_same(list(np.load(output).values()), on_host(data, inputs))
    assert any(layer["kernel"].endswith("i8mm") for layer in report["layers"])
    assert min(report[key] for key in ("instructions", "stack_bytes", "code_bytes")) > 0
    assert os.access(report["elf"], os.X_OK)
    assert "microcontrollers" in error_of("emulate", model, given, *board, "--board-ram", "1M")


def test_a_wrong_cpu_is_explained():
    data, inputs = with_inputs(convert(DEMO_MODEL).data)
    with pytest.raises(FirmwareError, match="-cpu help"):
        emulate_many([(data, inputs)], "linux-aarch64", "cortex-a99")
    with pytest.raises(FirmwareError, match="--cpu is for linux-aarch64"):
        emulate(data, inputs, board="mps2-an386", cpu="max")
