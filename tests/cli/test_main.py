import os
import signal
import subprocess
import sys

import pytest
from command_line import error_of, invoke, output_of

from picoinfer.cli import main
from picoinfer.cli.commands import demo

COMMAND = [sys.executable, "-m", "picoinfer.cli"]


@pytest.mark.parametrize("command", ["demo", "convert", "run", "inspect", "bench"])
def test_each_command_is_listed_and_has_help(command):
    assert f"    {command} " in output_of("--help")
    assert "--json" in output_of(command, "--help")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compile"], "invalid choice"),
        (["run"], "required"),
        (["demo", "--fast"], "unrecognized arguments: --fast"),
        (["run", "m", "x", "--threads", "0"], "1 or more"),
        (["run", "m", "x", "--mean", "grey"], "not a number"),
        (["convert", "m", "-o", "new/"], "names a folder"),
        (["convert", "m", "--shape", "x=1,three"], "NAME=1,3,224,224"),
    ],
)
def test_bad_usage_exits_with_2(arguments, cause):
    assert cause in error_of(*arguments, status=2)


def test_no_command_shows_the_commands():
    outcome = invoke()
    assert outcome.status == 2
    assert "convert" in outcome.stderr


def test_help_loads_no_heavy_library():
    script = "import sys, picoinfer.cli; picoinfer.cli.main(['-h']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "onnx", "PIL", "scipy", "jinja2", "rich"} & set(loaded)


def test_a_bug_is_one_line_unless_debugging(monkeypatch):
    monkeypatch.setattr(demo, "execute", lambda _: 1 / 0)
    outcome = invoke("demo")
    assert outcome.status == 1
    assert "ZeroDivisionError" in outcome.stderr
    assert outcome.stderr.count("\n") == 1
    monkeypatch.setenv("PICOINFER_DEBUG", "1")
    with pytest.raises(ZeroDivisionError):
        invoke("demo")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_quiet(demo_pinf, flags):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, "inspect", demo_pinf, *flags]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    process = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE, env=buffered)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def test_a_closed_standard_output_is_no_error(demo_pinf, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["inspect", str(demo_pinf), "--html", "page.html"]) == 0
    assert os.listdir() == ["page.html"]


def test_ctrl_c_is_quiet_and_writes_nothing(demo_pinf):
    os.mkfifo("input")
    process = subprocess.Popen(
        [*COMMAND, "run", demo_pinf, "input", "-o", "out.npz"],
        stderr=subprocess.PIPE,
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("input", "wb"):  # Returns once the command waits for its input.
        process.send_signal(signal.SIGINT)
    _, stderr = process.communicate(timeout=60)
    assert (process.returncode, stderr) == (130, b"")
    assert os.listdir() == ["input"]


def test_an_ascii_terminal_is_served():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"####" in subprocess.check_output([*COMMAND, "demo"], env=environment)
