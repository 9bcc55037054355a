"""Two passes over the samples: the first equalizes the float graph, the second finds its ranges."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..graph import Array, Graph, GraphError, Node, Tensor
from ..graph.ops.clamp import NO_CLAMP
from ..graph.ops.pooling import AveragePool, GlobalMean
from .equalization import DENSE_SHARE, NARROW_DENSE_SHARE, choose_levels, equalize, gains_of
from .groups import Groups
from .layers import find_trained_grid, is_layer
from .ranges import Range, Ranges
from .samples import Progress, Samples, tracked
from .statistics import is_real, measure_extents, measure_histograms
from .transformers import respell_transformer


@dataclass(frozen=True, eq=False)
class Calibration:
    """An equalized float graph, and the grids that its activations can have."""

    graph: Graph
    levels: Mapping[Tensor, Array]
    groups: Groups
    ranges: Ranges
    # Whether inputs and outputs have 8 bits, whatever is inside.
    narrow_edges: bool
    # Whether operators keep to the output grids that TFLite fixes.
    tflite_grids: bool = False

    @property
    def layers(self) -> list[Node]:
        return [node for node in self.graph.nodes if is_layer(node)]


def calibrate(
    graph: Graph,
    samples: Samples,
    narrow_edges: bool,
    progress: Progress,
    narrow_weights: bool = False,
) -> Calibration:
    graph = respell_transformer(graph.pruned().rewritten(_pool_as_mean))
    layers = list(filter(is_layer, graph.nodes))
    for node in layers:
        if not all(Range.of(tensor.value).is_finite for tensor in node.inputs[1:]):
            raise GraphError(f"{node.label} has weights that are NaN or infinite")
    extents = measure_extents(graph, tracked(samples, len(samples), "Measuring channels", progress))
    trained = set(filter(find_trained_grid, layers))
    share = NARROW_DENSE_SHARE if narrow_weights else DENSE_SHARE
    levels = choose_levels(graph, extents, Groups(graph, extents, not narrow_edges), trained, share)
    graph = equalize(graph, levels)
    extents |= {tensor: extents[tensor].scaled(gains_of(each)) for tensor, each in levels.items()}
    counted = tracked(samples, len(samples), "Choosing ranges", progress)
    histograms = measure_histograms(graph, counted, extents)
    groups = Groups(graph, extents, not narrow_edges)
    return Calibration(
        graph, levels, groups, Ranges(graph, groups, extents, histograms), narrow_edges
    )


def _pool_as_mean(node: Node) -> list[Node] | None:
    """A pool stays on its input's grid. A mean gets a finer one, which its small values need."""
    if (
        not isinstance(node.op, AveragePool)
        or node.op.clamp != NO_CLAMP
        or not is_real(node.output)
    ):
        return None
    slides = (node.op.window.rows, node.op.window.columns)
    covers = all(
        slide.size == length and slide.before == slide.after == 0
        for slide, length in zip(slides, node.inputs[0].shape[1:3], strict=True)
    )
    return [Node(GlobalMean(), node.inputs, node.outputs, node.name)] if covers else None
