"""Exported folders, built as their users would build them."""

import json
import re
import subprocess

import numpy as np
import pytest
from bundles import bundled, decoder_bundle
from command_line import DEMO_MODEL
from firmware import BOARD_OF, cmake_run, require_board, run_tool
from graphs import add_filter, compiled, image
from requirements import require_tools, zoo_path

from picoinfer.converters import convert
from picoinfer.graph import Builder
from picoinfer.graph.ops.window import Window
from picoinfer.platforms.errors import FirmwareError
from picoinfer.platforms.export import export
from picoinfer.platforms.toolchain import Toolchain
from picoinfer.runtime import Model
from picoinfer.runtime.tables import Tables

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror")
HOST_MAIN = """
#include <stdio.h>
#include <string.h>
#include "model.h"
static uint64_t arena[MODEL_ARENA_WORDS];
int main(void) {
    static pinf_config config;
    const char *layer = "";
    config.arena = memset(arena, 0xA5, sizeof arena);
    config.arena_bytes = MODEL_ARENA_BYTES;
    int result = model_self_test(&config, &layer);
    printf("%d %s", result, layer);
    return 0;
}
"""


def demo(target="cortex-m4", **options):
    return convert(DEMO_MODEL, target=target, **options).data


def dense(seed=0, dtype=np.int8):
    rng, builder = np.random.default_rng(seed), Builder()
    source = image(rng, (1, 1, 1, 24), dtype)
    output = add_filter(builder, rng, source, 10, Window())
    return compiled(builder.graph([source], [output]), "cortex-m4")


def zero_output(data):
    model = Model(data)
    return model.run(np.zeros(model.inputs[0].shape, model.inputs[0].dtype))[0].tobytes().hex()


def run_on_host(folder, main, compiler="cc"):
    (folder.parent / "main.c").write_text(main)
    sources = [folder.parent / "main.c", *folder.rglob("*.c")]
    flags = ("-std=c99", "-ffp-contract=off", *STRICT, f"-I{folder}")
    run_tool(compiler, *flags, *sources, "-o", folder.parent / "program")
    return run_tool(folder.parent / "program")


@pytest.mark.parametrize(("target", "compiler"), [("cortex-m55", "cc"), ("rv32", "clang-19")])
def test_a_folder_for_a_microcontroller_builds_on_the_host(tmp_path, target, compiler):
    require_tools(compiler)
    export(demo(target, ram="min", stream_input=True), output=tmp_path / "out", self_test=True)
    assert run_on_host(tmp_path / "out", HOST_MAIN, compiler) == "0 "


ENTRY_MAIN = HOST_MAIN.replace(
    'printf("%d %s", result, layer);',
    """
    pinf_instance *instance;
    result |= model_init(&instance, &config);
    memset(pinf_entry_input(instance, MODEL_ENTRY_SCORE, 0), 0, 3 * sizeof(int32_t));
    result |= pinf_run_entry(instance, MODEL_ENTRY_SCORE, 3);
    printf("%d %u of %d", result, (unsigned)pinf_position(instance), MODEL_CONTEXT);
    """,
)


def test_entry_points_are_exported_with_their_numbers(tmp_path):
    require_tools("cc")
    data = bundled(decoder_bundle(np.random.default_rng(0), layers=1), "cortex-m4")
    export(data, output=tmp_path / "out", self_test=True)
    assert run_on_host(tmp_path / "out", ENTRY_MAIN) == "0 3 of 48"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("target", BOARD_OF)
def test_it_cross_compiles_without_warnings(tmp_path, target, compiler):
    board = require_board(BOARD_OF[target], compiler)
    made = export(demo(target, ram="min"), output=tmp_path, board=board, self_test=True)
    sources = [path for path in made.files if path.suffix == ".c"]
    Toolchain(board.processor, compiler).compile(tmp_path, sources, STRICT)


@pytest.mark.parametrize(
    "name", ["tflm/mnist_lstm_f32.tflite", "tflm/dtln_int8.tflite", "onnx/gtcrn_stream_f32.onnx"]
)
def test_the_self_test_passes_for_float_and_stateful_models(tmp_path, name):
    data = convert(zoo_path(f"models/{name}"), target="cortex-m4").data
    export(data, output=tmp_path / "out", self_test=True)
    assert run_on_host(tmp_path / "out", HOST_MAIN) == "0 "


def test_a_model_with_no_operators_builds(tmp_path):
    source = image(np.random.default_rng(0), (1, 4))
    data = compiled(Builder().graph([source], [source]), "cortex-m4")
    export(data, output=tmp_path / "out", self_test=True)
    assert run_on_host(tmp_path / "out", HOST_MAIN) == "0 "


def test_the_self_test_names_the_first_layer_that_differs(tmp_path):
    export(demo(), output=tmp_path / "out", self_test=True)
    tables = Tables(memoryview(demo()))
    index, operator = [item for item in enumerate(tables.operators) if item[1].panel_bytes][2]
    # The first bias of the third layer with weights, as if flash had failed there.
    bias = (tables.header.metadata_bytes + operator.weights_offset) // 8
    path = tmp_path / "out" / "model_data.c"
    text = path.read_text()
    word = list(re.finditer(r"0x\w{16}", text))[bias]
    path.write_text(text[: word.start()] + "0x0001000000010000" + text[word.end() :])
    expected = f"1 {index} {tables.report.layers[index].name}"
    assert run_on_host(tmp_path / "out", HOST_MAIN) == expected


def test_only_the_kernels_that_the_model_uses_are_copied(tmp_path):
    made = export(dense(), output=tmp_path)
    text = "".join((tmp_path / path).read_text() for path in made.files if path.suffix == ".c")
    assert "pinf_conv_i8_portable" in text
    assert not re.search("pinf_(read_input_portable|softmax|max_pool|mean_|add_)", text)
    assert {name[:13] for name in made.models[0].kernels} == {"pinf_conv_i8_"}


def test_a_size_and_one_name_may_be_given_as_on_the_command_line(tmp_path):
    made = export(dense(), output=tmp_path, names="dense", board="microbit", board_ram="8K")
    assert made.models[0].name == "dense"
    with pytest.raises(FirmwareError, match="cannot be linked for 1,048,576"):
        export(dense(), output=tmp_path, board="microbit", board_ram="1M")


def test_a_kernel_that_was_left_out_is_named(tmp_path):
    export(dense(), dense(dtype=np.float32), names=["small", "other"], output=tmp_path / "out")
    main = """
    #include <stdio.h>
    #include "other.h"
    #include "small.h"
    static uint64_t arena[OTHER_ARENA_WORDS];
    int main(void) {
        pinf_config config = {.arena = arena, .arena_bytes = sizeof arena};
        pinf_model model;
        pinf_instance *instance;
        config.kernels = &small_kernels;
        pinf_model_open(&model, other_data, OTHER_DATA_BYTES);
        puts(pinf_strerror(pinf_init(&instance, &model, &config)));
        puts(pinf_missing_kernel(&model, &config));
        return 0;
    }
    """
    message, name = run_on_host(tmp_path / "out", main).splitlines()
    assert "lacks a kernel" in message
    assert name == "conv_f32"


def test_two_exports_share_one_runtime_and_arena_in_a_cpp_project(tmp_path):
    require_tools("cmake", "make", "g++")
    models = {"clothes": demo(), "tiny": dense(dtype=np.float32)}
    for name, data in models.items():
        export(data, names=[name], output=tmp_path / name)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(both C CXX)\n"
        f"add_compile_options({' '.join(STRICT)})\n"
        "add_subdirectory(clothes)\nadd_subdirectory(tiny)\nadd_executable(both main.cpp)\n"
        "target_link_libraries(both picoinfer::clothes picoinfer::tiny)\n"
    )
    (tmp_path / "main.cpp").write_text("""
    #include <cstdio>
    #include <cstring>
    #include "clothes.h"
    #include "tiny.h"
    static uint64_t arena[CLOTHES_ARENA_WORDS];
    static void turn(decltype(tiny_init) init, size_t input_bytes, size_t output_bytes) {
        pinf_config config = {};
        config.arena = arena;
        config.arena_bytes = sizeof arena;
        pinf_instance *instance;
        init(&instance, &config);
        memset(pinf_input(instance, 0), 0, input_bytes);
        pinf_run(instance);
        for (size_t i = 0; i < output_bytes; i++) {
            printf("%02x", static_cast<const uint8_t *>(pinf_output(instance, 0))[i]);
        }
        puts("");
    }
    int main() {
        for (int i = 0; i < 2; i++) {
            turn(clothes_init, CLOTHES_INPUT0_BYTES, CLOTHES_OUTPUT0_BYTES);
            turn(tiny_init, TINY_INPUT0_BYTES, TINY_OUTPUT0_BYTES);
        }
    }
    """)
    run_tool("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    run_tool("cmake", "--build", tmp_path / "build")
    assert run_tool(tmp_path / "build" / "both").split() == [*map(zero_output, models.values())] * 2


def test_a_board_gets_firmware_that_runs_every_model(tmp_path):
    board = require_board("mps2-an386")
    models = {"rows": demo(ram="min", stream_input=True), "split": demo(fast_ram="4K")}
    folder = tmp_path / "with space"
    export(*models.values(), names=list(models), output=folder, board=board, self_test=True)
    printed = cmake_run(folder, folder / "build")
    for name, data in models.items():
        assert f"{name}: self-test passed\n{name}: output 0 is {zero_output(data)}\n" in printed


def test_streamed_weights_stay_out_of_the_firmware(tmp_path):
    data = demo("rv32", ram="24K", stream_weights=True)
    made = export(data, output=tmp_path, board=require_board("sifive-u"), self_test=True)
    assert (tmp_path / "model_flash.bin").read_bytes() == data
    assert made.models[0].data_bytes < len(data) / 5
    assert f"passed\nmodel: output 0 is {zero_output(data)}" in cmake_run(tmp_path, tmp_path / "b")

    image_path = tmp_path / "board" / "flash.img"
    other = demo("rv32", ram="28K", stream_weights=True)
    image_path.write_bytes(other.ljust(image_path.stat().st_size, b"\xff"))
    command = ["cmake", "--build", tmp_path / "b", "--target", "run"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "another model's weights" in done.stderr


def test_the_header_gives_sizes_and_quantization(tmp_path):
    data = demo()
    export(data, output=tmp_path, names=["net"])
    values = dict(re.findall(r"#define NET_(\w+) \(?([-+.\de]+)", (tmp_path / "net.h").read_text()))
    model = Model(data)
    assert int(values["ARENA_BYTES"]) == model.describe().ram_bytes
    for port, info in (("INPUT0", model.inputs[0]), ("OUTPUT0", model.outputs[0])):
        assert np.float32(values[f"{port}_SCALE"]) == info.scale
        assert int(values[f"{port}_ZERO_POINT"]) == info.zero_point
        assert int(values[f"{port}_DIM1"]) == info.shape[1]
    assert json.loads((tmp_path / "library.json").read_text())["name"] == "picoinfer_net"


def test_the_readme_example_compiles_whatever_the_names(tmp_path):
    rng, builder = np.random.default_rng(0), Builder()
    source = image(rng, (1, 2, 2, 4))
    object.__setattr__(source, "name", 'a */ "b" ??/\n\u00e9\\')
    graph = builder.graph([source], [add_filter(builder, rng, source, 4, Window())])
    (tmp_path / "3 main.v2.pinf").write_bytes(compiled(graph, "cortex-m4"))
    made = export(tmp_path / "3 main.v2.pinf", output=tmp_path / "out")
    assert made.models[0].name == "model_3_main_v2"
    example = re.search(r"```c\n(.*?)```", (tmp_path / "out/README.md").read_text(), re.DOTALL)[1]
    assert run_on_host(tmp_path / "out", example + "int main(void) { return start(); }\n") == ""


@pytest.mark.parametrize("names", [["a", "A"], ["a", "a_data"], ["a"], ["a", "b-c"], ["a", "main"]])
def test_names_that_cannot_work_are_refused(tmp_path, names):
    with pytest.raises(FirmwareError, match="name"):
        export(dense(), dense(), names=names, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()
