"""Streamed weights on the host: how well reads overlap computing, and the memory that is used.

Run it on a quiet machine: python benchmarks/streaming.py
"""

from __future__ import annotations

import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from host import MOBILENET, sample
from memory import footprint
from timing import best_times, processor

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator, Subgraph, write_tflite
from picoinfer.graph import Quantization, Tensor
from picoinfer.runtime import Model
from picoinfer.runtime.library import ffi
from picoinfer.runtime.tables import Tables

LATENCY = 20e-6


class Throttle:
    """Holds back the file reader's results, as storage with this bandwidth would."""

    def __init__(self, model: Model, bandwidth: float) -> None:
        config = model._open()._config
        self._start, self._wait = config.read_start, config.read_wait
        self._bandwidth = bandwidth
        self._due = 0.0
        self._callbacks = [
            ffi.callback(ffi.typeof(self._start), self._start_read),
            ffi.callback(ffi.typeof(self._wait), self._await_read),
        ]
        config.read_start, config.read_wait = self._callbacks

    def _start_read(self, storage: object, offset: int, destination: object, size: int) -> int:
        self._due = time.perf_counter() + LATENCY + size / self._bandwidth
        return self._start(storage, offset, destination, size)

    def _await_read(self, storage: object) -> int:
        arrived = self._wait(storage)
        while time.perf_counter() < self._due:
            pass
        return arrived


def dense_model(path: Path, width: int, layers: int, rows: int) -> Path:
    rng = np.random.default_rng(0)
    grid, weight_grid = Quantization.of(0.05), Quantization.of(1 / (70 * width**0.5))
    tensors = [
        Tensor(f"x{index}", (rows, width), np.dtype(np.int8), grid) for index in range(layers + 1)
    ]
    bias = Tensor.constant(
        "b", np.zeros(width, np.int32), Quantization.of(grid.scale * weight_grid.scale)
    )
    operators = []
    for source, result in pairwise(tensors):
        weights = Tensor.constant(
            "w", rng.integers(-127, 128, (width, width), np.int8), weight_grid
        )
        operators.append(Operator("FULLY_CONNECTED", [source, weights, bias], [result], {}))
    path.write_bytes(write_tflite(Subgraph(operators, tensors[:1], tensors[-1:])))
    return path


def perfect_overlap(data: bytes, layer_seconds: list[float], bandwidth: float) -> float:
    """The run's time if the same two buffers cost nothing, and layers ran as they do from RAM."""
    tables = Tables(data)
    reads = iter(tables.reads[tables.header.resident_reads :])
    computed = arrived = freed = 0.0
    first = 0
    for stage in tables.stages:
        span = range(first, first + stage.operator_count)
        first = span.stop
        count = stage.read_count + sum(tables.operators[index].read_count for index in span)
        sizes = [next(reads).bytes for _ in range(count)]
        work = sum(layer_seconds[index] for index in span)
        for size in sizes:
            arrived = max(arrived, freed) + LATENCY + size / bandwidth
            freed = computed
            computed = max(computed, arrived) + work * size / sum(sizes)
        computed += 0 if sizes else work
    return computed


def print_overlap(source: Path, ram: str, folder: Path) -> None:
    plain = Model(convert(source).data)
    frame = sample(plain)
    (computing,) = best_times([partial(plain.run, frame)], 1)
    for factor in (0.5, 1, 2):
        bandwidth = factor * plain.describe().weight_bytes / computing
        converted = convert(
            source,
            ram=ram,
            stream_weights=True,
            read_latency=LATENCY * 1e6,
            read_bandwidth=round(bandwidth),
        )
        converted.save(folder / "streamed.pinf")
        models = [Model(folder / "streamed.pinf", verify=verify) for verify in (False, True)]
        _throttles = [Throttle(model, bandwidth) for model in models]
        taken, checked, alone = best_times(
            [partial(item.run, frame) for item in (*models, plain)], 4
        )
        layers = np.min([plain.profile(frame) for _ in range(20)], axis=0)
        ideal = perfect_overlap(converted.data, list(layers * alone / layers.sum()), bandwidth)
        description = models[0].describe()
        estimate = description.estimated_cycles / description.megahertz / 1e6
        print(
            f"| {source.stem} | {factor} | {ideal * 1e3:.2f} | {taken / ideal:.2f} "
            f"| {checked / ideal:.2f} | {estimate / taken - 1:+.0%} |"
        )


def print_memory(folder: Path) -> None:
    source, result = dense_model(folder / "large.tflite", 4096, 13, 1), folder / "large.pinf"
    size = source.stat().st_size / 2**20
    command = ["convert", str(source), "-o", str(result), "--ram", "16M", "--stream-weights"]
    peak = footprint(
        "import contextlib, io; from picoinfer.cli import main",
        f"with contextlib.redirect_stdout(io.StringIO()): main({command!r})",
    ).peak_mebibytes
    print(f"Converting {size:.0f} MiB: a peak of {peak:.0f} MiB, {peak / size:.2f} times its size.")
    for direct_io in (False, True):
        grown = footprint(
            "from picoinfer.runtime import Model",
            f"model = Model({str(result)!r}, direct_io={direct_io})\n"
            "for _ in range(3): model.run(numpy.ones((1, 4096), numpy.int8))",
        ).added_mebibytes
        print(f"Running it with --ram 16M, {direct_io=}: peak memory grows by {grown:.1f} MiB.")


def main() -> None:
    print(processor())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("| model | storage | perfect, ms | ratio | with checksums | estimate's error |")
        print("|---|--:|--:|--:|--:|--:|")
        print_overlap(MOBILENET, "1M", folder)
        print_overlap(dense_model(folder / "dense.tflite", 1024, 16, 24), "1M", folder)
        print_memory(folder)


if __name__ == "__main__":
    main()
