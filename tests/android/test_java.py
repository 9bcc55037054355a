"""The Java API and the app's logic on the host's JVM, with the APK's library for this machine.

Each public method of java/*Checks.java is a test here.
"""

import os
import platform
import re
import subprocess
from zipfile import ZipFile

import numpy as np
import pytest
from android_app import AAR, APK, BUILD, SOURCES, build_packages, output_of, unpack_library
from checkpoints import write_checkpoint
from graphs import compiled
from requirements import ROOT
from tflite_cases import single, tensor

from picoinfer.converters import convert
from picoinfer.graph import Builder, Graph, State, Tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.indexing import Gather
from picoinfer.runtime import TextModel

pytestmark = pytest.mark.xdist_group("android")

FLOAT = np.dtype(np.float32)
CHECKS = [
    f"{path.stem}.{name}"
    for path in sorted(SOURCES.glob("java/*Checks.java"))
    for name in re.findall(r"^    public void (\w+)\(\)", path.read_text(), re.MULTILINE)
]


def running_total():
    step, before = (Tensor(name, (2,), FLOAT) for name in ("step \U0001f45f", "before"))
    builder = Builder()
    total = builder.add(Binary(BinaryFunction.ADD), before, step)
    state = State(before, total, np.zeros(2, FLOAT))
    return Graph(tuple(builder.nodes), (step,), (total, before), (state,))


def gather():
    table, index = Tensor("table", (3,), FLOAT), Tensor("index", (1,), np.dtype(np.int32))
    builder = Builder()
    found = builder.add(Gather(0), table, index)
    return Graph(tuple(builder.nodes), (table, index), (found,))


def write_language_model(folder):
    convert(write_checkpoint(folder / "llama"), context=128).save(folder / "language.pinf")
    turns = [("system", "Rhyme"), ("user", "\U0001f45f"), ("assistant", ""), ("user", "Hello")]
    chat = [{"role": role, "content": content} for role, content in turns]
    options = {"temperature": 2, "top_k": 200, "top_p": 0.75, "repetition_penalty": 1.25, "seed": 7}
    reply = TextModel(folder / "language.pinf").generate(chat, 40, **options)
    text = "".join(reply)
    (folder / "reply.txt").write_bytes(f"{reply.tokens}\n{text}".encode())


def write_models(folder):
    write_language_model(folder)
    (folder / "total.pinf").write_bytes(compiled(running_total()))
    (folder / "gather.pinf").write_bytes(compiled(gather()))
    (folder / "custom.tflite").write_bytes(single("Unknown", [tensor(4)]))
    rules = {"Unknown": lambda inputs: [inputs[0].shape]}
    convert(folder / "custom.tflite", custom_ops=rules).save(folder / "custom.pinf")
    demo = ROOT / "cli/demo_data/fashion.tflite"
    convert(demo, fast_ram="8K").save(folder / "fast-ram.pinf")


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """All that one JVM printed as it ran every check."""
    build_packages()
    folder = tmp_path_factory.mktemp("java")
    abi = {"x86_64": "x86_64", "aarch64": "arm64-v8a"}[platform.machine()]
    unpack_library(abi, folder / "native")
    write_models(folder)
    with ZipFile(AAR) as aar:
        library = aar.extract("classes.jar", folder)
    path = os.pathsep.join(map(str, (folder, library, BUILD / "stage/app.jar")))
    output_of("javac", "-encoding", "UTF-8", "-cp", path, "-d", folder, *SOURCES.rglob("*.java"))
    options = ("-Xcheck:jni", "-Djava.awt.headless=true", "-XX:-UsePerfData", "-cp", path)
    done = subprocess.run(
        ["java", *options, "Runner", APK, *CHECKS],
        cwd=folder,
        env={**os.environ, "LD_LIBRARY_PATH": str(folder / "native"), "LC_ALL": "C.UTF-8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.parametrize("check", CHECKS)
def test_on_the_jvm(session, check):
    outcome = re.search(rf"^\w+ {check}\n(?:(?!passed|FAILED).*\n)*", session, re.MULTILINE)
    assert outcome[0].startswith("passed"), outcome[0]


def test_the_jni_checker_has_no_complaint(session):
    assert "passed" in session
    assert "warning" not in session.lower()
