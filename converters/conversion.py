"""The pipeline from a source model to a `.pinf` file."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..graph import Bundle, Graph, GraphError
from ..platforms.storage import Storage, find_storage
from ..platforms.targets import Target, find_target
from ..quant.inputs.dataset import Source
from ..quant.quantizer import Mode
from ..quant.samples import Progress, silent
from ..runtime import ConversionError
from ..runtime.files import write_atomically
from ..runtime.report import LayerReport, Report
from .annotations import Annotations
from .budget import SMALLEST, Budget, plan_bundle, plan_memory
from .importers import import_model
from .importers.options import ImportOptions, ShapeRule
from .language.options import LanguageOptions, refuse_flags
from .language.source import is_language_model, require_extra
from .npu import Backend
from .npu.offload import Hybrid, offload
from .npu.options import NpuOptions
from .npu.registry import default_target
from .passes import optimize
from .planner.plan import Plan
from .planner.verifier import verify_plan
from .quantizing import Numbers, Quantizing, preprocessing_of
from .sizes import parse_size
from .writer import write_file


@dataclass(frozen=True)
class Conversion:
    """A converted model. `Model(conversion.data)` runs it without a file."""

    _pieces: Sequence[bytes | memoryview] = field(repr=False)
    # What the converter assumed or changed that the user should know.
    notes: tuple[str, ...] = ()

    @cached_property
    def data(self) -> bytes:
        return b"".join(self._pieces)

    @property
    def size(self) -> int:
        return sum(map(len, self._pieces))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole, or leave what was there."""
        write_atomically(Path(path), *self._pieces)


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
    custom_ops: Mapping[str, ShapeRule] | None = None,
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
    path = Path(model)
    chip = find_target(default_target(npu) if target is None else target)
    budget = Budget(
        _ram(ram),
        parse_size(fast_ram, "--fast-ram") if fast_ram is not None else 0,
        stream_input,
        _storage(stream_weights, chip, storage, read_latency, read_bandwidth, read_alignment),
    )
    if is_language_model(model):
        reason = "does not apply to a language model"
        refuse_flags(reason, stream_input=stream_input, shape=shape, io_layout=io_layout, io=io)
        refuse_flags(reason, mean=mean, std=std, resize=resize, bgr=bgr, sample_rate=sample_rate)
        refuse_flags(reason, custom_ops=custom_ops, min_snr=min_snr)
        refuse_flags(reason, npu=npu, npu_policy=npu_policy, npu_profile=npu_profile)
        refuse_flags(reason, cpu_ops=cpu_ops, no_cpu_fallback=no_cpu_fallback)
        options = LanguageOptions.of(quantize, calibration, flash, context, chunk, kv_cache)
        return _convert_language_model(model, options, chip, budget, progress)
    if path.is_file():
        reason = "is only for a language model from Hugging Face"
        refuse_flags(reason, context=context, chunk=chunk, kv_cache=kv_cache)
    shapes = {name: tuple(dimensions) for name, dimensions in (shape or {}).items()}
    preprocessing = preprocessing_of(mean, std, resize, bgr, sample_rate)
    quantizing = Quantizing.of(quantize, calibration, flash, min_snr, io, preprocessing)
    offloading = NpuOptions.of(npu, npu_policy, cpu_ops, npu_profile, no_cpu_fallback, chip, budget)
    if offloading and offloading.backend.reads_tflite:
        quantizing = replace(quantizing, tflite_forms=True)
    if offloading and quantizing.mode is Mode.MIXED:
        refuse_flags("cannot steer --quantize mixed together with --npu", flash=flash)

    def file_bytes(graph: Graph, annotations: Annotations) -> int:
        return compile_graph(graph, chip, budget, path.name, annotations).size

    try:
        graph = import_model(path, ImportOptions(shapes=shapes, custom_ops=custom_ops or {}))
        graph = optimize(graph, io_layout=io_layout)
        graph, annotations = quantizing.apply(graph, path.name, file_bytes, progress)
        if offloading:
            hybrid = offload(graph, chip, budget, offloading, path.name, progress)
            conversion = compile_hybrid(hybrid, annotations)
            if hybrid.report.partitions:
                offloading.check_size(path.name, conversion.size, quantizing.flash)
        else:
            conversion = compile_graph(graph, chip, budget, path.name, annotations)
    except GraphError as error:
        raise ConversionError(f"{path.name} cannot be converted: {error}.") from None
    quantizing.check_size(path.name, conversion.size)
    return conversion


def _convert_language_model(
    model: str | os.PathLike[str],
    options: LanguageOptions,
    target: Target,
    budget: Budget,
    progress: Progress,
) -> Conversion:
    name = Path(os.path.abspath(model)).name
    require_extra(os.fspath(model))
    from .language.pipeline import Compilers, import_language_model

    compilers = Compilers(
        size=lambda bundle: compile_bundle(bundle, target, budget, name).size,
        host=lambda bundle: compile_bundle(bundle, find_target("cpu"), Budget(), name).data,
    )
    try:
        bundle = import_language_model(model, name, options, compilers, progress)
        conversion = compile_bundle(bundle, target, budget, name)
    except GraphError as error:
        raise ConversionError(f"{name} cannot be converted: {error}.") from None
    options.check_size(name, conversion.size)
    return conversion


def compile_graph(
    graph: Graph,
    target: Target,
    budget: Budget,
    name: str = "The model",
    annotations: Annotations | None = None,
) -> Conversion:
    """Plan, verify and write a graph that the passes have been over."""
    plan = plan_memory(graph, target, budget, name)
    verify_plan(plan)
    return Conversion(
        write_file(plan, target, _report(plan, target, annotations or Annotations())), graph.notes
    )


def compile_hybrid(hybrid: Hybrid, annotations: Annotations | None = None) -> Conversion:
    """Verify and write a plan with NPU partitions."""
    verify_plan(hybrid.plan)
    report = _report(hybrid.plan, hybrid.target, annotations or Annotations())
    report = replace(report, extras=(report.extras or {}) | hybrid.report.extras())
    return Conversion(write_file(hybrid.plan, hybrid.target, report), hybrid.notes)


def compile_bundle(
    bundle: Bundle,
    target: Target,
    budget: Budget,
    name: str = "The model",
    annotations: Annotations | None = None,
) -> Conversion:
    """As `compile_graph`, for entry points."""
    plan = plan_bundle(bundle, target, budget, name)
    verify_plan(plan)
    report = _report(plan, target, annotations or Annotations())
    return Conversion(write_file(plan, target, report), bundle.notes)


def _ram(ram: int | str | None) -> int | None:
    if ram is None:
        return None
    return SMALLEST if str(ram).strip().lower() == "min" else parse_size(ram, "--ram")


def _storage(
    stream: bool,
    target: Target,
    preset: str | None,
    latency: float | None,
    bandwidth: int | str | None,
    alignment: int | str | None,
) -> Storage | None:
    """`latency` is in microseconds, and `bandwidth` in bytes a second."""
    if not stream:
        if (preset, latency, bandwidth, alignment) != (None,) * 4:
            raise ConversionError("--storage and the --read flags need --stream-weights.")
        return None
    storage = find_storage(preset or ("file" if target.cache_bytes else "spi-nor"))
    if latency is not None:
        storage = replace(storage, latency=latency / 1e6)
    if bandwidth is not None:
        storage = replace(storage, bandwidth=parse_size(bandwidth, "--read-bandwidth"))
    if alignment is not None:
        storage = replace(storage, alignment=parse_size(alignment, "--read-alignment"))
    return storage


def _report(plan: Plan, target: Target, annotations: Annotations) -> Report:
    layers = (
        LayerReport(item.call.name, item.call.outputs[0].tensor.shape, item.call.macs)
        for item in plan.calls
    )
    curve = tuple((point.ram_bytes, point.cycles) for point in plan.curve)
    return Report(
        target.name,
        target.megahertz,
        plan.program.macs,
        tuple(layers),
        curve,
        round(plan.waiting_cycles),
        annotations.extras([item.call.outputs[0].tensor for item in plan.calls]),
        tuple(round(entry.plan.waiting_cycles) for entry in plan.entries),
    )
