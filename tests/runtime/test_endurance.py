"""Long use leaves memory, descriptors and threads where they were."""

import ctypes
import gc
import os
import sys

import numpy as np
import pytest
from checkpoints import write_checkpoint
from command_line import DEMO_MODEL
from onnx_models import conversion, one_node

from picoinfer.converters import convert
from picoinfer.runtime import Model, TextModel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and glibc's counters")


class HeapCounters(ctypes.Structure):
    _fields_ = (("values", ctypes.c_size_t * 10),)


def usage():
    """Exact counts: the resident size would drown a small leak in its noise."""
    gc.collect()
    counters = ctypes.CDLL(None).mallinfo2
    counters.restype = HeapCounters
    heap = counters().values
    with open("/proc/self/maps") as maps:
        mapped_models = sum(".pinf" in line for line in maps)
    handles = [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]
    return np.array([heap[4] + heap[7], sys.getallocatedblocks(), mapped_models, *handles])


def assert_no_growth(step, count):
    for _ in range(50):
        step()
    before = usage()
    for _ in range(count):
        step()
    heap_bytes, python_objects, *handles = usage() - before
    # A leak would cost 32 bytes or an object at every step.
    assert heap_bytes < 16_000
    assert python_objects < 500
    assert max(handles) <= 0


def test_100_000_runs():
    image, weights = np.ones((1, 2, 4, 4), np.float32), np.ones((2, 2, 3, 3), np.float32)
    model = Model(conversion(one_node("Conv", image, weights)).data, threads=2)
    assert_no_growth(lambda: model.run(image), 100_000)


@pytest.mark.parametrize("options", [{}, {"stream_weights": True, "stream_input": True}])
def test_1000_cycles_of_opening_and_closing(tmp_path, options):
    convert(DEMO_MODEL, **options).save(tmp_path / "model.pinf")

    def cycle():
        with Model(tmp_path / "model.pinf", threads=2) as model:
            model.run(np.zeros(model.inputs[0].shape, model.inputs[0].dtype))

    assert_no_growth(cycle, 1000)


def test_1000_cycles_of_a_language_model(tmp_path):
    convert(write_checkpoint(tmp_path), context=64).save(tmp_path / "model.pinf")

    def cycle():
        with TextModel(tmp_path / "model.pinf", threads=2) as model:
            list(model.generate("Hello", 2, temperature=1))

    assert_no_growth(cycle, 1000)
