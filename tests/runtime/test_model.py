import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from core import Device
from graphs import assert_same, compiled, random_array
from networks import Network

from picoinfer.graph import Builder, Graph, Reference, State, Tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.window import Window
from picoinfer.runtime import InputError, Model, ModelFileError, RunError
from picoinfer.runtime.library import aligned_bytes, checksum, core, explain, ffi

FLOAT = np.dtype(np.float32)


@pytest.fixture(scope="module")
def graph():
    net = Network(np.random.default_rng(0), size=(24, 20, 3))
    output = net.mean(net.bottleneck(net.conv(net.input, 8, Window()), 1))
    return net.builder.graph([net.input], [output])


@pytest.fixture(scope="module")
def data(graph):
    return compiled(graph)


@pytest.fixture(scope="module")
def frame(graph):
    return random_array(graph.inputs[0], np.random.default_rng(1))


def subtraction():
    left, right = (Tensor(name, (1, 2, 3), FLOAT) for name in ("left", "right:0"))
    builder = Builder()
    return builder.graph([left, right], [builder.add(Binary(BinaryFunction.SUB), left, right)])


def test_a_mapped_file_gives_the_reference_s_result_again_and_again(tmp_path, graph, data, frame):
    path = tmp_path / "modèle 1.pinf"
    path.write_bytes(data)
    model = Model(path)
    first = model.run(frame)
    model.run(np.zeros_like(frame))
    assert_same(first, Reference(graph).run(frame))
    assert_same(model.run(frame), first)
    info, grid = model.inputs[0], graph.inputs[0].grid
    assert (info.name, info.shape, info.dtype) == ("input", (1, 24, 20, 3), np.int8)
    assert (info.scale, info.zero_point) == (grid.scale, grid.zero_point)


def test_inputs_go_by_position_by_name_or_in_a_mapping():
    model = Model(compiled(subtraction()))
    five, two = np.full((1, 2, 3), 5, FLOAT), np.full((1, 2, 3), 2, FLOAT)
    named = {"right:0": two, "left": five}
    for outputs in (
        model.run(five, two),
        model.run(**named),
        model.run(named),
        model.run(five, **{"right:0": two}),
    ):
        assert_same(outputs, [five - two])
    with pytest.raises(InputError, match=r"takes the inputs \['left', 'right:0'\]"):
        model.run(five, wrong=two)


def test_arrays_in_other_forms_mean_the_same():
    model = Model(compiled(subtraction()))
    clean = np.arange(6, dtype=FLOAT).reshape(1, 2, 3)
    for form in (
        clean.astype(np.float64),
        np.asfortranarray(clean),
        clean.astype(">f4"),
        clean[0],
        clean.tolist(),
    ):
        assert_same(model.run(form, np.zeros_like(clean)), [clean])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((1, 3, 24, 20), np.int8), "The data is NCHW and the model NHWC"),
        (np.zeros((1, 20, 24, 3), np.int8), r"has the shape \(1, 24, 20, 3\), but was given"),
        (np.full((1, 24, 20, 3), 255.0), "is int8, but was given float64. Quantize"),
        (np.zeros((1, 24, 20, 3), np.uint8), "is int8, but was given uint8.*pixel - 128"),
        (np.full((1, 24, 20, 3), 200), "is int8, but was given int64"),
        ([[1], [1, 2]], "is no array"),
    ],
)
def test_a_wrong_input_is_refused_with_its_cause(data, given, message):
    with pytest.raises(InputError, match=message):
        Model(data).run(given)


def test_nan_is_refused():
    with pytest.raises(InputError, match="holds NaN"):
        Model(compiled(subtraction())).run(np.full((1, 2, 3), np.nan), np.zeros((1, 2, 3)))


def test_every_flipped_byte_and_every_cut_is_refused(data):
    for position in range(len(data)):
        damaged = bytearray(data)
        damaged[position] ^= 1 << position % 8
        for bad in (damaged, data[:position]):
            with pytest.raises(ModelFileError):
                Model(bad)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"<html>404</html>", "HTML page.*raw file"),
        (b"something else", "not a .pinf"),
        (b"\x1c\0\0\0TFL3", "picoinfer convert"),
        (None, "No such file"),
    ],
)
def test_a_file_that_is_no_model_says_what_to_do(tmp_path, content, message):
    path = tmp_path / "model.pinf"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ModelFileError, match=message):
        Model(path)


def test_an_arena_one_byte_short_is_refused(data):
    needed = Model(data).describe().ram_bytes
    assert Device(data, needed).init() == core.PINF_OK
    assert "arena is too small" in explain(Device(data, needed - 1).init())


def test_odd_addresses_are_refused(data):
    shifted = aligned_bytes(len(data) + 1)[1:]
    shifted[:] = np.frombuffer(data, np.uint8)
    status = core.pinf_model_open(ffi.new("pinf_model *"), ffi.from_buffer(shifted), len(data))
    device = Device(data)
    device.config.arena = device.arena.pointer + 1
    assert status == device.init() == core.PINF_ERROR_ALIGNMENT


def test_the_checksum_is_xxh32():
    assert checksum(b"") == 0x02CC5D05
    assert checksum(b"abc") == 0x32D153FF
    assert checksum(b"Nobody inspects the spammish repetition") == 0xE2293B2F


def test_states_that_swap_keep_their_old_values_until_reset():
    step, older, newer = (Tensor(name, (2,), FLOAT) for name in ("step", "older", "newer"))
    builder = Builder()
    total = builder.add(Binary(BinaryFunction.ADD), older, step)
    states = State(newer, total, np.ones(2, FLOAT)), State(older, newer, np.zeros(2, FLOAT))
    graph = Graph(tuple(builder.nodes), (step,), (total, older), states)
    model, reference = Model(compiled(graph)), Reference(graph)
    for turn in range(8):
        if turn == 5:
            model.reset()
            reference.reset()
        values = np.array([turn, -turn], FLOAT)
        assert_same(model.run(values), reference.run(values))


def test_threads_that_share_a_model_each_get_their_own_result(graph, data):
    model = Model(data, threads=2)
    frames = [random_array(graph.inputs[0], np.random.default_rng(seed)) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.run, frames))
    for frame, result in zip(frames, results, strict=True):
        assert_same(result, Model(data).run(frame))


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux")
def test_closing_gives_back_threads_and_descriptors(tmp_path, data, frame):
    def held():
        return len(os.listdir("/proc/self/fd")), len(
            os.listdir("/proc/self/task")
        ) - threading.active_count()

    path = tmp_path / "model.pinf"
    path.write_bytes(data)
    gc.collect()
    before, closed = held(), []
    for _ in range(20):
        with Model(path, threads=3) as model:
            model.run(frame)
        closed.append(model)
    descriptors, threads = held()
    # The kernel may list the last threads for a moment after they were joined.
    assert descriptors == before[0] and threads <= before[1] + 2
    with pytest.raises(RunError, match="closed"):
        model.run(frame)
