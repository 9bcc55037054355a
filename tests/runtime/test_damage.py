"""No flipped bit and no cut goes unnoticed."""

import numpy as np
import pytest
from checkpoints import write_checkpoint
from graphs import random_array
from requirements import zoo_path

from picoinfer.converters import convert
from picoinfer.runtime import Model, PicoinferError

FLIPS, CUTS = 1000, 200


def damaged(data, flips=FLIPS, cuts=CUTS):
    """Half of the flips are near an end, where the tables are."""
    rng = np.random.default_rng(len(data))
    near = rng.integers(-min(len(data), 8000), min(len(data), 8000), flips // 2)
    for place in (*near, *rng.integers(len(data), size=flips - len(near))):
        copy = bytearray(data)
        copy[place] ^= 1 << rng.integers(8)
        yield bytes(copy)
    for length in rng.integers(len(data), size=cuts):
        yield data[:length]


FILES = {
    "kws": lambda _: convert(zoo_path("models/mlperf_tiny/kws_int8.tflite"), ram="min"),
    "streamed": lambda _: convert(
        zoo_path("models/mlperf_tiny/resnet8_int8.tflite"), stream_weights=True, ram="64K"
    ),
    "language": lambda folder: convert(write_checkpoint(folder), quantize="int4", context=64),
}


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_refused_or_gives_the_same_outputs(tmp_path, name):
    data = FILES[name](tmp_path).data
    model, rng = Model(data), np.random.default_rng(0)
    (info,) = model.inputs
    values = rng.integers(320, size=info.shape) if model.context else random_array(info, rng)
    expected, refused = model.run(values), 0
    for copy in damaged(data):
        try:
            outputs = Model(copy).run(values)
        except PicoinferError:
            refused += 1
        else:
            np.testing.assert_equal(outputs, expected)
    # A streamed file may end in padding that no read covers.
    assert refused == FLIPS + CUTS or name == "streamed"
