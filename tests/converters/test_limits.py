import os
import subprocess
import sys

import oversized
import pytest
from onnx_models import conversion, one_node

from picoinfer.runtime import ConversionError


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    done = subprocess.run(
        [sys.executable, oversized.__file__],
        cwd=tmp_path_factory.mktemp("oversized"),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return dict(line.split(" ", 1) for line in done.stdout.splitlines())


@pytest.mark.xdist_group("limits")
@pytest.mark.parametrize("name", oversized.CASES)
def test_input_past_a_limit_is_refused_under_a_2_gib_cap(refusals, name):
    assert oversized.CASES[name][1] in refusals[name]


def test_a_huge_batch_is_refused_before_it_is_unrolled():
    model = one_node("MaxPool", (1_000_000, 2, 4, 4), kernel_shape=[3, 3])
    with pytest.raises(ConversionError, match=r"1,000,000 images.*damaged.*--shape"):
        conversion(model)


def test_a_picture_just_under_the_limit_converts():
    assert conversion(one_node("Conv", (1, 1, 20_000, 20_000), oversized.ones(1, 1, 3, 3))).size
