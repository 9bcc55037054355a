"""What a .tflite holds, in TFLite's own terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...graph import Shape, Tensor


@dataclass(frozen=True, eq=False)
class FileTensor(Tensor):
    """A tensor with what only TFLite says of it. The writer also takes a plain `Tensor`."""

    is_variable: bool = False
    # The shape with -1 for each symbolic axis, where the file gives one.
    signature: Shape | None = None
    # The schema's name for a type that NumPy lacks, such as "INT4" (held as int8) or "RESOURCE".
    special_type: str = ""


@dataclass(frozen=True, eq=False)
class Operator:
    """`kind` is a builtin's name, such as "CONV_2D", or else a custom operator's.

    `options` has the fields of the builtin's options table, spelled as in the schema, with enums
    by name: {"padding": "SAME", "stride_h": 2}. An input that is left out is `None`.
    """

    kind: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Mapping[str, Any] = field(default_factory=dict)
    custom_options: bytes = b""
    intermediates: Sequence[Tensor] = ()
    version: int = 1


@dataclass(frozen=True, eq=False)
class Subgraph:
    """`tensors` fixes their order in the file; those that it leaves out come after them."""

    operators: Sequence[Operator]
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    tensors: Sequence[Tensor] = ()


@dataclass(frozen=True, eq=False)
class Signature:
    """A subgraph's inputs and outputs under the names that they had in training."""

    key: str
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    subgraph: int = 0


@dataclass(frozen=True, eq=False)
class TFLiteFile:
    subgraphs: Sequence[Subgraph]
    signatures: Sequence[Signature] = ()
    # In bytes.
    size: int = 0
