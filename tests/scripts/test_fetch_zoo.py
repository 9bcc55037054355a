import hashlib
import os
import subprocess
import sys
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest
from requirements import ROOT, zoo_path

CONTENT = b"the model's bytes"


@pytest.fixture
def server(tmp_path):
    """Has the model as a file, and in a wheel."""
    served = tmp_path / "served"
    served.mkdir()
    (served / "model").write_bytes(CONTENT)
    with ZipFile(served / "models-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("models/model", CONTENT)
        wheel.writestr("models-1.0.dist-info/METADATA", "Name: models\nVersion: 1.0\n")
        wheel.writestr("models-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as local:
        threading.Thread(target=local.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{local.server_port}"
        local.shutdown()


def fetch(folder, server, entries):
    """`entries` has each file's source and expected content."""
    (folder / "list.toml").write_text(
        "".join(
            f'["{name}"]\n{source}\nlicence = "MIT"\n'
            f'sha256 = "{hashlib.sha256(content).hexdigest()}"\n'
            for name, (source, content) in entries.items()
        )
    )
    script = [sys.executable, ROOT / "scripts/fetch_zoo.py", "zoo", "--list", "list.toml"]
    local = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": server, "no_proxy": "127.0.0.1"}
    return subprocess.run(
        script, cwd=folder, env=os.environ | local, capture_output=True, text=True
    )


def test_files_come_from_urls_and_packages(tmp_path, server):
    entries = {
        "a/whole": (f'url = "{server}/model"', CONTENT),
        "a/start": (f'url = "{server}/model"\nfirst_bytes = 3', CONTENT[:3]),
        "packed": ('package = "models==1.0"\nmember = "models/model"', CONTENT),
    }
    done = fetch(tmp_path, server, entries)
    assert (done.returncode, "3 of 3" in done.stdout) == (0, True), done.stderr
    for name, (_, content) in entries.items():
        assert (tmp_path / "zoo" / name).read_bytes() == content


def test_a_failure_is_named_writes_nothing_and_spares_the_rest(tmp_path, server):
    (tmp_path / "zoo").mkdir()
    (tmp_path / "zoo/mine").write_bytes(b"mine")
    entries = {
        "changed": (f'url = "{server}/model"', b"other bytes"),
        "gone": (f'url = "{server}/gone"', CONTENT),
        "mine": (f'url = "{server}/model"', CONTENT),
        "sound": (f'url = "{server}/model"', CONTENT),
    }
    done = fetch(tmp_path, server, entries)
    assert done.returncode == 1
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["changed", "gone", "mine"]
    found = {path.name: path.read_bytes() for path in (tmp_path / "zoo").iterdir()}
    assert found == {"mine": b"mine", "sound": CONTENT}


def test_the_listed_hashes_are_those_of_the_zoo_that_the_tests_use():
    for name, facts in tomllib.loads((ROOT / "scripts/zoo.toml").read_text()).items():
        assert hashlib.sha256(zoo_path(name).read_bytes()).hexdigest() == facts["sha256"], name
