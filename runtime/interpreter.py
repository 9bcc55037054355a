"""The interface of `tflite_runtime`, so that a script written for it changes only its import."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .custom import CustomKernel
from .errors import InputError, RunError
from .interpreter_source import Ports, Slot, open_source
from .library import core
from .model import Model
from .tensors import Array, TensorInfo, conform

Details = dict[str, Any]


class Interpreter:
    """Opens a .pinf, or a .tflite, which it converts in memory. Tensors keep the file's indices.

    A model with custom operators needs their `shape_rules` to convert, and `custom_ops` to run.
    Other `experimental_` keywords only tune TFLite's own kernels, and have no effect.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[Any] | None = None,
        num_threads: int | None = None,
        *,
        shape_rules: Mapping[str, Any] | None = None,
        custom_ops: Mapping[str, CustomKernel] | None = None,
        **experimental: Any,
    ) -> None:
        if unknown := [name for name in experimental if not name.startswith("experimental_")]:
            raise InputError(f"Interpreter has no keyword {unknown[0]!r}.")
        if experimental_delegates:
            raise InputError("Interpreter takes no delegates. Leave out experimental_delegates.")
        if bool(model_path) == bool(model_content):
            raise InputError("Give Interpreter either model_path or model_content.")
        self._file = Path(model_path) if model_path else bytes(model_content or b"")
        self._source = open_source(self._file, shape_rules or {})
        self._slots = list(self._source.slots)
        self._threads = _thread_count(num_threads)
        self._custom_ops = custom_ops
        self._model: Model | None = None
        self._arrays: dict[int, Array] = {}
        # A model with a symbolic image size may not convert until it has been resized.
        if not any(-1 in self._slots[index].signature[1:] for index in self._source.inputs):
            self.allocate_tensors()

    def allocate_tensors(self) -> None:
        """Convert the model for the inputs' present shapes, if that is not done yet."""
        if self._model is not None:
            return
        source = self._source
        changed = [
            index
            for index in source.inputs
            if self._slots[index].shape != source.slots[index].shape
        ]
        shapes = {self._slots[index].name: self._slots[index].shape for index in changed}
        file = source.convert(shapes) if source.convert else self._file
        model = Model(file, self._threads, custom_ops=self._custom_ops)
        ports = zip((*source.inputs, *source.outputs), (*model.inputs, *model.outputs), strict=True)
        for index, info in ports:
            self._slots[index] = replace(self._slots[index], shape=info.shape)
            if index not in self._arrays or self._arrays[index].shape != info.shape:
                self._arrays[index] = np.zeros(info.shape, info.dtype)
        self._model = model

    def resize_tensor_input(
        self, input_index: int, tensor_size: Sequence[int], strict: bool = False
    ) -> None:
        """Takes effect at the next `allocate_tensors`. `strict` allows only symbolic axes."""
        slot = self._input(input_index)
        shape = tuple(int(length) for length in tensor_size)
        if shape == slot.shape:
            return
        if self._source.convert is None:
            raise InputError(
                f"A .pinf has fixed shapes. Convert it again with --shape for {slot.name!r}."
            )
        pairs = zip(slot.signature, shape, strict=False)
        if strict and any(stated not in (-1, length) for stated, length in pairs):
            raise InputError(f"{shape} does not suit {slot.name!r}, which is {slot.signature}.")
        self._slots[input_index] = replace(slot, shape=shape)
        self._model = None

    def get_input_details(self) -> list[Details]:
        return [self._details(index) for index in self._source.inputs]

    def get_output_details(self) -> list[Details]:
        return [self._details(index) for index in self._source.outputs]

    def get_tensor_details(self) -> list[Details]:
        return [self._details(index) for index in range(len(self._slots))]

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        slot = self._input(tensor_index)
        scale, zero_point = _grid(slot)
        info = TensorInfo(slot.name, slot.shape, slot.dtype, scale, zero_point)
        self._array(tensor_index)[...] = conform(value, info)

    def get_tensor(self, tensor_index: int) -> Array:
        """A copy of an input, an output or a constant."""
        return self._array(tensor_index).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor itself, to fill or read with no copy of one's own."""
        return lambda: self._array(tensor_index)

    def invoke(self) -> None:
        results = self._ready().run(*(self._arrays[index] for index in self._source.inputs))
        for index, result in zip(self._source.outputs, results, strict=True):
            self._arrays[index][...] = result

    def reset_all_variables(self) -> None:
        self._ready().reset()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": list(ports.inputs), "outputs": list(ports.outputs)}
            for key, ports in self._source.signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """Only a model's first signature is converted, and only that one is offered."""
        signatures = self._source.signatures
        key = next(iter(signatures), None) if signature_key is None else signature_key
        if key is None or key not in signatures:
            raise InputError(
                f"The signature {signature_key!r} cannot be run. The model offers "
                f"{list(signatures)}; set_tensor and invoke need none."
            )
        return SignatureRunner(self, signatures[key])

    def _ready(self) -> Model:
        if self._model is None:
            raise RunError("The inputs' shapes are not settled. Call allocate_tensors() first.")
        return self._model

    def _input(self, index: int) -> Slot:
        if index not in self._source.inputs:
            raise InputError(
                f"Tensor {index} is no input. The inputs are {list(self._source.inputs)}."
            )
        return self._slots[index]

    def _array(self, index: int) -> Array:
        if index not in range(len(self._slots)):
            raise InputError(f"The model has no tensor {index!r}. Use an 'index' from its details.")
        slot = self._slots[index]
        if slot.constant is not None:
            return slot.constant
        self._ready()
        if index not in self._arrays:
            raise InputError(
                f"Tensor {index}, {slot.name!r}, lies between layers and is not kept. "
                "`picoinfer verify` compares layers."
            )
        return self._arrays[index]

    def _details(self, index: int) -> Details:
        slot = self._slots[index]
        return {
            "name": slot.name,
            "index": index,
            "shape": np.array(slot.shape, np.int32),
            "shape_signature": np.array(
                slot.signature if -1 in slot.signature else slot.shape, np.int32
            ),
            "dtype": slot.dtype.type,
            "quantization": _grid(slot),
            "quantization_parameters": {
                "scales": np.array(slot.scales, np.float32),
                "zero_points": np.array(slot.zero_points, np.int32),
                "quantized_dimension": slot.axis,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }


class SignatureRunner:
    """Runs the model on inputs given by name, resizing it to suit them."""

    def __init__(self, interpreter: Interpreter, ports: Ports) -> None:
        self._interpreter = interpreter
        self._ports = ports

    def __call__(self, /, **inputs: Any) -> dict[str, Array]:
        interpreter, indices = self._interpreter, self._ports.inputs
        if set(inputs) != set(indices):
            raise InputError(f"The signature takes {list(indices)}, but was given {list(inputs)}.")
        for name, value in inputs.items():
            interpreter.resize_tensor_input(indices[name], np.shape(value))
        interpreter.allocate_tensors()
        for name, value in inputs.items():
            interpreter.set_tensor(indices[name], value)
        interpreter.invoke()
        return {name: interpreter.get_tensor(index) for name, index in self._ports.outputs.items()}

    def get_input_details(self) -> dict[str, Details]:
        return self._named(self._ports.inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._named(self._ports.outputs)

    def _named(self, indices: Mapping[str, int]) -> dict[str, Details]:
        details = self._interpreter.get_tensor_details()
        return {name: details[index] for name, index in indices.items()}


def _grid(slot: Slot) -> tuple[float, int]:
    return (slot.scales[0], slot.zero_points[0]) if len(slot.scales) == 1 else (0.0, 0)


def _thread_count(requested: int | None) -> int:
    """TFLite takes -1 and 0 to mean its default."""
    if requested is None or requested in (-1, 0):
        return 1
    return min(requested, int(core.PINF_MAX_THREADS))
