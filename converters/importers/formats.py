"""Tell model files apart by their content, and say what to do with those we cannot read."""

from __future__ import annotations

import re
import zipfile
from enum import Enum
from pathlib import Path

from ...runtime.errors import ConversionError
from ...runtime.user_files import HEAD_BYTES, describe_placeholder

_TO_ONNX = "Export it with torch.onnx.export, and convert the .onnx file."
_TO_TFLITE = "Export it with tf.lite.TFLiteConverter, and convert the .tflite file."
_GIVE_A_MODEL = "Give a .tflite or .onnx file."
_UNPACK = "Unpack it, and convert the .tflite or .onnx file inside."
_DOWNLOAD = "The download probably failed: fetch the raw file, not the page that shows it."
_PYTORCH = f"is a PyTorch checkpoint or another pickle. {_TO_ONNX}"

_BY_PREFIX = {
    b"PINF": "is a .pinf file, which is converted already. Run it, or give its source model.",
    b"\x89HDF": f"is a Keras HDF5 file. {_TO_TFLITE}",
    b"GGUF": "is a GGUF file. Convert the Hugging Face folder that it was made from.",
    b"\x93NUMPY": f"is a NumPy array, not a model. {_GIVE_A_MODEL}",
    b"\x89PNG": f"is a PNG picture, not a model. {_GIVE_A_MODEL}",
    b"\xff\xd8\xff": f"is a JPEG picture, not a model. {_GIVE_A_MODEL}",
    b"RIFF": f"is a sound or picture file, not a model. {_GIVE_A_MODEL}",
    b"\x1f\x8b": f"is a gzip archive. {_UNPACK}",
    b"BZh": f"is a bzip2 archive. {_UNPACK}",
    b"\xfd7zXZ": f"is an xz archive. {_UNPACK}",
    **{bytes([0x80, protocol]): _PYTORCH for protocol in range(2, 6)},
}
_BY_FLATBUFFER_IDENTIFIER = {
    b"ORTM": "is in ONNX Runtime's own format. Convert the .onnx file that it was made from.",
    b"ET12": f"is an ExecuTorch program. {_TO_ONNX}",
}
# `Path` has dropped one slash.
_HUB_PAGE = re.compile(r"(https?:/)?(huggingface|hf)\.co/(?P<name>[^/]+/[^/]+)(/tree/main)?")
# The keys of the fields that can follow `ir_version` in an ONNX ModelProto.
_ONNX_KEYS = b"\x12\x1a\x22\x28\x32\x3a\x42\x72"


class Format(Enum):
    TFLITE = "TFLite"
    ONNX = "ONNX"


def detect_format(path: Path) -> Format:
    head = _read_head(path)
    if head[4:8] == b"TFL3":
        return Format.TFLITE
    if _is_onnx(head) and not _is_saved_model(head):
        return Format.ONNX
    raise ConversionError(f"{path.name} {_describe(path, head)}")


def _read_head(path: Path) -> bytes:
    try:
        if path.is_dir():
            if (path / "saved_model.pb").exists():
                raise ConversionError(f"{path} is a TensorFlow SavedModel. {_TO_TFLITE}")
            if (path / "config.json").exists():
                raise ConversionError(
                    f"{path} is a checkpoint, which only convert takes. {_GIVE_A_MODEL}"
                )
            if config := next(path.glob("snapshots/*/config.json"), None):
                raise ConversionError(f"{path} is a part of the hub's cache. Give {config.parent}.")
            raise ConversionError(
                f"{path} is a folder without a language model's config.json. {_GIVE_A_MODEL}"
            )
        if path.exists() and not path.is_file():
            raise ConversionError(f"{path} is a pipe or a device. Save the model to a file.")
        with path.open("rb") as stream:
            return stream.read(HEAD_BYTES)
    except FileNotFoundError:
        raise ConversionError(_describe_absent(path)) from None
    except OSError as error:
        raise ConversionError(f"{path} cannot be read: {error.strerror}.") from None


def _describe_absent(path: Path) -> str:
    if page := _HUB_PAGE.fullmatch(path.as_posix()):
        return f"A model on the hub goes by its name, not its address. Give {page['name']}."
    if path.as_posix().startswith(("http:/", "https:/")):
        return f"{path.name} is given as a web address. Download it, and give the file."
    return f"{path} does not exist. Check the path."


def _is_onnx(head: bytes) -> bool:
    return len(head) > 2 and head[0] == 0x08 and 0 < head[1] < 0x80 and head[2] in _ONNX_KEYS


def _is_saved_model(head: bytes) -> bool:
    """Its schema version is 1, which no ONNX file in use has as its `ir_version`."""
    return head.startswith(b"\x08\x01\x12")


def _describe(path: Path, head: bytes) -> str:
    if not head:
        return "is empty. Copy, download or export it again."
    if placeholder := describe_placeholder(head):
        return placeholder
    for prefix, description in _BY_PREFIX.items():
        if head.startswith(prefix):
            return description
    if head[4:8] in _BY_FLATBUFFER_IDENTIFIER:
        return _BY_FLATBUFFER_IDENTIFIER[head[4:8]]
    if head.startswith(b"PK"):
        return _describe_archive(path)
    if head[257:262] == b"ustar":
        return f"is a tar archive. {_UNPACK}"
    if head[8:10] == b'{"' and head[5:8] == bytes(3):
        return (
            "is a safetensors file, which holds weights but no graph. For a language model, give "
            f"the folder that holds it and its config.json. For another model: {_TO_ONNX}"
        )
    if _is_saved_model(head) or (head.startswith(b"\n") and b"Placeholder" in head):
        return f"is a TensorFlow graph. {_TO_TFLITE}"
    return _describe_text(head)


def _describe_text(head: bytes) -> str:
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if text.startswith(b"<"):
        return f"is an HTML or XML page, not a model. {_DOWNLOAD}"
    if text.startswith((b'{"', b"{\n", b"{\r")):
        return "is JSON text, not a model. Give a .tflite or .onnx file, or a checkpoint's folder."
    if len(head) < 8:
        return f"is cut off after {len(head)} bytes. Copy, download or export it again."
    return f"is neither a TFLite nor an ONNX model. {_GIVE_A_MODEL}"


def _describe_archive(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return "is a zip archive that is cut off or damaged. Copy or download it again."
    if any(name.endswith(("data.pkl", "archive_format")) for name in names):
        return _PYTORCH
    if "model.weights.h5" in names:
        return f"is a Keras model. {_TO_TFLITE}"
    if names and all(name.endswith(".npy") for name in names):
        return f"holds NumPy arrays, not a model. {_GIVE_A_MODEL}"
    return f"is a zip archive. {_UNPACK}"
