"""What emulation measures, and the kinds of model that firmware runs."""

import numpy as np
import pytest
from command_line import DEMO_MODEL
from firmware import BOARD_OF, emulate_many, require_board
from graphs import assert_same, compiled, random_array
from primitive_cases import MAKERS
from requirements import zoo_path
from tflite_cases import int8, model_of

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator
from picoinfer.platforms.boards import BOARDS
from picoinfer.platforms.emulation import emulate
from picoinfer.platforms.emulation.transcript import Transcript
from picoinfer.platforms.errors import FirmwareError
from picoinfer.runtime import InputError, Model

# Three instructions a turn on either architecture, as many times as the first input byte says.
SPINNING_OPERATOR = r"""
#include <picoinfer.h>
int run_custom_operator(void *context, const pinf_custom_call *call) {
    volatile uint8_t frame[600];
    int8_t *output = call->outputs[0].data, first = *(int8_t *)call->inputs[0].data;
    uint32_t turns = 1000 * first;
    (void)context;
    frame[0] = 7;
#ifdef __riscv
    __asm__ volatile("1: nop\n addi %0, %0, -1\n bnez %0, 1b" : "+r"(turns));
#else
    __asm__ volatile(".syntax unified\n 1: nop\n subs %0, #1\n bne 1b" : "+l"(turns) : : "cc");
#endif
    output[0] = frame[0];
    MISCHIEF;
    return 0;
}
"""


def spin(tmp_path, board, thousands, mischief=""):
    (tmp_path / "spin.c").write_text(SPINNING_OPERATOR.replace("MISCHIEF", mischief))
    (tmp_path / "spin.tflite").write_bytes(model_of(Operator("Spin", [int8(1)], [int8(1)])))
    data = convert(tmp_path / "spin.tflite", target="rv32", custom_ops={"Spin": lambda _: [(1,)]})
    inputs = [np.array([thousands], np.int8)]
    return emulate(
        data.data, inputs, board=require_board(board), custom_sources=[tmp_path / "spin.c"]
    )


@pytest.mark.parametrize("board", BOARDS)
def test_instructions_and_stack_are_counted_exactly(tmp_path, board):
    short, long = spin(tmp_path, board, 1), spin(tmp_path, board, 101)
    assert short.outputs[0].tolist() == [7]
    assert long.instructions - short.instructions == pytest.approx(300_000, abs=1)
    assert 3000 < short.instructions < 5000
    assert 600 < short.stack_bytes < 1500


@pytest.mark.parametrize(
    ("board", "mischief", "message"),
    [
        ("microbit", "__builtin_trap()", r"faulted at run_custom_operator\+"),
        ("riscv32-virt", '__asm__("unimp")', r"faulted at run_custom_operator\+"),
        ("microbit", "for (int i = 0; i < 64; i++) output[i] = i", "outside the arena"),
        ("microbit", "return 1", "custom operator"),
    ],
)
def test_firmware_that_fails_says_how(tmp_path, board, mischief, message):
    with pytest.raises(FirmwareError, match=message):
        spin(tmp_path, board, 1, mischief)


def test_a_counter_that_wrapped_is_resolved_by_the_layers():
    machine = BOARDS["riscv32-virt"].machine
    transcript = Transcript(["a", "b"], [(3 * 10**9 + 20, 0), (2 * 10**9 + 20, 1)])
    transcript.ticks.append(5 * 10**9 % 2**32)
    assert transcript.instructions(machine) == 5 * 10**9
    assert transcript.layer_instructions(machine) == [3 * 10**9, 2 * 10**9]


@pytest.mark.parametrize(
    "options",
    [{"stream_input": True, "ram": "min"}, {"fast_ram": "4K"}, {"target": "cpu"}],
    ids=str,
)
def test_memory_options_give_the_hosts_bits(options):
    data = convert(DEMO_MODEL, **{"target": "cortex-m4"} | options).data
    host = Model(data)
    runs = [[random_array(host.inputs[0], np.random.default_rng(seed))] for seed in range(2)]
    result = emulate(data, *runs, board=require_board("mps2-an386"))
    for inputs, outputs in zip(runs, result.runs, strict=True):
        assert_same(outputs, host.run(*inputs))
    total = sum(layer.instructions for layer in result.layers)
    assert total == pytest.approx(result.instructions, rel=1e-4)
    assert bool(result.notes) == ("target" in options)


@pytest.mark.parametrize("name", ["dtln_int8", "mnist_lstm_f32"])
def test_state_carries_over_between_runs(name):
    data = convert(zoo_path(f"models/tflm/{name}.tflite"), target="cortex-m4").data
    host = Model(data)
    inputs = [random_array(host.inputs[0], np.random.default_rng(0))]
    result = emulate(data, inputs, inputs, board=require_board("mps2-an386"))
    assert not np.array_equal(result.runs[0][0], result.runs[1][0])
    for outputs in result.runs:
        assert_same(outputs, host.run(*inputs))


def test_every_primitive_runs_on_a_core_with_no_fpu_and_no_unaligned_access():
    made = [make(np.random.default_rng(seed)) for make in MAKERS.values() for seed in range(6)]
    cases = [(compiled(graph, "cortex-m0"), inputs) for graph, inputs in made]
    for (data, inputs), result in zip(cases, emulate_many(cases, "microbit"), strict=True):
        for got, wanted in zip(
            result.outputs, Model(data, kernels="portable").run(*inputs), strict=True
        ):
            np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("target", BOARD_OF)
def test_an_int8_model_links_no_floating_point(target):
    data = convert(DEMO_MODEL, target=target, ram="12K").data
    inputs = [np.zeros(Model(data).inputs[0].shape, np.int8)]
    result = emulate(data, inputs, board=require_board(BOARD_OF[target]))
    routines = [piece.file for piece in result.code if "libgcc" in piece.file]
    assert not [file for file in routines if "sf" in file[-16:] or "df" in file[-16:]]


def test_inputs_of_the_wrong_shape_are_refused():
    data = convert(DEMO_MODEL, target="cortex-m4").data
    for runs in ([], [[]], [[np.zeros(3, np.int8)]]):
        with pytest.raises(InputError):
            emulate(data, *runs, board=require_board("mps2-an386"))
