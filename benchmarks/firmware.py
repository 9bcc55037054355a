"""Instructions per inference on emulated microcontrollers, against CMSIS-NN.

    python benchmarks/firmware.py [--targets cortex-m4 ...] [--layers] [--budgets] [--refresh]

The models come from the folder that PICOINFER_ZOO names. Counts are exact, so they do not depend
on the host. --refresh rewrites the record that the tests compare with.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from zoo import ZOO

from picoinfer.converters import convert
from picoinfer.platforms.boards import Board, find_board
from picoinfer.platforms.emulation import Emulation, emulate
from picoinfer.runtime import Model

ROOT = Path(__file__).resolve().parents[1]
RECORD = Path(__file__).with_name("firmware_counts.json")

MODELS = ("kws", "resnet8", "vww", "ad01")
BOARDS = {
    "cortex-m4": "mps2-an386",
    "cortex-m55": "mps3-an547",
    "rv32": "riscv32-virt",
    "cortex-m0": "microbit",
}
# CMSIS-NN 7.0.0 (99f736a6) with no interpreter, counted under QEMU 7.2 in the same way: the best
# bit-exact result among builds with gcc 12.2 and clang 19. These are fixed figures, not rerun here.
CMSIS_NN = {
    "cortex-m4": {"kws": 7_209_445, "resnet8": 28_374_406, "vww": 22_569_563, "ad01": 570_192},
    "cortex-m55": {"kws": 1_693_018, "resnet8": 4_416_953, "vww": 6_024_717, "ad01": 60_311},
    "rv32": {"kws": 15_872_266, "resnet8": 63_670_750, "vww": 47_318_069, "ad01": 1_464_629},
    "cortex-m0": {"kws": 29_000_366, "resnet8": 97_562_460, "vww": 86_865_500, "ad01": 1_758_375},
}


@dataclass(frozen=True)
class Budgeted:
    model: str
    board: str
    ram: str
    stream_input: bool = False
    stream_weights: bool = False


BUDGETS = (
    Budgeted("kws", "microbit", "10K"),
    Budgeted("kws", "mps2-an386", "10K"),
    Budgeted("resnet8", "mps2-an386", "22K"),
    Budgeted("vww", "mps2-an386", "46K"),
    Budgeted("vww", "mps2-an386", "20K", stream_input=True),
    Budgeted("mobilenet_v2_224", "mps2-an386", "168K", stream_input=True),
    Budgeted("mobilenet_v2_224", "ast1030-evb", "224K", stream_input=True, stream_weights=True),
    Budgeted("vww", "ast1030-evb", "28K", stream_input=True, stream_weights=True),
    Budgeted("vww", "sifive-u", "28K", stream_input=True, stream_weights=True),
    Budgeted("ad01", "ast1030-evb", "8K", stream_weights=True),
    Budgeted("ad01", "sifive-u", "8K", stream_weights=True),
)


def source(name: str) -> Path:
    folder = "mlperf_tiny" if name in MODELS else "mobile"
    return ZOO / "models" / folder / f"{name}_int8.tflite"


def measure(data: bytes, board: Board) -> Emulation:
    """Raises unless the firmware gives the host's bits."""
    host = Model(data)
    features = np.random.default_rng(0).integers(-128, 128, host.inputs[0].shape)
    features = features.astype(host.inputs[0].dtype)
    result = emulate(data, [features], board=board)
    np.testing.assert_array_equal(result.outputs[0], host.run(features)[0])
    return result


def measure_unbounded(name: str, target: str) -> Emulation:
    data = convert(source(name), target=target).data
    return measure(data, find_board(BOARDS[target]).enlarged())


def print_budgets() -> None:
    print("| model | board | `--ram` | streams | instructions | stack | file | read from flash |")
    print("|---|---|--:|---|--:|--:|--:|--:|")
    for case in BUDGETS:
        board = find_board(case.board)
        data = convert(
            source(case.model),
            target=board.processor.target,
            ram=case.ram,
            stream_input=case.stream_input,
            stream_weights=case.stream_weights,
        ).data
        result = measure(data, board)
        streams = ", ".join(["input"] * case.stream_input + ["weights"] * case.stream_weights)
        figures = (result.instructions, result.stack_bytes, len(data), result.flash_read_bytes)
        cells = [case.model, case.board, case.ram, streams, *(f"{n:,}" for n in figures)]
        print(f"| {' | '.join(cells)} |")


def print_table(results: dict[str, dict[str, Emulation]]) -> None:
    print(f"| | {' | '.join(MODELS)} | geometric mean | code, kws |")
    print("|---|" + "--:|" * (len(MODELS) + 2))
    for target, row in results.items():
        ratios = {name: CMSIS_NN[target][name] / row[name].instructions for name in MODELS}
        cells = [f"{row[name].instructions:,} ({ratios[name]:.2f}x)" for name in MODELS]
        cells += [f"**{geometric_mean(ratios.values()):.2f}x**", f"{row['kws'].code_bytes:,} B"]
        print(f"| {target}, {row['kws'].compiler} | {' | '.join(cells)} |")
    print("\nIn brackets: how many times as many instructions CMSIS-NN takes.")


def print_layers(title: str, result: Emulation) -> None:
    print(f"{title}: {result.code_bytes:,} B of code, {result.stack_bytes:,} B of stack")
    for layer in result.layers:
        per_mac = f"{layer.instructions / layer.macs:.2f}" if layer.macs else ""
        print(f"  {layer.kernel:44}{layer.macs:>12,}{layer.instructions:>12,}{per_mac:>8}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--targets", nargs="+", choices=BOARDS, default=list(BOARDS))
    parser.add_argument("--layers", action="store_true", help="MACs and instructions by layer")
    parser.add_argument("--refresh", action="store_true", help=f"rewrite {RECORD.name}")
    parser.add_argument("--budgets", action="store_true", help="only the table under RAM budgets")
    options = parser.parse_args()
    if options.budgets:
        print_budgets()
        return

    results = {t: {name: measure_unbounded(name, t) for name in MODELS} for t in options.targets}
    record = json.loads(RECORD.read_text())
    for target, row in results.items():
        record[target] = {name: result.instructions for name, result in row.items()}
        for name, result in row.items() if options.layers else ():
            print_layers(f"{name} on {target}", result)
    print_table(results)
    if options.refresh:
        RECORD.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main()
