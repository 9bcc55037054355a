"""The back end for Arm's Ethos-U55, U65 and U85. Arm's Vela compiler does the compiling."""

from __future__ import annotations

from importlib.metadata import PackageNotFoundError, version

from ....graph import Graph, Node
from ....platforms.targets import Target
from ....runtime import ConversionError
from ..backend import Accepted, Backend, Compiled, Costs, RefusalError, Refused, Verdict
from . import blob
from .assessment import survey
from .configuration import CONFIGURATIONS, Configuration
from .translation import NoEquivalentError, translate
from .vela import RawOutput, VelaError, compile_raw

_VELA_RELEASE = "5.2."
_HOSTS = ("cortex-m55", "cortex-m4")
# Assumed, not measured: the driver resets and programs the NPU, and takes an interrupt.
_LAUNCH_CYCLES = 5000


class EthosU(Backend):
    """The NPU is taken to share the CPU's clock."""

    name = "ethos_u"
    alignment = blob.ALIGNMENT
    reads_tflite = True

    def __init__(self, configuration: Configuration, target: Target) -> None:
        self.device = configuration.name
        self._configuration = configuration
        self._hertz = target.megahertz * 1e6
        copying = self._hertz / target.byte_cycles
        self.costs = Costs(
            launch_seconds=_LAUNCH_CYCLES / self._hertz,
            transfer_bytes_per_second=copying,
            macs_per_second=configuration.macs * self._hertz,
            bytes_per_second=copying,
        )

    def survey(self, graph: Graph) -> dict[Node, Verdict]:
        return {
            node: Refused(answer.refusal)
            if answer.refusal
            else Accepted(answer.cycles / self._hertz)
            for node, answer in survey(graph, self._configuration).items()
        }

    def compile(self, partition: Graph, scratch_limit: int | None) -> Compiled:
        try:
            model = translate(partition.nodes, partition.inputs, partition.outputs).content
            raw = self._compile_within(model, scratch_limit)
        except (NoEquivalentError, VelaError) as error:
            raise RefusalError(str(error)) from None
        sizes = [tensor.nbytes for tensor in (*partition.inputs, *partition.outputs)]
        if sizes != [place.size for place in (*raw.inputs, *raw.outputs)]:
            raise RefusalError("Vela changes its inputs or outputs")
        seconds = raw.cycles / self._hertz
        return Compiled(blob.pack_blob(raw), blob.VERSION, blob.scratch_bytes(raw), seconds)

    def _compile_within(self, model: bytes, limit: int | None) -> RawOutput:
        aim = None if limit is None else blob.scratch_for_vela(limit)
        raw = compile_raw(model, self._configuration, aim)
        if not aim or raw.scratch_bytes <= aim:
            return raw
        # Where Vela misses its aim, asking for its smallest gives a smaller or faster schedule.
        smallest = compile_raw(model, self._configuration, 0)
        return min(raw, smallest, key=lambda each: (each.scratch_bytes, each.cycles))


def open_backend(npu: str, target: Target) -> Backend:
    configuration = CONFIGURATIONS.get(npu.lower())
    if configuration is None:
        raise ConversionError(f"--npu {npu} is unknown. Choose from {', '.join(CONFIGURATIONS)}.")
    if target.name not in _HOSTS:
        raise ConversionError(
            f"A Cortex-M drives an Ethos-U, but --target is {target.name}. "
            "Give --target cortex-m55, or cortex-m4 for an M4, M7 or M33."
        )
    _require_vela(npu)
    return EthosU(configuration, target)


def _require_vela(npu: str) -> None:
    """Its reports and raw output change between releases."""
    try:
        installed = version("ethos-u-vela")
    except PackageNotFoundError:
        installed = ""
    if not installed.startswith(_VELA_RELEASE):
        found = f"{installed} is installed" if installed else "it is not installed"
        raise ConversionError(
            f"--npu {npu} needs Arm's Vela compiler {_VELA_RELEASE}x, but {found}. "
            "Run: pip install 'picoinfer[ethos-u]'"
        )
