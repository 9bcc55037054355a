"""The intermediate representation: static shapes, NHWC images and a NumPy reference."""

from .bundle import Bundle, Entry
from .graph import Builder, Graph, Node, Op, State
from .reference import Reference, evaluate_node
from .tensor import Array, DType, GraphError, Quantization, Shape, Tensor

__all__ = [
    "Array",
    "Builder",
    "Bundle",
    "DType",
    "Entry",
    "Graph",
    "GraphError",
    "Node",
    "Op",
    "Quantization",
    "Reference",
    "Shape",
    "State",
    "Tensor",
    "evaluate_node",
]
