"""The README's examples, run as they are written."""

import os
import re
import subprocess
import sys
import sysconfig
import tomllib

import numpy as np
import pytest
from checkpoints import write_checkpoint
from firmware import require_board
from hexagon import require_emulator
from requirements import ROOT, require_tools

from picoinfer.runtime import Model

TEXT = (ROOT / "README.md").read_text("utf-8")
EXAMPLES = {
    section.partition("\n")[0]: blocks
    for section in re.split(r"^#+ ", TEXT, flags=re.MULTILINE)
    if (blocks := re.findall(r"^```(\w+)\n(.*?)^```", section, re.MULTILINE | re.DOTALL))
}
# These change the machine or the checkout. .ci/run does them, and tests/android builds the APK.
SETUP = re.compile(r"^(make |pip install |\. \.venv/).*\n", re.MULTILINE)


def names_the_dress(printed):
    """It is the first of the ranked labels."""
    labels = (ROOT / "cli/demo_data/labels.txt").read_text().splitlines()
    return re.search(f" ({'|'.join(labels)}) ", printed.rpartition("dress.png")[2])[1] == "dress"


def run_example(title, folder):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    # An unoptimized core builds several times as fast.
    environment = os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1", "CMAKE_BUILD_TYPE": "Debug"}
    printed = ""
    for language, code in EXAMPLES[title]:
        shell = ["sh", "-ec", SETUP.sub("", code).replace(" && ", "\n")]
        command = {"sh": shell, "python": [sys.executable, "-c", code]}[language]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        printed += done.stdout
    return printed


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A stand-in for the clone, after the first screen's commands."""
    folder = tmp_path_factory.mktemp("clone")
    for name in set(os.listdir(ROOT)) - {"build", "demo"}:
        (folder / name).symlink_to(ROOT / name)
    assert names_the_dress(run_example("picoinfer", folder))
    return folder


def test_every_example_is_tested_here():
    tested = {"picoinfer", "Python", "C", "Firmware", "A language model", "An NPU"}
    left = {title: EXAMPLES[title] for title in EXAMPLES.keys() - tested}
    assert not any(SETUP.sub("", code) for blocks in left.values() for _, code in blocks)


def test_the_targets_and_extras_exist():
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"^make (\w+)", TEXT, re.MULTILINE)) <= set(targets)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(re.findall(r"'\.\[(.*?)\]'", TEXT)) <= project["optional-dependencies"].keys()


def test_python(clone):
    assert run_example("Python", clone) == "class 3\n"


def test_c(clone):
    require_tools("cmake", "cc")
    run_example("C", clone)
    model = Model(clone / "demo/model.pinf")
    noise = np.fromfile(clone / "demo/input.bin", np.int8).reshape(model.inputs[0].shape)
    assert (clone / "demo/scores.bin").read_bytes() == model.run(noise)[0].tobytes()


def test_firmware(clone):
    require_board("mps2-an386")
    assert names_the_dress(run_example("Firmware", clone))
    assert (clone / "demo/clothes/README.md").exists()


def test_a_language_model(clone):
    # A folder of the same name comes before the hub.
    write_checkpoint(clone / re.search(r"convert (\S+)", EXAMPLES["A language model"][0][1])[1])
    summary, _, reply = run_example("A language model", clone).partition("the model wrote.\n")
    assert "Wrote demo/smol.pinf" in summary and reply


def test_an_npu(clone):
    require_emulator()
    assert names_the_dress(run_example("An NPU", clone))
