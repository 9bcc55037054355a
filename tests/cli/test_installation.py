"""The package as users get it: built afresh, and run away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from requirements import ROOT, require_tools

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
# The test is of packaging, and a plain core builds several times as fast.
PLAIN = ["-Ccmake.define.CMAKE_C_FLAGS_RELEASE=-O0", "-Ccmake.define.PICOINFER_TUNED=OFF"]


def call(*arguments, cwd=None):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return subprocess.check_output(arguments, cwd=cwd, env=os.environ | {"PATH": path}, text=True)


@pytest.fixture
def repository(tmp_path):
    """A repository with what a commit of the working tree would hold."""
    require_tools("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path / "repository"
    listing = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-C", folder]
    call(*git, "init", "--quiet")
    call(*git, "add", "--all")
    call(*git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "Test")
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_command_works_without_the_sources(repository, tmp_path, origin):
    environment = tmp_path / "environment"
    call(sys.executable, "-m", "venv", "--without-pip", environment)
    # A path in a .pth file lends our dependencies, but not the hooks of our editable install.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    requirement = f"git+{repository.as_uri()}"
    if origin == "wheel":
        call(*PIP, "wheel", *OFFLINE, *PLAIN, "--wheel-dir", tmp_path, repository)
        [requirement] = tmp_path.glob("picoinfer-*.whl")
    python = environment / "bin" / "python"
    call(python, *PIP[1:], "install", *OFFLINE, *PLAIN, "--ignore-installed", requirement)
    shutil.rmtree(repository)

    where = call(python, "-c", "import picoinfer.runtime as runtime; print(runtime.__file__)")
    assert Path(where.strip()).is_relative_to(environment)
    command = environment / "bin" / "picoinfer"
    pictures = json.loads(call(command, "demo", "--json", "--keep", "kept"))["pictures"]
    assert [picture["label"] for picture in pictures] == ["bag", "dress", "sneaker", "trouser"]
    call(command, "inspect", "kept/fashion.pinf", "--html", "report.html")
    assert "<svg" in Path("report.html").read_text("utf-8")
