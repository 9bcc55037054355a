"""A kill or a full disk leaves the earlier output whole."""

import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import DEMO_MODEL, output_of

from picoinfer.platforms.export.folder import publish

# Runs an expression again and again in a child, which is killed at its nth change to the disk.
# After each, prints the exit status and a digest of what is visible in the folder.
KILLER = """
import hashlib, os, signal, sys
from pathlib import Path
from picoinfer.cli import main
import picoinfer.converters
from picoinfer.platforms.export.folder import publish

def digest():
    files = (p for p in sorted(Path("out").rglob("*")) if p.is_file())
    visible = [(p, p.read_bytes()) for p in files if "/.picoinfer-" not in str(p)]
    return hashlib.sha256(repr(visible).encode()).hexdigest()

def count(event, arguments):
    global left
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.rename", "os.remove", "os.link", "os.chmod"):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)

print(0, digest(), flush=True)
for left in range(10_000):
    if not os.fork():
        sys.stdout = None
        sys.addaudithook(count)
        os._exit(eval(sys.argv[1]) or 0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    print(status, digest(), flush=True)
    if status >= 0:
        break
"""
CONVERT = ("convert", DEMO_MODEL, "--target", "cortex-m4", "-o", "out/model.pinf")
EXPORT = ("export", "newer.pinf", "-o", "out/firmware")
# The step of `export` that writes, with few files.
PUBLISH = "publish(Path('out/firmware'), {Path(name): 'new' for name in ('a', 'b/c', 'b/d')})"


@pytest.fixture(autouse=True)
def earlier_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    output_of("convert", DEMO_MODEL, "--target", "rv32", "-o", "out/model.pinf")
    publish(tmp_path / "out/firmware", {Path("a"): "old", Path("b/c"): "old", Path("gone"): "old"})
    (tmp_path / "out/firmware/mine.c").write_text("int mine;")
    output_of(*CONVERT[:-1], "newer.pinf")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("action", [f"main({list(map(str, CONVERT))})", PUBLISH])
def test_a_kill_leaves_the_earlier_output_or_the_new(action):
    killer = [sys.executable, "-B", "-c", KILLER, action]
    lines = subprocess.run(killer, capture_output=True, text=True, check=True).stdout.splitlines()
    statuses, digests = zip(*map(str.split, lines), strict=True)
    assert set(statuses[1:-1]) == {str(-signal.SIGKILL)}
    assert statuses[-1] == "0"
    assert digests[0] != digests[-1]
    assert set(digests) == {digests[0], digests[-1]}


@pytest.mark.parametrize("command", [CONVERT, EXPORT])
def test_a_full_disk_is_reported_and_changes_nothing(tmp_path, command):
    before = files_in(tmp_path)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "picoinfer.cli", *command],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "cannot be written" in done.stderr) == (1, True), done.stderr
    assert files_in(tmp_path) == before


def test_exporting_again_keeps_the_folder_that_a_shell_is_in(tmp_path, monkeypatch):
    monkeypatch.chdir("out/firmware")
    output_of("export", "../../newer.pinf", "-o", ".")
    assert (tmp_path / "out/firmware").samefile(".")
    assert (tmp_path / "out/firmware/mine.c").read_text() == "int mine;"
