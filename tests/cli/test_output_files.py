import io
import os
from pathlib import Path

import numpy as np
import pytest

from picoinfer.cli.output_files import PINF, check_output, npz_bytes
from picoinfer.runtime import PicoinferError


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_recognized_under_another_name(link):
    Path("source").write_bytes(b"model")
    link("source", "m.pinf")
    with pytest.raises(PicoinferError, match="also an input"):
        check_output(Path("m.pinf"), PINF, ["source"])


def test_repeated_and_empty_names_lose_no_array():
    archive = np.load(io.BytesIO(npz_bytes(["a", "a", ""], list(np.arange(3)[:, None]))))
    assert {name: archive[name].item() for name in archive} == {"a": 0, "a_1": 1, "output_2": 2}
