"""The tensors of a checkpoint's safetensors files, read one at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open

from ....graph import Array, Shape
from ....runtime.errors import ConversionError
from .folder import refuse_placeholder
from .settings import FETCH_AGAIN, Settings

WHOLE = "model.safetensors"
INDEX = "model.safetensors.index.json"
_FLOATS = ("BF16", "F16", "F32", "F64")
# The files have no checksum, but no trained weight outgrows float16.
_LARGEST_WEIGHT = 65_504
_CHECKED_AT_ONCE = 1 << 16


class Shards:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, Path] = {}
        for path in _find_files(folder):
            with _opened(path) as file:
                self._files |= dict.fromkeys(file.keys(), path)

    @property
    def names(self) -> set[str]:
        return set(self._files)

    def require(self, name: str, shape: Shape) -> None:
        if name not in self._files:
            raise ConversionError(
                f"{self._folder} lacks the tensor {name}, which its config.json calls for. "
                "Check that the weights are whole and belong to this config.json."
            )
        with _opened(self._files[name]) as file:
            entry = file.get_slice(name)
            kind, stored = entry.get_dtype(), tuple(entry.get_shape())
        if kind not in _FLOATS:
            raise ConversionError(
                f"{name} in {self._files[name]} has the type {kind}. "
                "Convert a checkpoint in bfloat16, float16 or float32."
            )
        if stored != shape:
            raise ConversionError(
                f"{name} in {self._files[name]} has the shape {stored}, but config.json calls for "
                f"{shape}. Check that both come from the same model."
            )

    def read(self, name: str) -> Array:
        """In its stored type. The file is mapped only meanwhile, so its pages do not pile up."""
        with _opened(self._files[name]) as file:
            values: Array = file.get_tensor(name)
        with np.errstate(all="ignore"):
            is_sane = all(
                np.abs(part.astype(np.float32)).max() <= _LARGEST_WEIGHT
                for part in np.array_split(values.ravel(), values.size // _CHECKED_AT_ONCE + 1)
            )
        if not is_sane:
            raise ConversionError(
                f"{name} in {self._files[name]} holds NaN or huge values. "
                f"The file is probably damaged. {FETCH_AGAIN}"
            )
        return values


def indexed_names(index: Path) -> list[str]:
    names = Settings.read(index).section("weight_map").values.values()
    if not names or not all(isinstance(name, str) and name == Path(name).name for name in names):
        raise ConversionError(
            f"{index} needs a weight_map from tensors to files in its own folder. {FETCH_AGAIN}"
        )
    return sorted(set(names))


def _find_files(folder: Path) -> list[Path]:
    if (folder / WHOLE).is_file():
        return [folder / WHOLE]
    if (folder / INDEX).is_file():
        names = indexed_names(folder / INDEX)
        if absent := [name for name in names if not (folder / name).is_file()]:
            raise ConversionError(
                f"{folder} is missing {len(absent)} of the {len(names)} shards that {INDEX} "
                f"lists: {', '.join(absent)}. Copy or download what is missing."
            )
        return [folder / name for name in names]
    if any(folder.glob("model-*-of-*.safetensors")):
        raise ConversionError(f"{folder} has shards, but no {INDEX}. Copy or download it.")
    renamed = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == ".safetensors")
    if len(renamed) == 1:
        return renamed
    if renamed:
        raise ConversionError(
            f"{folder} holds {', '.join(path.name for path in renamed)}. "
            f"Rename the one to convert to {WHOLE}."
        )
    if any(folder.glob("pytorch_model*.bin")):
        raise ConversionError(
            f"{folder} has its weights as PyTorch pickles. Load the model in transformers and "
            "call save_pretrained, which writes safetensors."
        )
    raise ConversionError(f"{folder} has no weights. Copy or download its {WHOLE}.")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    refuse_placeholder(path)
    try:
        with safe_open(path, framework="numpy") as file:
            yield file
    except SafetensorError as error:
        raise ConversionError(f"{path} is cut off or damaged ({error}). {FETCH_AGAIN}") from None
    except OSError as error:
        raise ConversionError(f"{path} cannot be read: {error.strerror or error}.") from None
