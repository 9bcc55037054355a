"""Instructions per MAC on emulated application processors, and the inner loops' use of a core.

    python benchmarks/emulated_cpus.py [--models mobile/mobilenet_v2_224_int8.tflite ...] [--layers]
    python benchmarks/emulated_cpus.py --loops

Models come from the folder that PICOINFER_ZOO names. Counts are exact and do not depend on the
host, but they are not cycles. --loops asks llvm-mca's model of a Neoverse N1 (the Cortex-A76's
twin) how busy the matrix multiplies keep the multiply pipes, with every load hitting the cache.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from zoo import ZOO

from picoinfer.converters import convert
from picoinfer.platforms.emulation import Emulation
from picoinfer.platforms.emulation.linux import LINUX_BOARDS, Job, Program, build_program, run_jobs
from picoinfer.platforms.export.sources import CSRC
from picoinfer.platforms.processors import CompilerName
from picoinfer.platforms.toolchain import Toolchain, find_tool
from picoinfer.runtime import Model

ROOT = Path(__file__).resolve().parents[1]

MODELS = (
    "mobile/mobilenet_v2_224_int8.tflite",
    "mobile/mobilenet_v2_224_uint8.tflite",
    "mlperf_tiny/kws_int8.tflite",
    "mlperf_tiny/resnet8_int8.tflite",
    "mlperf_tiny/vww_int8.tflite",
    "mlperf_tiny/resnet8_f32.tflite",
    "mlperf_tiny/vww_f32.tflite",
)


@dataclass(frozen=True)
class Cpu:
    title: str
    board: str
    name: str


CPUS = (
    Cpu("i8mm", "linux-aarch64", "max"),
    Cpu("dotprod", "linux-aarch64", "cortex-a76"),
    Cpu("NEON", "linux-aarch64", "cortex-a53"),
    Cpu("Armv7 NEON", "linux-armv7", "cortex-a7"),
    Cpu("RVV 128", "linux-riscv64", "rv64,v=true,vlen=128,vext_spec=v1.0"),
    Cpu("RVV 256", "linux-riscv64", "rv64,v=true,vlen=256,vext_spec=v1.0"),
)


@dataclass(frozen=True)
class InnerLoop:
    source: str
    multiply: str
    flags: tuple[str, ...] = ()


# The N1 starts two of either multiply in a cycle.
PEAK_PER_CYCLE = 2
INNER_LOOPS = (
    InnerLoop("conv_i8_dotprod.c", "sdot", ("-march=armv8.2-a+dotprod",)),
    InnerLoop("conv_f32_neon.c", "fmla"),
)


def loops_of(assembly: str) -> Iterator[list[str]]:
    """The instructions from each label to a branch back to it, with no label between."""
    label, body = "", list[str]()
    for line in assembly.splitlines():
        line = line.partition("//")[0].strip()
        if line.endswith(":"):
            label, body = line[:-1], []
        elif line and line[0] not in ".#":
            body.append(line)
            if line.split()[-1] == label:
                yield [f"{label}:", *body]


def share_of_peak(loop: InnerLoop, compiler: CompilerName) -> float:
    """Of the full tile's loop: the shortest of those with the most multiplies."""
    toolchain = Toolchain(LINUX_BOARDS["linux-aarch64"].processor, compiler)
    source = CSRC / "kernels" / "aarch64" / loop.source
    assembly = _output([*toolchain.command, "-O3", *loop.flags, "-S", str(source), "-o", "-"])

    def multiplies(lines: Sequence[str]) -> int:
        return sum(line.startswith(loop.multiply) for line in lines)

    body = max(loops_of(assembly), key=lambda lines: (multiplies(lines), -len(lines)))
    analyzer = find_tool(["llvm-mca-19", "llvm-mca"], "llvm-19")
    command = [analyzer, "-mtriple=aarch64", "-mcpu=neoverse-n1", "-iterations=200"]
    (cycles,) = re.findall(r"Total Cycles:\s+(\d+)", _output(command, "\n".join(body)))
    return 200 * multiplies(body) / PEAK_PER_CYCLE / int(cycles)


def _output(command: Sequence[str], given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def print_loops() -> None:
    print("| inner loop | gcc | clang |\n|---|--:|--:|")
    for loop in INNER_LOOPS:
        gcc, clang = share_of_peak(loop, "gcc"), share_of_peak(loop, "clang")
        print(f"| {loop.source} | {gcc:.1%} | {clang:.1%} |")


def measure(path: Path, cpus: Sequence[Cpu], programs: Mapping[str, Program]) -> list[Emulation]:
    data = convert(path).data
    rng = np.random.default_rng(0)
    inputs = [rng.integers(0, 100, info.shape).astype(info.dtype) for info in Model(data).inputs]
    job = Job.of(data, [inputs])
    return [run_jobs(programs[cpu.board], [job], cpu.name)[0] for cpu in cpus]


def per_mac(result: Emulation) -> str:
    macs = sum(layer.macs for layer in result.layers)
    weighted = f" ({result.weighted_instructions / macs:.3f})"
    return f"{result.instructions / macs:.3f}" + weighted * bool(result.weighted_instructions)


def print_layers(cpu: Cpu, result: Emulation) -> None:
    print(f"\n{cpu.title}")
    for layer in result.layers:
        rate = f"{layer.instructions / layer.macs:.3f}" if layer.macs else ""
        print(f"  {layer.name[-40:]:40} {layer.kernel:36} {layer.instructions:>12,} {rate:>7}")


def print_models(models: Sequence[str], programs: Mapping[str, Program], layers: bool) -> None:
    cpus = [cpu for cpu in CPUS if cpu.board in programs]
    print("Emulated instructions per MAC; in brackets, weighted by LMUL.\n")
    print(f"| model | {' | '.join(cpu.title for cpu in cpus)} |\n|---|{'--:|' * len(cpus)}")
    for name in models:
        results = measure(ZOO / "models" / name, cpus, programs)
        print(f"| {Path(name).stem} | {' | '.join(map(per_mac, results))} |", flush=True)
        if layers:
            for cpu, result in zip(cpus, results, strict=True):
                print_layers(cpu, result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--models", nargs="+", default=MODELS, help="paths under the zoo's models/")
    parser.add_argument("--boards", nargs="+", default=list(LINUX_BOARDS), choices=LINUX_BOARDS)
    parser.add_argument("--compiler", choices=("gcc", "clang"))
    parser.add_argument("--layers", action="store_true", help="show each layer too")
    parser.add_argument("--loops", action="store_true", help="analyze the inner loops instead")
    options = parser.parse_args()
    if options.loops:
        print_loops()
        return
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as folder:
        programs = {
            name: build_program(Path(folder, name), LINUX_BOARDS[name], options.compiler)
            for name in set(options.boards)
        }
        print_models(options.models, programs, options.layers)


if __name__ == "__main__":
    main()
