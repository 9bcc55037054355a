"""The Python half of an NPU back end: what it accepts, what that costs, and its compiler."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...graph import Array, Graph, Node, Tensor


@dataclass(frozen=True)
class Accepted:
    """The NPU runs a node. Without `seconds`, the back end's `Costs` give the estimate."""

    seconds: float | None = None


@dataclass(frozen=True)
class Refused:
    """`reason` completes the sentence "The NPU refuses it: ..."."""

    reason: str


Verdict = Accepted | Refused


@dataclass(frozen=True)
class Costs:
    """A back end's stated defaults. A profile from a device replaces them."""

    launch_seconds: float
    # Of a partition's inputs and outputs.
    transfer_bytes_per_second: float
    # A node with no estimate of its own takes the longer of its MACs and its bytes.
    macs_per_second: float
    bytes_per_second: float

    def transfer_seconds(self, tensor: Tensor) -> float:
        return tensor.nbytes / self.transfer_bytes_per_second

    def node_seconds(self, node: Node) -> float:
        touched = sum(tensor.nbytes for tensor in (*node.inputs, *node.outputs))
        return max(node.op.macs(node) / self.macs_per_second, touched / self.bytes_per_second)


@dataclass(frozen=True)
class Compiled:
    """A partition as the C half of the back end gets it."""

    blob: bytes = field(repr=False)
    # Of the blob's layout. The C half refuses a version that it does not know.
    version: int
    scratch_bytes: int = 0
    # The compiler's estimate for the whole partition, without launch and transfer.
    seconds: float | None = None


class RefusalError(Exception):
    """A partition cannot be compiled or emulated. Its `nodes` move to the CPU.

    Without `nodes`, the converter finds the one at fault by bisection. Raise `ConversionError`
    instead where the tool chain itself is missing or broken.
    """

    def __init__(self, reason: str, nodes: Sequence[Node] = ()) -> None:
        super().__init__(reason)
        self.nodes = tuple(nodes)


class Backend(ABC):
    """A partition is a `Graph` of accepted nodes with no state. It need not be connected."""

    # As `pinf_npu_backend.name`, and the chip that it compiles for. Each has at most 31 bytes.
    name: str
    device: str
    costs: Costs
    # Of the blob in the file, and of scratch and boundary tensors in the arena: a power of two.
    alignment: int = 16
    # For a back end with `emulate`: the steps by which one operator may differ from the reference.
    tolerance: int | None = None
    # With it, --quantize uses only the activations and output grids that a .tflite can hold.
    reads_tflite: bool = False

    @abstractmethod
    def survey(self, graph: Graph) -> Mapping[Node, Verdict]:
        """A verdict for each node of the whole model. A node that is left out is refused."""

    @abstractmethod
    def compile(self, partition: Graph, scratch_limit: int | None) -> Compiled:
        """`scratch_limit` is an aim in bytes: None for the fastest, and 0 for the smallest."""

    def as_compiled(self, node: Node) -> Node:
        """The node that the emulator is held to: this one, with any constant rounded as `compile`
        has to round it."""
        return node

    def emulate(
        self, partition: Graph, compiled: Compiled, samples: Sequence[Sequence[Array]]
    ) -> list[list[Array]]:
        """Each sample's outputs, as the NPU computes them. Called only with a `tolerance`.

        To check many operators at once, a partition here may have any number of inputs.
        """
        raise NotImplementedError
