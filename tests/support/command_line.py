"""Run the `picoinfer` command in this process, and check what every command promises."""

import contextlib
import io
import json
from dataclasses import dataclass

from requirements import ROOT

from picoinfer.cli import main

DEMO_DATA = ROOT / "cli" / "demo_data"
DEMO_MODEL = DEMO_DATA / "fashion.tflite"


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str


def invoke(*arguments):
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        status = main([str(argument) for argument in arguments])
    return Outcome(status, stdout.getvalue(), stderr.getvalue())


def output_of(*arguments):
    outcome = invoke(*arguments)
    assert (outcome.status, outcome.stderr) == (0, "")
    return outcome.stdout


def json_of(*arguments):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(output_of(*arguments, "--json"), parse_constant=refuse)


def error_of(*arguments, status=1):
    """The one message of a command that fails as it should."""
    outcome = invoke(*arguments)
    assert (outcome.status, outcome.stdout) == (status, "")
    assert outcome.stderr.count("picoinfer: error: ") == 1
    assert "internal error" not in outcome.stderr
    return outcome.stderr
