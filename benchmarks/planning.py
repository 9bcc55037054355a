"""The RAM that real models fit, and how planning time grows with depth."""

from __future__ import annotations

import sys
import time
from pathlib import Path

import numpy as np
from host import MOBILENET
from zoo import MODELS

from picoinfer.converters import convert
from picoinfer.converters.budget import Budget, plan_memory
from picoinfer.graph import Graph
from picoinfer.platforms.targets import find_target
from picoinfer.runtime import Model

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from networks import Network

# In KiB: with the whole frame, and with --stream-input.
BUDGETS = {
    MODELS / "mlperf_tiny/kws_int8.tflite": (10, 10),
    MODELS / "mlperf_tiny/resnet8_int8.tflite": (22, 22),
    MODELS / "mlperf_tiny/vww_int8.tflite": (46, 20),
    MODELS / "mcunet/mcunet_in3_int8.tflite": (160, 104),
    MODELS / "mcunet/mcunet_in4_int8.tflite": (176, 116),
    MOBILENET: (300, 168),
}


def cell(path: Path, ram: str | None, stream_input: bool = False) -> str:
    converted = convert(path, target="cortex-m4", ram=ram, stream_input=stream_input)
    description = Model(converted.data).describe()
    extra = description.macs_executed / description.macs - 1
    return f"{description.ram_bytes / 1024:.1f}" + (f" (+{extra:.1%} MACs)" if extra else "")


def print_budgets() -> None:
    print("| model | no budget | budget | with --stream-input | --ram min --stream-input |")
    print("|---|--:|--:|--:|--:|")
    for path, (whole, streamed) in BUDGETS.items():
        cells = [
            cell(path, None),
            f"{cell(path, f'{whole}K')} in {whole}",
            f"{cell(path, f'{streamed}K', True)} in {streamed}",
            cell(path, "min", True),
        ]
        print(f"| {path.stem} | {' | '.join(cells)} |")
    began = time.process_time()
    size = cell(MOBILENET, "128K", True)
    print(f"\nMobileNetV2 with --ram 128K --stream-input: {size} KiB,", end=" ")
    print(f"converted in {time.process_time() - began:.1f} s of CPU time")


def deep_network(repeats: int) -> Graph:
    """MobileNetV2's blocks, with each group of them `repeats` times as long."""
    net = Network(np.random.default_rng(0), size=(224, 224, 3))
    tensor = net.conv(net.input, 16, net.same(net.input, 3, 2))
    for stride, channels, count in ((2, 24, 3), (2, 32, 3), (2, 64, 4), (1, 96, 3), (2, 160, 4)):
        for block in range(count * repeats):
            tensor = net.bottleneck(tensor, 1 if block else stride, channels, size=3)
    return net.builder.graph([net.input], [net.mean(tensor)])


def print_growth() -> None:
    seconds = []
    for graph in map(deep_network, (1, 10)):
        began = time.process_time()
        plan_memory(graph, find_target("cortex-m4"), Budget(300 * 1024), "The network")
        seconds.append(time.process_time() - began)
        print(f"Planning {len(graph.nodes)} layers: {seconds[-1]:.1f} s of CPU time")
    print(f"The deeper one takes {seconds[1] / seconds[0]:.1f} times as long.")


if __name__ == "__main__":
    print_budgets()
    print_growth()
