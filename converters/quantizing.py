"""The quantizing steps of a conversion: its options, its data, and the types at the edges."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ..graph import DType, Graph, GraphError, Tensor
from ..graph.ops.convolution import Filter
from ..graph.ops.custom import Custom
from ..platforms.sizes import parse_size
from ..quant.inputs import DataError, Preprocessing, Resize
from ..quant.inputs.dataset import CALIBRATION_WORDS, Source, open_dataset
from ..quant.mixed import FlashLimit, LimitError
from ..quant.quantizer import Goal, Mode, quantize
from ..quant.samples import Progress
from ..runtime import ConversionError
from ..runtime.tensors import TensorInfo
from .annotations import Annotations
from .passes.dequantize import dequantize
from .passes.retype_edges import retype_edges

Numbers = float | Sequence[float]
FileBytes = Callable[[Graph, Annotations], int]

_LARGEST_SNR = 200


@dataclass(frozen=True)
class Quantizing:
    """What the user asked for. `of` takes the keywords of `convert`, and checks them."""

    mode: Mode | None
    calibration: Source | None
    flash: int | None
    min_snr: float | None
    io: DType | None
    preprocessing: Preprocessing | None
    tflite_forms: bool = False

    @classmethod
    def of(
        cls,
        quantize: str | None,
        calibration: Source | None,
        flash: int | str | None,
        min_snr: float | None,
        io: str | None,
        preprocessing: Preprocessing | None,
    ) -> Quantizing:
        mode: Mode | None
        if quantize is not None:
            mode = Mode(choice("--quantize", quantize, list(Mode)))
        elif min_snr is not None or (calibration is not None and flash is not None):
            mode = Mode.MIXED
        else:
            mode = None if calibration is None else Mode.INT8
        if min_snr is not None and mode is not Mode.MIXED:
            raise ConversionError(f"--min-snr needs --quantize mixed, not {mode}.")
        if min_snr is not None and not (isinstance(min_snr, Real) and abs(min_snr) < _LARGEST_SNR):
            raise ConversionError(f"--min-snr is {min_snr!r}. Give decibels, such as 25.")
        most_bytes = None if flash is None else parse_size(flash, "--flash")
        edges = None if io is None else np.dtype(choice("--io", io, ["int8", "uint8"]))
        return cls(mode, calibration, most_bytes, min_snr, edges, preprocessing)

    def apply(
        self, graph: Graph, name: str, file_bytes: FileBytes, progress: Progress
    ) -> tuple[Graph, Annotations]:
        if self.mode is None:
            return self._with_edges(graph), Annotations(self.preprocessing)
        if _is_quantized(graph):
            if self.mode is Mode.INT8:
                note = "The model is quantized already, so --quantize int8 leaves it as it is."
                return replace(self, mode=None).apply(
                    _noted(graph, note), name, file_bytes, progress
                )
            graph = dequantize(graph)
        try:
            return self._quantize(graph, name, file_bytes, progress)
        except DataError as error:
            raise ConversionError(str(error)) from None
        except LimitError as error:
            raise ConversionError(f"{name} {error}") from None
        except OSError as error:
            raise ConversionError(
                f"Calibration keeps activations in {tempfile.gettempdir()}, and failed: "
                f"{error.strerror}. Point TMPDIR at a folder with 2 GB free."
            ) from None

    def check_size(self, name: str, size: int) -> None:
        if self.flash is None or size <= self.flash:
            return
        mend = (
            ""
            if self.mode is Mode.MIXED
            else " --quantize mixed with --calibration narrows the weights to fit."
        )
        raise ConversionError(f"{name} takes {size:,} bytes, but --flash is {self.flash:,}.{mend}")

    def _quantize(
        self, graph: Graph, name: str, file_bytes: FileBytes, progress: Progress
    ) -> tuple[Graph, Annotations]:
        assert self.mode
        if self.calibration is None:
            raise ConversionError(
                f"--quantize {self.mode} needs --calibration: about 100 typical inputs, as a .npy, "
                "an .npz, or a folder of pictures or WAV files. They need no labels."
            )
        for node in (node for node in graph.nodes if isinstance(node.op, Custom)):
            raise GraphError(
                f"calibration cannot run {node.label}. Quantize the model before export"
            )
        reading = self.preprocessing or Preprocessing()
        dataset = open_dataset(
            self.calibration, input_specs(graph.inputs), reading, CALIBRATION_WORDS
        )
        # An 8-bit input is otherwise given the pixels' whole range, whatever calibration saw.
        kept = self.preprocessing
        if (
            self.io
            and dataset.has_pictures
            and not reading.scales_pixels
            and graph.inputs[0].dtype.kind == "f"
        ):
            kept = reading.changed(std=(255.0,))
        flash = None
        if self.flash is not None:
            flash = FlashLimit(
                self.flash,
                lambda draft: file_bytes(
                    self._with_edges(draft.graph), Annotations(kept, draft.levels)
                ),
            )
        goal = Goal(self.mode, flash, self.min_snr, self.io is not None, self.tflite_forms)
        result = quantize(_noted(graph, *dataset.notes), dataset.samples, goal, progress)
        return self._with_edges(result.graph), Annotations(kept, result.levels)

    def _with_edges(self, graph: Graph) -> Graph:
        return graph if self.io is None else retype_edges(graph, self.io)


def preprocessing_of(
    mean: Numbers | None,
    std: Numbers | None,
    resize: str | None,
    bgr: bool,
    sample_rate: int | None,
    stored: Preprocessing | None = None,
) -> Preprocessing | None:
    """`None` where nothing was asked for."""
    chosen: dict[str, Any] = {"bgr": True} if bgr else {}
    for name, numbers in (("mean", mean), ("std", std)):
        if numbers is not None:
            chosen[name] = _numbers(f"--{name}", numbers)
    if resize is not None:
        chosen["resize"] = choice("--resize", resize, list(Resize))
    if sample_rate is not None:
        chosen["sample_rate"] = sample_rate
    try:
        return (stored or Preprocessing()).changed(**chosen) if chosen else None
    except DataError as error:
        raise ConversionError(str(error)) from None


def input_specs(tensors: Sequence[Tensor]) -> list[TensorInfo]:
    specs = []
    for tensor in tensors:
        grid = tensor.quantization
        scale, zero_point = (grid.scale, grid.zero_point) if grid else (0.0, 0)
        specs.append(TensorInfo(tensor.name, tensor.shape, tensor.dtype, scale, zero_point))
    return specs


def _is_quantized(graph: Graph) -> bool:
    """Whether integers do most of the work already."""
    layers = [node for node in graph.nodes if isinstance(node.op, Filter)]
    integer_macs = sum(node.op.macs(node) for node in layers if node.output.quantization)
    return 2 * integer_macs > sum(node.op.macs(node) for node in layers)


def _noted(graph: Graph, *notes: str) -> Graph:
    return replace(graph, notes=(*graph.notes, *notes))


def choice(flag: str, value: object, choices: Sequence[str]) -> str:
    if (text := str(value).strip().lower()) not in choices:
        raise ConversionError(f"{flag} is {value!r}, but must be one of {', '.join(choices)}.")
    return text


def _numbers(flag: str, numbers: Numbers) -> tuple[float, ...]:
    try:
        values = tuple(np.asarray(numbers, np.float64).ravel().tolist())
    except (ValueError, TypeError):
        values = ()
    if not values or any(map(math.isnan, values)):
        raise ConversionError(f"{flag} is {numbers!r}. Give a number, or one for each channel.")
    return values
