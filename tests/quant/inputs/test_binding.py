import io
import pickle

import numpy as np
import pytest
from input_specs import Spec

from picoinfer.quant.inputs import DataError, read_inputs

SPECS = [Spec((2,), name="left/in:0"), Spec((2,), name="right")]
LEFT, RIGHT = np.array([1, 2], np.uint8), np.array([3, 4], np.uint8)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("left.npy", LEFT)
    np.save("right.npy", RIGHT)
    np.savez("named.npz", **{"right": RIGHT, "extra": np.array(None), "left/in:0": LEFT})
    np.savez_compressed("positional.npz", LEFT, RIGHT)
    np.savez("other_names.npz", z=LEFT, a=RIGHT)
    np.savez("mixed.npz", LEFT, right=RIGHT)
    np.savez("misspelt.npz", right=RIGHT, left=LEFT)
    np.savez("data_set.npz", a=LEFT, b=LEFT, c=LEFT)


def saved(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "sources",
    [
        ["left.npy", "right.npy"],
        ["right=right.npy", "left.npy"],
        ["right=named.npz", "left/in:0=left.npy"],
        ["named.npz"],
        ["positional.npz"],
        ["other_names.npz"],
        ["mixed.npz"],
    ],
)
def test_files_reach_inputs_by_name_or_by_position(sources):
    assert [sample.array.tolist() for sample in read_inputs(sources, SPECS)] == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["left.npy"], "takes input 'left/in:0' .* but was given left.npy"),
        (["left.npy"] * 3, "one file for each input"),
        (["misspelt.npz"], "takes input 'left/in:0'"),
        (["data_set.npz"], "holds 'a', 'b', 'c'"),
        (["named.npz", "right=right.npy"], "'right' is given twice"),
        (["middle=left.npy"], "no input 'middle'"),
        (["absent.npy"], "absent.npy does not exist"),
        (["."], "is a folder"),
    ],
)
def test_a_mismatch_names_its_cause(sources, message):
    with pytest.raises(DataError, match=message):
        read_inputs(sources, SPECS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (saved(np.array([{}])), "pickled"),
        (pickle.dumps(LEFT), "pickle"),
        (saved(np.array(["a"])), "real numbers"),
        (saved(np.zeros(99))[:-9], "cut-off"),
        (saved(LEFT)[:20], "cut-off"),
        (b"PK\x03\x04 and no more", "cut-off"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><title>404</title>", "web page"),
        (b"ID3\x04", "MP3"),
        (b"\x1c\0\0\0TFL3", "is a model"),
        (b"1,2\n", "no format"),
    ],
)
def test_a_file_that_is_no_data_says_what_it_is(tmp_path, content, message):
    (tmp_path / "x.npy").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_inputs(["x.npy"], SPECS[:1])
