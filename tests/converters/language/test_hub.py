"""Converting by name, with the hub's own client and a stand-in for the hub on this machine."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from checkpoints import QWEN2, write_checkpoint

from picoinfer.converters import convert
from picoinfer.converters.language.source import is_hub_name


class Hub(HTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        self.fetched = []

    def convert(self, name, **variables):
        ours = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        ours |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(self.folder / "cache"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-m", "picoinfer.cli", "convert", name, "-o", "out.pinf"]
        return subprocess.run(
            command, cwd=self.folder, env=ours | variables, capture_output=True, text=True
        )


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        repository, _, rest = self.path.lstrip("/").partition("/resolve/")
        folder = self.server.folder / "models" / repository
        path = folder / rest.partition("/")[2]
        data = path.read_bytes() if path.is_file() else b""
        self.send_response(200 if data else 404)
        if not data:
            self.send_header("X-Error-Code", "EntryNotFound" if folder.is_dir() else "RepoNotFound")
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data

    def do_GET(self):
        self.server.fetched.append(self.path.rpartition("/")[2])
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_name_gives_the_same_file_as_its_folder_and_then_works_offline(hub):
    folder = write_checkpoint(hub.folder / "models/owner/Tiny2.5-0.1B", QWEN2, shards=2)
    output = hub.folder / "out.pinf"
    for variables in ({}, {"HF_HUB_OFFLINE": "1"}):
        done = hub.convert("owner/Tiny2.5-0.1B", **variables)
        assert done.returncode == 0, done.stderr
        assert output.read_bytes() == convert(folder).data
        output.unlink()


def test_an_unknown_name_is_explained(hub):
    done = hub.convert("owner/absent")
    assert (done.returncode, done.stderr.count("error")) == (1, 1)
    assert "nor a model on the Hugging Face hub" in " ".join(done.stderr.split())


def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub):
    write_checkpoint(hub.folder / "models/owner/other", model_type="gemma", architectures=None)
    assert "'gemma'" in hub.convert("owner/other").stderr
    assert "config.json" in hub.fetched
    assert "model.safetensors" not in hub.fetched


@pytest.mark.parametrize("text", ["models/kws.tflite", "a/b.ONNX", "./a/b", "/a/b", "a/b/c", "a"])
def test_a_slip_in_a_path_is_not_taken_for_a_name(text):
    assert not is_hub_name(text)
