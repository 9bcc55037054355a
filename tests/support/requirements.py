"""What a test may need beyond the Python packages: the model zoo and toolchains."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ZOO = Path(os.environ.get("PICOINFER_ZOO", ROOT.parent / "shared" / "zoo"))


def missing(message):
    """Skip on a developer's machine; fail in CI, which installs everything."""
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def zoo_path(relative):
    path = ZOO / relative
    if not path.exists():
        missing(f"{relative} is not in the model zoo: point PICOINFER_ZOO at a copy of it")
    return path


def require_tools(*names):
    for name in names:
        if shutil.which(name) is None:
            missing(f"{name} is not installed: run `make toolchains`")
