import numpy as np
import pytest
from command_line import DEMO_MODEL

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator, Subgraph, write_tflite
from picoinfer.graph import Tensor

HOSTILE_NAME = '</script><b>*/ a"b\n[bold]{{7*7}}\x1b[2J\u202e'


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PICOINFER_DEBUG", raising=False)


@pytest.fixture(scope="session")
def demo_pinf(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "demo.pinf"
    convert(DEMO_MODEL).save(path)
    return path


@pytest.fixture(scope="session")
def hostile_name():
    return HOSTILE_NAME


@pytest.fixture(scope="session")
def arithmetic_pinf(tmp_path_factory):
    """The sum and the difference of two vectors, under names that break careless tools."""
    names = ("left", HOSTILE_NAME, "file", f"{HOSTILE_NAME}!")
    left, right, total, difference = (Tensor(name, (1, 3), np.dtype("f4")) for name in names)
    operators = [
        Operator("ADD", [left, right], [total], {}),
        Operator("SUB", [left, right], [difference], {}),
    ]
    source = tmp_path_factory.mktemp("models") / "arithmetic.tflite"
    source.write_bytes(write_tflite(Subgraph(operators, [left, right], [total, difference])))
    convert(source).save(source.with_suffix(".pinf"))
    return source.with_suffix(".pinf")
