"""Imports run one way, and the runtime stays light."""

import ast
import subprocess
import sys

import pytest
from requirements import ROOT

MAY_IMPORT = {
    "graph": set(),
    "runtime": set(),
    "quant": {"graph"},
    "platforms": {"runtime"},
    "converters": {"graph", "quant", "platforms", "runtime"},
    "cli": {"graph", "quant", "platforms", "runtime", "converters"},
}
# Given a .tflite, Interpreter converts it.
EXCEPTIONS = {("runtime/interpreter_source.py", "converters")}


def imported_folders(path):
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield (node.module or node.names[0].name).partition(".")[0]
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            assert not node.module.startswith("picoinfer"), f"{path} needs a relative import"


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for other in set(imported_folders(path)) - MAY_IMPORT[folder] - {folder}:
            assert (path.relative_to(ROOT).as_posix(), other) in EXCEPTIONS


def test_the_runtime_needs_only_numpy_and_cffi():
    script = (
        "import sys, numpy; before = set(sys.modules); import picoinfer.runtime;"
        "added = {name.partition('.')[0] for name in set(sys.modules) - before};"
        "print(*added - sys.stdlib_module_names)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert set(done.stdout.split()) <= {"picoinfer", "_cffi_backend", "numpy"}
