"""Checkpoints, texts, prompts and profiles as people have them."""

import io
import shutil
from pathlib import Path

import pytest
from checkpoints import write_checkpoint
from command_line import DEMO_DATA, DEMO_MODEL, error_of, json_of, output_of

from picoinfer.converters import convert
from picoinfer.runtime.device_profile import DeviceProfile

PLACEHOLDERS = {
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "raw file": b"\n<!DOCTYPE html><html><title>404</title></html>",
}
TEXT = "The café is small.\nIt runs."
SAVED_TEXTS = [
    TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    f"{TEXT}\n".replace("\n", "\r\n").encode("utf-16"),
    f"\n\n{TEXT}\n\n".encode(),
]


@pytest.fixture
def folder():
    return write_checkpoint(Path("mon modèle [1]"))


@pytest.fixture(scope="module")
def language_pinf(tmp_path_factory):
    folder = write_checkpoint(tmp_path_factory.mktemp("llama"))
    convert(folder).save(folder / "m.pinf")
    return folder / "m.pinf"


def refusal_of(source, *flags):
    return error_of("convert", source, "-o", "m.pinf", *flags)


def feed(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))


def test_a_messy_checkpoint_is_as_the_clean_one(folder, language_pinf):
    for path in folder.glob("*.json"):
        path.write_text(path.read_text("utf-8") + "\n", "utf-8-sig", newline="\r\n")
    (folder / "model.safetensors").rename(folder / "MODEL (1).SAFETENSORS")
    (folder / "._MODEL (1).SAFETENSORS").write_bytes(b"\0\5\x16\7")
    assert convert(folder).data == language_pinf.read_bytes()
    shutil.copy(folder / "MODEL (1).SAFETENSORS", folder / "other.safetensors")
    assert "Rename the one to convert" in refusal_of(folder)


@pytest.mark.parametrize(
    "name", ["config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors"]
)
def test_a_checkpoint_file_that_never_arrived_is_named(folder, name):
    for mend, content in PLACEHOLDERS.items():
        (folder / name).write_bytes(content)
        message = refusal_of(folder)
        assert name in message and mend in message
    (folder / name).unlink()
    (folder / name).symlink_to("../../blobs/0123")
    assert f"{name} is a link to a file that is not there" in refusal_of(folder)


def test_a_model_without_a_chat_template_says_so(folder):
    assert convert(folder).notes == ()
    (folder / "tokenizer_config.json").unlink()
    assert "no usable chat template" in convert(folder).notes[0]


def test_what_lies_near_a_checkpoint_points_to_it(folder):
    snapshot = write_checkpoint(Path("models--a--b/snapshots/0123"))
    assert f"Give {snapshot}." in refusal_of("models--a--b")
    assert "give the folder" in refusal_of(folder / "model.safetensors")
    assert "checkpoint's folder" in refusal_of(folder / "config.json")
    assert "Give owner/name." in refusal_of("https://huggingface.co/owner/name")
    assert "Download it" in refusal_of("https://example.com/model.onnx")
    assert "picoinfer convert" in error_of("generate", folder, "Hello")


def test_calibration_text_from_any_editor_is_as_the_clean_file():
    folder = write_checkpoint(Path("tiny"), num_hidden_layers=1, max_position_embeddings=32)

    def calibrated_on(content):
        Path("text.txt").write_bytes(content)
        return convert(folder, quantize="int4", calibration="text.txt").data

    assert {calibrated_on(text) for text in SAVED_TEXTS} == {calibrated_on(TEXT.encode())}


@pytest.mark.parametrize("mend", PLACEHOLDERS)
def test_a_failed_download_is_named_wherever_it_is_given(folder, demo_pinf, mend):
    Path("file").write_bytes(PLACEHOLDERS[mend])
    assert mend in refusal_of(folder, "--calibration", "file")
    assert mend in error_of("run", demo_pinf, DEMO_DATA / "bag.png", "--labels", "file")
    assert mend in error_of("inspect", "file")
    Path("pictures").mkdir()
    shutil.copy("file", "pictures/cat.jpg")
    assert mend in refusal_of(DEMO_MODEL, "--quantize", "int4", "--calibration", "pictures")


def test_a_prompt_from_any_editor_is_as_the_typed_one(language_pinf, monkeypatch):
    def tokens_of(prompt):
        return json_of("generate", language_pinf, prompt, "--max-tokens", 1)["prompt_tokens"]

    typed = tokens_of(TEXT)
    assert tokens_of(SAVED_TEXTS[0].decode()) == typed
    for content in SAVED_TEXTS:
        feed(monkeypatch, content)
        assert tokens_of("-") == typed


def test_a_prompt_that_cannot_work_is_explained(language_pinf, monkeypatch):
    for content, cause in ((b"\r\n", "is empty"), (TEXT.encode("cp1252"), "not UTF-8")):
        feed(monkeypatch, content)
        assert cause in error_of("generate", language_pinf, "-")
    assert "picoinfer generate" in error_of("run", language_pinf, "Why is the sky blue?")
    assert "--npu" in error_of("generate", language_pinf, "Hi", "--npu", "require", status=2)


def test_a_profile_survives_an_editor_and_other_files_are_refused(demo_pinf):
    path = Path("profile.json")
    timings = output_of("bench", demo_pinf, "--runs", 1, "--save-profile", path, "--json")
    saved = path.read_text().replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        edited = DeviceProfile.unpack(saved.encode(encoding))
        assert edited == DeviceProfile.unpack(path.read_bytes())
    for content in (b"", saved.encode()[:99], timings.encode(), *PLACEHOLDERS.values()):
        path.write_bytes(content)
        message = refusal_of(DEMO_MODEL, "--npu", "ethos-u55-128", "--npu-profile", path)
        assert "--save-profile" in message


def test_names_stay_text_in_an_npu_placement(arithmetic_pinf):
    source = arithmetic_pinf.with_suffix(".tflite")
    printed = output_of("convert", source, "-o", "m.pinf", "--npu", "ethos-u55-128")
    printed += output_of("inspect", "m.pinf")
    assert "</script>" in printed and not set(printed) & {"\x1b", "\u202e"}
    output_of("inspect", "m.pinf", "--html", "m.html")
    assert "<b>*/" not in Path("m.html").read_text("utf-8")
