"""The Hexagon back end: its SoCs, its default costs and its tolerance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec

from ....graph import Array, Graph, Node
from ....platforms.targets import Target
from ....runtime import ConversionError
from ..backend import Backend, Compiled, Costs, Verdict
from . import blob
from .qdq import from_unsigned, port_shape, to_unsigned
from .survey import survey
from .toolchain import Toolchain
from .translation import translate
from .weights import with_symmetric_weights

SOCS = ("SM8550", "SM8650", "SM8750")


class Hexagon(Backend):
    name = "qnn"
    alignment = blob.ALIGNMENT
    tolerance = 3
    # Assumed, not measured: a call to the DSP is dear, and small layers use little of its peak.
    costs = Costs(
        launch_seconds=250e-6,
        transfer_bytes_per_second=4e9,
        macs_per_second=1e12,
        bytes_per_second=40e9,
    )

    def __init__(self, soc: str) -> None:
        self.device = soc
        self._toolchain = Toolchain(soc)

    def survey(self, graph: Graph) -> Mapping[Node, Verdict]:
        return survey(graph, self._toolchain.compile)

    def compile(self, partition: Graph, scratch_limit: int | None) -> Compiled:
        return blob.pack(partition, self._toolchain.compile(translate(partition)))

    def as_compiled(self, node: Node) -> Node:
        return with_symmetric_weights(node)

    def emulate(
        self, partition: Graph, compiled: Compiled, samples: Sequence[Sequence[Array]]
    ) -> list[list[Array]]:
        feeds = [
            {
                f"i{index}": to_unsigned(values.reshape(port_shape(tensor)))
                for index, (tensor, values) in enumerate(zip(partition.inputs, sample, strict=True))
            }
            for sample in samples
        ]
        names = [f"o{index}" for index in range(len(partition.outputs))]
        return [
            list(map(from_unsigned, outputs, partition.outputs))
            for outputs in self._toolchain.run(blob.context_of(partition, compiled), names, feeds)
        ]


def open_backend(npu: str, target: Target) -> Backend:
    family, _, soc = npu.upper().partition(":")
    if family != "QNN" or soc not in SOCS:
        choices = ", ".join(f"qnn:{name}" for name in SOCS)
        raise ConversionError(f"--npu {npu} names no known Hexagon. Choose from {choices}.")
    if target.name != "cpu":
        raise ConversionError(
            f"--npu {npu} sits beside an application processor, not a {target.name}. "
            "Use --target cpu."
        )
    if not (find_spec("onnxruntime") and find_spec("onnxruntime_qnn")):
        raise ConversionError(
            f"--npu {npu} needs Qualcomm's compiler and emulator, which run on x86-64 Linux. "
            "Install them with `pip install 'picoinfer[qnn]'`."
        )
    return Hexagon(soc)
