"""Refuse sizes that no device could run, before the passes and the planner spend time on them."""

from __future__ import annotations

from ...graph import Graph, GraphError
from ...graph.ops.convolution import Filter
from ...graph.ops.pooling import GlobalMean, Pool
from ...graph.ops.resize import Resize

_MOST_BYTES = 2**31
# A spatial operator is repeated for each image of its batch.
_MOST_REPEATS = 20_000
_MEND = "The file may be damaged; if not, give smaller inputs with --shape"


def require_sane_sizes(graph: Graph) -> None:
    for tensor in (*graph.inputs, *(each for node in graph.nodes for each in node.outputs)):
        if tensor.nbytes >= _MOST_BYTES:
            raise GraphError(
                f"{tensor.name!r} has the shape {tensor.shape}, which takes 2 GiB or more. {_MEND}"
            )
    spatial = [
        node for node in graph.nodes if isinstance(node.op, Filter | Pool | GlobalMean | Resize)
    ]
    if sum(node.inputs[0].shape[0] - 1 for node in spatial) > _MOST_REPEATS:
        largest = max(spatial, key=lambda node: node.inputs[0].shape[0])
        raise GraphError(
            f"{largest.name!r} works on a batch of {largest.inputs[0].shape[0]:,} images, "
            f"which is too many to plan. {_MEND}"
        )
