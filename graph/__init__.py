"""The intermediate representation: static shapes, NHWC images and a NumPy reference."""

from .bundle import Bundle as Bundle, Entry as Entry
from .graph import Builder as Builder, Graph as Graph, Node as Node, Op as Op, State as State
from .reference import Reference as Reference, evaluate_node as evaluate_node
from .tensor import (
    Array as Array,
    DType as DType,
    GraphError as GraphError,
    Quantization as Quantization,
    Shape as Shape,
    Tensor as Tensor,
)
