"""Run a .tflite in the runtimes that ours is compared with. A model is a path or its bytes."""

import platform
import sys
from pathlib import Path

import numpy as np
import pytest
from graphs import random_array

ARENA_BYTES = 32 << 20


def _content(model):
    return model if isinstance(model, bytes) else Path(model).read_bytes()


class TFLiteMicro:
    """The oracle for int8 models, whose bits we give."""

    def __init__(self, model):
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            pytest.skip("TFLite Micro's Python package is built only for x86-64 Linux")
        import tflite
        from tflite_micro.python.tflite_micro import runtime

        content = _content(model)
        self._output_count = tflite.Model.GetRootAs(content, 0).Subgraphs(0).OutputsLength()
        self._interpreter = runtime.Interpreter.from_bytes(content, arena_size=ARENA_BYTES)

    def run(self, *inputs):
        for index, array in enumerate(inputs):
            self._interpreter.set_input(np.array(array, order="C"), index)
        self._interpreter.invoke()
        return [np.array(self._interpreter.get_output(i)) for i in range(self._output_count)]

    def reset(self):
        self._interpreter.reset()


class LiteRT:
    """LiteRT's reference kernels, or with `kernels` its "BUILTIN" ones, which use XNNPACK."""

    def __init__(self, model, *, kernels="BUILTIN_REF", keep_tensors=False):
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        self.interpreter = Interpreter(
            model_content=_content(model),
            experimental_op_resolver_type=OpResolverType[kernels],
            experimental_preserve_all_tensors=keep_tensors,
            num_threads=1,
        )
        self.interpreter.allocate_tensors()

    def run(self, *inputs):
        interpreter = self.interpreter
        for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        return [self.tensor(details["index"]) for details in interpreter.get_output_details()]

    def tensor(self, index):
        """Any tensor of the last run, given `keep_tensors`."""
        return self.interpreter.get_tensor(index)

    def reset(self):
        self.interpreter.reset_all_variables()


def random_input(tensor, generator):
    """As `random_array`, but floats stay within the -1 to 1 that trained models expect."""
    if np.dtype(tensor.dtype).kind == "f":
        return generator.uniform(-1, 1, tensor.shape).astype(tensor.dtype)
    return random_array(tensor, generator)
