"""A compiled NPU partition as two nodes of a graph, and their calls.

Both calls name the partition's inputs, outputs and scratch, so all of them are live and whole for
as long as the NPU runs. The fallback's calls follow the wait, and write the same outputs.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...graph import Array, DType, Graph, Node, Op, Reference, Shape, Tensor
from ...platforms.targets import Target
from ...runtime.schema.operations.npu import NpuStart, NpuWait
from .call import Call, Operand, Weights, lowers


@dataclass(frozen=True, eq=False)
class Offloaded:
    """`graph` shares its input and output tensors with the graph around it."""

    graph: Graph
    record: NpuStart
    blob: bytes = field(repr=False)
    scratch: Tensor
    seconds: float
    fallback: tuple[Call, ...]

    def nodes(self) -> tuple[Node, Node]:
        name, inputs = f"partition {self.record.partition}", self.graph.inputs
        return (
            Node(StartPartition(self), inputs, (self.scratch,), f"start {name}"),
            Node(AwaitPartition(self), (*inputs, self.scratch), self.graph.outputs, name),
        )


@dataclass(frozen=True)
class StartPartition(Op):
    """Its output is the scratch."""

    partition: Offloaded

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [self.partition.scratch.shape]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [self.partition.scratch.dtype]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        return [np.zeros(node.output.shape, node.output.dtype)]


@dataclass(frozen=True)
class AwaitPartition(Op):
    """Its inputs are the partition's, then the scratch."""

    partition: Offloaded

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [tensor.shape for tensor in self.partition.graph.outputs]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [tensor.dtype for tensor in self.partition.graph.outputs]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        return Reference(self.partition.graph).run(*inputs[:-1])

    def macs(self, node: Node) -> int:
        return self.partition.graph.macs


def count_partitions(calls: Iterable[Call]) -> int:
    return sum(isinstance(call.operation, NpuStart) for call in calls)


@lowers(StartPartition)
def lower_start(op: StartPartition, node: Node, target: Target) -> list[Call]:
    partition = op.partition
    inputs = tuple(map(Operand, node.inputs))
    outputs = tuple(map(Operand, (*partition.graph.outputs, node.output)))
    blob = Weights(partition.blob) if partition.blob else None
    return [Call(node.name, partition.record, inputs, outputs, weights=blob, cycles=0)]


@lowers(AwaitPartition)
def lower_wait(op: AwaitPartition, node: Node, target: Target) -> list[Call]:
    inputs, outputs = tuple(map(Operand, node.inputs)), tuple(map(Operand, node.outputs))
    cycles = op.partition.seconds * target.megahertz * 1e6
    return [Call(node.name, NpuWait(), inputs, outputs, cycles=cycles), *op.partition.fallback]
