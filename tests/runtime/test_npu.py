"""What happens when the NPU is missing or fails, in Python and in C. It is never silent."""

import gc
import warnings

import numpy as np
import pytest
from core import Device
from graphs import assert_same, compiled, random_array
from networks import Network
from npu import DoubleCompiler, DoubleDriver, converted, refuses_pools, split_network

from picoinfer.graph import Reference
from picoinfer.graph.ops.custom import Custom
from picoinfer.graph.ops.window import Window
from picoinfer.runtime import InputError, Model, NpuError, NpuFallbackWarning
from picoinfer.runtime.library import core, ffi

GRAPH = split_network(np.random.default_rng(0))
INPUT = random_array(GRAPH.inputs[0], np.random.default_rng(1))
EXPECTED = Reference(GRAPH).run(INPUT)
STEPS = ["available", "init", "start", "wait"]


@pytest.fixture(scope="module")
def data():
    return converted(GRAPH, DoubleCompiler(refuses_pools)).data


@pytest.fixture(scope="module")
def lean():
    return converted(GRAPH, DoubleCompiler(refuses_pools), fallback=False).data


def on_npu(model):
    return [int(item.on_npu) for item in model.placement()]


def test_a_missing_back_end_is_a_warning_or_an_error(data):
    with pytest.warns(NpuFallbackWarning, match="2 of 2 partitions on Double-1.*no back end"):
        model = Model(data)
    assert_same(model.run(INPUT), EXPECTED)
    assert on_npu(model) == [0] * 7
    assert model.placement()[0].fell_back and "no back end" in model.placement()[0].reason
    with pytest.raises(NpuError, match=r"no back end for double.*prefer"):
        Model(data, npu="require")
    other = DoubleDriver(name=b"doubles")
    with pytest.raises(NpuError, match="not configured"):
        Model(data, npu="require", npu_backend=other.pointer)


@pytest.mark.parametrize("step", STEPS)
def test_a_failure_falls_back_for_that_partition_alone_and_warns_once(data, step):
    driver = DoubleDriver([(step, 1)])
    with pytest.warns(NpuFallbackWarning, match="1 of 2 .*the test broke it") as caught:
        model = Model(data, npu_backend=driver.pointer)
        for _ in range(2):
            assert_same(model.run(INPUT), EXPECTED)
    assert len(caught) == 1
    assert on_npu(model) == [1, 1, 1, 1, 0, 0, 0]
    assert model.placement()[-1].reason == "the test broke it"


@pytest.mark.parametrize("step", STEPS)
def test_a_failure_is_an_error_where_the_cpu_may_not_stand_in(data, lean, step):
    for file, mode, mend in ((data, "require", "prefer"), (lean, "prefer", "no CPU fallback")):
        driver = DoubleDriver([(step, 1)])
        with pytest.raises(NpuError, match=f"the test broke it.*{mend}"):
            Model(file, npu=mode, npu_backend=driver.pointer).run(INPUT)
        gc.collect()
        loaded = [0] if step in STEPS[:2] else [0, 1]
        assert driver.calls("free") == [("free", index) for index in loaded]


def test_the_npu_is_tried_again_after_a_failed_run(data):
    driver = DoubleDriver([("wait", 0)])
    model = Model(data, npu="require", npu_backend=driver.pointer)
    with pytest.raises(NpuError):
        model.run(INPUT)
    driver.fails.clear()
    assert_same(model.run(INPUT), EXPECTED)
    assert on_npu(model) == [1, 1, 1, 1, 0, 1, 1]


def test_off_never_touches_the_npu_and_needs_a_fallback(data, lean):
    driver = DoubleDriver()
    with warnings.catch_warnings(action="error"):
        model = Model(data, npu="off", npu_backend=driver.pointer)
        assert_same(model.run(INPUT), EXPECTED)
    assert driver.log == [] and model.placement()[0].reason == "the NPU is turned off"
    with pytest.raises(NpuError, match=r"turned off.*no CPU fallback"):
        Model(lean, npu="off")


def test_requiring_the_npu_of_a_cpu_file_is_an_error():
    with pytest.raises(NpuError, match="no NPU partition"):
        Model(compiled(GRAPH), npu="require")
    with pytest.raises(InputError, match="'require', 'prefer' or 'off'"):
        Model(compiled(GRAPH), npu=True)
    assert on_npu(Model(compiled(GRAPH))) == [0] * 7


def test_caches_are_cleaned_before_and_invalidated_after_and_close_frees():
    driver = DoubleDriver()
    with Model(converted(GRAPH).data, npu_backend=driver.pointer) as model:
        model.run(INPUT)
    taken, given, scratch = INPUT.nbytes, EXPECTED[0].nbytes, 200
    assert driver.log == [
        *[("available", 0), ("init", 0), ("clean", taken), ("clean", given), ("clean", scratch)],
        *[("start", 0), ("wait", 0), ("invalidate", given), ("invalidate", scratch), ("free", 0)],
    ]


def test_an_error_on_the_cpu_still_waits_for_the_npu():
    net = Network(np.random.default_rng(0), size=GRAPH.inputs[0].shape[1:])
    custom = net.builder.add(Custom("fails", ((1,),), (np.dtype(np.int8),)), net.input)
    graph = net.builder.graph([net.input], [net.conv(net.input, 4, Window()), custom])
    data = converted(graph, DoubleCompiler(lambda node: isinstance(node.op, Custom))).data
    driver = DoubleDriver()
    model = Model(data, custom_ops={"fails": lambda _: 1 / 0}, npu_backend=driver.pointer)
    with pytest.raises(ZeroDivisionError):
        model.run(INPUT)
    assert driver.calls("start", "wait") == [("start", 0), ("wait", 0)]


def test_in_c_a_zeroed_config_never_falls_back(data):
    assert Device(data).init() == core.PINF_ERROR_NPU_NO_BACKEND


def test_in_c_the_caller_can_ask_where_each_operator_ran(data):
    device, driver = Device(data), DoubleDriver([("wait", 1)])
    device.config.npu_backend, device.config.npu_mode = driver.pointer, core.PINF_NPU_PREFER
    assert device.init() == core.PINF_OK
    status, outputs = device.run(INPUT)
    assert status == core.PINF_OK
    assert_same(outputs, EXPECTED)
    instance, refused = device._instance[0], core.PINF_ERROR_ARGUMENT
    statuses = [core.pinf_partition_status(instance, index) for index in range(3)]
    assert statuses == [core.PINF_OK, core.PINF_ERROR_NPU_RUN, refused]
    npu, cpu, fallback = core.PINF_PLACE_NPU, core.PINF_PLACE_CPU, core.PINF_PLACE_FALLBACK
    places = [core.pinf_operator_place(instance, index) for index in range(12)]
    assert places == [npu] * 6 + [cpu] + [fallback] * 4 + [refused]
    info = ffi.new("pinf_partition *")
    assert core.pinf_partition_info(device.file.handle, 1, info) == core.PINF_OK
    assert (info.fallback_first, info.fallback_count, info.scratch_bytes) == (9, 2, 200)
    for _ in range(2):
        core.pinf_release(instance)
    assert driver.calls("free") == [("free", 0), ("free", 1)]
    assert_same(device.run(INPUT)[1], EXPECTED)
    assert core.pinf_partition_status(instance, 0) == core.PINF_ERROR_NPU_OFF
