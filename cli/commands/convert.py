"""Convert a TFLite, ONNX or Hugging Face model to a .pinf file."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from .. import arguments
from ..terminal import print_facts, print_json, print_line

# Every other option is a keyword of convert(), and is passed on when it is given.
_NOT_KEYWORDS = ("model", "output", "json", "execute")
# SciPy's solver prints such lines whatever its options say, and they would spoil --json.
_SOLVER_TRACE = b"HighsMipSolverData::"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        type=Path,
        metavar="MODEL",
        help="a file, told apart by its content; or a language model's folder or name on the hub",
    )
    parser.add_argument(
        "-o", "--output", type=arguments.output_file, required=True, metavar="M.pinf"
    )
    parser.add_argument(
        "--target",
        choices=("cpu", "cortex-m0", "cortex-m4", "cortex-m55", "rv32"),
        type=str.lower,
        help="cpu (the default) serves x86-64, AArch64, Armv7-A and RV64; cortex-m0 also the M3, "
        "cortex-m4 the M7 and M33, cortex-m55 (the default for an Ethos-U) the M85",
    )
    _add_memory(parser)
    _add_storage(parser)
    _add_quantization(parser)
    _add_npu(parser)
    _add_language(parser)
    _add_inputs(parser)
    arguments.add_preprocessing(parser)


def execute(options: argparse.Namespace) -> None:
    from ...converters import convert
    from ...runtime.model import describe_file
    from ...runtime.native_output import dropping_lines
    from ..output_files import PINF, check_output
    from ..progress import progress_bar
    from ..summary import headline_facts, tensor_facts, totals_json

    check_output(options.output, PINF, [options.model, options.calibration])
    keywords = {
        name: value
        for name, value in vars(options).items()
        if name not in _NOT_KEYWORDS and value is not None and value is not False
    }
    with dropping_lines(_SOLVER_TRACE), progress_bar() as progress:
        conversion = convert(options.model, progress=progress, **keywords)
    conversion.save(options.output)
    # Mapping the file spares two copies of the weights. A pipe or a device cannot be mapped.
    written = options.output if options.output.is_file() else conversion.data
    description = describe_file(written, verify=False)

    if options.json:
        extras = {"output": str(options.output), "notes": conversion.notes}
        print_json(totals_json(description) | extras)
        return
    print_line(f"Wrote {options.output}", "bold")
    notes = [("note", note) for note in conversion.notes]
    print_facts([*tensor_facts(description), *headline_facts(description), *notes])


def _add_memory(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("memory", "A SIZE is such as 262144, 256K or 0.25M.")
    group.add_argument(
        "--ram",
        metavar="SIZE|min",
        help="the fastest plan that fits in this much, or the smallest plan (default: no limit)",
    )
    group.add_argument(
        "--fast-ram", metavar="SIZE", help="a second, faster region for the hottest buffers"
    )
    group.add_argument(
        "--stream-input",
        action="store_true",
        help="take the input row by row from a callback, and hold no frame",
    )


def _add_storage(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("weights in storage")
    group.add_argument(
        "--stream-weights",
        action="store_true",
        help="read weights from storage during each inference; their buffers count towards --ram",
    )
    group.add_argument(
        "--storage",
        choices=("spi-nor", "sd", "ufs", "file"),
        type=str.lower,
        help="what to plan the reads for (default: file for cpu, and spi-nor otherwise)",
    )
    group.add_argument(
        "--read-latency", type=float, metavar="MICROSECONDS", help="before a read's first byte"
    )
    group.add_argument("--read-bandwidth", metavar="SIZE", help="bytes a second, such as 25M")
    group.add_argument(
        "--read-alignment", metavar="SIZE", help="of each read's offset, length and destination"
    )


def _add_quantization(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("quantization")
    group.add_argument(
        "--quantize",
        choices=("int8", "int4", "int2", "int16", "mixed"),
        type=str.lower,
        help="int4 and int2 narrow the weights, int16 widens the activations, and mixed chooses "
        "for each layer to meet --flash or --min-snr",
    )
    group.add_argument(
        "--calibration",
        metavar="PATH",
        help="about 100 typical inputs: a .npy, an .npz, or a folder of pictures or WAV files; "
        "for a language model, a text file, or 'none' to round plainly",
    )
    group.add_argument("--flash", metavar="SIZE", help="the largest that the file may be")
    group.add_argument(
        "--min-snr", type=float, metavar="DB", help="the outputs' least ratio of signal to noise"
    )
    group.add_argument(
        "--io",
        choices=("int8", "uint8"),
        type=str.lower,
        help="take and give quantized values of this type, whatever the source model does",
    )


def _add_npu(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("NPU")
    group.add_argument(
        "--npu",
        metavar="NAME",
        help="split the model between the CPU and this NPU, such as qnn:SM8650 or ethos-u55-128",
    )
    group.add_argument(
        "--npu-policy",
        choices=("latency", "max"),
        type=str.lower,
        help="the least estimated latency (the default), or all that the NPU can run",
    )
    group.add_argument(
        "--cpu-ops",
        action="append",
        metavar="NAME[,NAME]",
        help="keep operators on the CPU, by kind (Softmax) or by name, with * for any text",
    )
    group.add_argument(
        "--npu-profile", metavar="FILE", help="times from `bench --save-profile` on the device"
    )
    group.add_argument(
        "--no-cpu-fallback",
        action="store_true",
        help="leave out the CPU's copy of each partition; the file then needs its NPU",
    )


def _add_language(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("language models")
    group.add_argument(
        "--context", type=int, metavar="N", help="the most tokens in a text (default: 2048)"
    )
    group.add_argument(
        "--chunk", type=int, metavar="N", help="a prompt's tokens that run at once (default: 64)"
    )
    group.add_argument(
        "--kv-cache",
        choices=("float32", "int16", "mixed", "int8"),
        type=str.lower,
        help="mixed has int16 keys and int8 values (default: mixed with --quantize, else float32)",
    )


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("inputs and outputs")
    group.add_argument(
        "--shape",
        action=_AddShape,
        metavar="NAME=1,3,224,224",
        help="fix an input's shape; repeat it for each input",
    )
    group.add_argument(
        "--io-layout",
        choices=("nhwc",),
        type=str.lower,
        help="take and give images with channels last, whatever the source model does",
    )


class _AddShape(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        name, _, text = str(values).rpartition("=")
        lengths = re.split(r"\s*[,x]\s*|\s+", text.strip("[](), ")) if text.strip("[]() ") else []
        if not name or not all(length.isdecimal() and int(length) for length in lengths):
            raise argparse.ArgumentError(self, f"write {values!r} in the form {self.metavar}")
        shapes = getattr(namespace, self.dest) or {}
        if name in shapes:
            raise argparse.ArgumentError(self, f"{name!r} is given twice")
        setattr(namespace, self.dest, shapes | {name: tuple(map(int, lengths))})
