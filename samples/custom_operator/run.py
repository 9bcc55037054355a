"""Convert a model with a custom operator, and run it with a Python kernel and with a C one.

Usage: python run.py FOLDER, which receives the model and the compiled kernel.
"""

from __future__ import annotations

import ctypes
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from picoinfer.converters import CustomInput, convert
from picoinfer.converters.tflite_file import Operator, Subgraph, write_tflite
from picoinfer.graph import Quantization, Tensor
from picoinfer.runtime import CustomCall, Model

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "csrc" / "include"
WINDOW = 3


def source_model() -> bytes:
    """Stands for your own model: a custom operator, then a builtin one."""
    int8, grid = np.dtype(np.int8), Quantization.of(0.1)
    signal = Tensor("signal", (1, 8), int8, grid)
    smooth, level = (Tensor(name, (1, 6), int8, grid) for name in ("smooth", "level"))
    operators = [Operator("MedianFilter", [signal], [smooth]), Operator("ABS", [smooth], [level])]
    return write_tflite(Subgraph(operators, [signal], [level]))


def median_shapes(inputs: Sequence[CustomInput]) -> list[tuple[int, ...]]:
    *outer, length = inputs[0].shape
    return [(*outer, length - WINDOW + 1)]


def median_in_python(call: CustomCall) -> None:
    call.outputs[0][...] = np.median(sliding_window_view(call.inputs[0], WINDOW, axis=-1), axis=-1)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    source, converted, library = (folder / f"median.{end}" for end in ("tflite", "pinf", "so"))
    source.write_bytes(source_model())
    convert(source, custom_ops={"MedianFilter": median_shapes}).save(converted)

    command = ["cc", "-O2", "-shared", "-fPIC", f"-I{INCLUDE}", str(HERE / "median_filter.c")]
    subprocess.run([*command, "-o", str(library)], check=True)
    median_in_c = ctypes.CDLL(str(library.resolve())).median_filter

    signal = np.array([[1, 2, 90, 4, 5, -90, -7, -8]], np.int8)
    for language, kernel in (("Python", median_in_python), ("C", median_in_c)):
        model = Model(converted, custom_ops={"MedianFilter": kernel})
        print(f"{language}:", *model.run(signal)[0][0])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
