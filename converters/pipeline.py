"""The pipeline from a source model to a `.pinf` file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..graph import Graph, GraphError
from ..platforms.targets import Target, find_target
from ..quant.inputs.dataset import Source
from ..quant.quantizer import Mode
from ..quant.samples import Progress, silent
from ..runtime import ConversionError
from .annotations import Annotations
from .budget import Budget
from .budget_options import budget_of, storage_of
from .conversion import Conversion, compile_graph, compile_hybrid, require_runnable
from .importers import import_model
from .importers.options import ImportOptions
from .language.options import LanguageOptions, refuse_flags
from .language.source import is_language_model, require_extra
from .npu import Backend
from .npu.offload import offload
from .npu.options import NpuOptions
from .npu.registry import default_target
from .passes import optimize
from .quantizing import Numbers, Quantizing, preprocessing_of
from .shape_rules import CustomShapes, shape_rules


def convert(
    model: str | os.PathLike[str],
    *,
    target: str | None = None,
    ram: int | str | None = None,
    fast_ram: int | str | None = None,
    stream_input: bool = False,
    stream_weights: bool = False,
    storage: str | None = None,
    read_latency: float | None = None,
    read_bandwidth: int | str | None = None,
    read_alignment: int | str | None = None,
    shape: Mapping[str, Sequence[int]] | None = None,
    io_layout: str | None = None,
    custom_ops: Mapping[str, CustomShapes] | None = None,
    quantize: str | None = None,
    calibration: Source | None = None,
    flash: int | str | None = None,
    min_snr: float | None = None,
    io: str | None = None,
    npu: str | Backend | None = None,
    npu_policy: str | None = None,
    npu_profile: str | os.PathLike[str] | None = None,
    cpu_ops: str | Sequence[str] | None = None,
    no_cpu_fallback: bool = False,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    resize: str | None = None,
    bgr: bool = False,
    sample_rate: int | None = None,
    context: int | None = None,
    chunk: int | None = None,
    kv_cache: str | None = None,
    progress: Progress = silent,
) -> Conversion:
    """Convert a TFLite or ONNX file, or a language model's folder or name on the Hugging Face hub.

    The keywords are the flags of `picoinfer convert`. `calibration` is a path, an array of samples,
    a mapping of input names to such arrays, or an iterable of samples; for a language model, the
    path of a text. `progress` is called with a step's name, its count so far and its total.
    """
    if not isinstance(model, str | os.PathLike):
        raise ConversionError(
            f"convert takes a path or a name, not {type(model).__name__}. Save the model first."
        )
    chip = find_target(default_target(npu) if target is None else target)
    streamed = storage_of(
        stream_weights, chip, storage, read_latency, read_bandwidth, read_alignment
    )
    budget = budget_of(ram, fast_ram, stream_input, streamed)
    if is_language_model(model):
        reason = "does not apply to a language model"
        refuse_flags(reason, stream_input=stream_input, shape=shape, io_layout=io_layout, io=io)
        refuse_flags(reason, mean=mean, std=std, resize=resize, bgr=bgr, sample_rate=sample_rate)
        refuse_flags(reason, custom_ops=custom_ops, min_snr=min_snr)
        refuse_flags(reason, npu=npu, npu_policy=npu_policy, npu_profile=npu_profile)
        refuse_flags(reason, cpu_ops=cpu_ops, no_cpu_fallback=no_cpu_fallback)
        options = LanguageOptions.of(quantize, calibration, flash, context, chunk, kv_cache)
        return _convert_language_model(model, options, chip, budget, progress)

    path = Path(model)
    if path.is_file():
        reason = "is only for a language model from Hugging Face"
        refuse_flags(reason, context=context, chunk=chunk, kv_cache=kv_cache)
    shapes = {name: tuple(dimensions) for name, dimensions in (shape or {}).items()}
    importing = ImportOptions(shapes, shape_rules(custom_ops or {}))
    preprocessing = preprocessing_of(mean, std, resize, bgr, sample_rate)
    quantizing = Quantizing.of(quantize, calibration, flash, min_snr, io, preprocessing)
    offloading = NpuOptions.of(npu, npu_policy, cpu_ops, npu_profile, no_cpu_fallback, chip, budget)
    if offloading:
        quantizing = _suited_to_npu(quantizing, offloading.backend)
    compiler = _Compiler(path.name, chip, budget, offloading, progress)

    with _explaining_graph_errors(path.name):
        graph = import_model(path, importing)
        graph = optimize(graph, io_layout=io_layout)
        graph, annotations = quantizing.apply(graph, path.name, compiler.file_bytes, progress)
        conversion = compiler.compile(graph, annotations, quantizing.flash)
        require_runnable(conversion)
    quantizing.check_size(path.name, conversion.size)
    return conversion


@dataclass(frozen=True)
class _Compiler:
    name: str
    target: Target
    budget: Budget
    offloading: NpuOptions | None
    progress: Progress

    def file_bytes(self, graph: Graph, annotations: Annotations) -> int:
        """Without an NPU."""
        return compile_graph(graph, self.target, self.budget, self.name, annotations).size

    def compile(self, graph: Graph, annotations: Annotations, flash: int | None) -> Conversion:
        if not self.offloading:
            return compile_graph(graph, self.target, self.budget, self.name, annotations)
        hybrid = offload(graph, self.target, self.budget, self.offloading, self.name, self.progress)
        conversion = compile_hybrid(hybrid, annotations)
        if hybrid.report.partitions:
            self.offloading.check_size(self.name, conversion.size, flash)
        return conversion


def _suited_to_npu(quantizing: Quantizing, backend: Backend) -> Quantizing:
    if quantizing.mode is Mode.MIXED:
        refuse_flags("cannot steer --quantize mixed together with --npu", flash=quantizing.flash)
    return replace(quantizing, tflite_forms=backend.reads_tflite)


def _convert_language_model(
    model: str | os.PathLike[str],
    options: LanguageOptions,
    target: Target,
    budget: Budget,
    progress: Progress,
) -> Conversion:
    name = Path(os.path.abspath(model)).name
    require_extra(os.fspath(model))
    from .language.pipeline import convert_language_model

    with _explaining_graph_errors(name):
        conversion = convert_language_model(model, name, options, target, budget, progress)
        require_runnable(conversion)
    return conversion


@contextmanager
def _explaining_graph_errors(name: str) -> Iterator[None]:
    try:
        yield
    except GraphError as error:
        raise ConversionError(f"{name} cannot be converted: {error}.") from None
