"""Passes from graph to graph, which turn what an importer gives into what the kernels run best.

After `optimize`, quantized activations are signed, spatial operators see one image, convolutions
have no groups, and every quantized node has an integer kernel. Each pass takes linear time.
"""

from __future__ import annotations

from ...graph import Graph
from .convolve_affine import convolve_affine
from .drop_no_ops import drop_no_ops
from .float_fallback import add_float_fallbacks
from .fold_affine import fold_affine
from .fold_clamps import fold_clamps
from .fold_constants import fold_constants
from .fold_padding import fold_padding
from .fold_transposes import fold_transposes
from .lower_qdq import lower_qdq
from .make_signed import make_signed
from .merge_duplicates import merge_duplicates
from .merge_reshapes import merge_reshapes
from .move_conversions import delay_dequantize, hasten_quantize
from .place_transposes import place_transposes
from .recognize_activations import recognize_activations
from .recognize_attention import recognize_attention
from .recognize_global_means import recognize_global_means
from .recognize_norms import recognize_norms
from .simplify import simplify
from .slice_channels import slice_channels
from .split_groups import split_groups
from .split_projections import split_projections
from .unroll_batches import unroll_batches


def optimize(graph: Graph, *, io_layout: str | None = None) -> Graph:
    """With `io_layout="nhwc"`, NCHW images at the graph's edges become NHWC."""
    graph = fold_constants(graph.pruned(), keep_quantized=True)
    graph = merge_reshapes(simplify(graph))
    graph = make_signed(graph)
    graph = recognize_attention(graph)
    graph = place_transposes(graph, io_layout)
    graph = _tidy(fold_constants(graph, keep_quantized=True))

    graph = recognize_activations(graph)
    graph = recognize_norms(graph)
    graph = convolve_affine(graph)
    graph = _tidy(fold_affine(graph))
    graph = split_projections(graph)

    graph = _tidy(delay_dequantize(graph))
    graph = hasten_quantize(graph)
    graph = lower_qdq(graph)
    graph = add_float_fallbacks(graph)
    graph = _tidy(fold_constants(graph))

    graph = fold_clamps(graph)
    graph = fold_padding(graph)
    graph = recognize_global_means(graph)
    graph = slice_channels(graph)
    graph = split_groups(graph)
    graph = fold_transposes(graph)
    graph = unroll_batches(graph)
    return _tidy(graph)


def _tidy(graph: Graph) -> Graph:
    return merge_duplicates(merge_reshapes(drop_no_ops(graph)))
