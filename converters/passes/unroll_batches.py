"""Give every spatial operator one image, as the kernels expect."""

from __future__ import annotations

from ...graph import Graph, Node, Op, Tensor
from ...graph.ops.convolution import Filter
from ...graph.ops.movement import Concat, Slice
from ...graph.ops.pooling import GlobalMean, Pool
from ...graph.ops.resize import Resize
from .rewrite import Patch, sweep


def unroll_batches(graph: Graph) -> Graph:
    # The single images of each batch, so that a run of spatial operators is joined only once.
    images: dict[Tensor, list[Tensor]] = {}

    def unroll(node: Node, patch: Patch) -> None:
        if not isinstance(node.op, Filter | Pool | GlobalMean | Resize):
            return
        batch, *others = node.inputs
        count, height, width, channels = batch.shape
        if count <= 1:
            return
        if _stays_within_images(node.op, height) and batch not in images:
            stacked = patch.reshape(batch, (1, count * height, width, channels))
            patch.rewrite(node, node.op, stacked, *others)
            return
        if batch not in images:
            images[batch] = [_image(batch, index, patch) for index in range(count)]
        grid, dtype = node.output.quantization, node.output.dtype
        images[node.output] = [
            patch.add(
                node.op, image, *others, name=f"{node.name}/{index}", quantization=grid, dtype=dtype
            )
            for index, image in enumerate(images[batch])
        ]
        patch.rewrite(node, Concat(0), *images[node.output])

    return sweep(graph, unroll)


def _stays_within_images(op: Op, height: int) -> bool:
    """Whether no window would span two images if they were stacked into one."""
    if not isinstance(op, Filter | Pool):
        return False
    rows = op.window.rows
    is_padded = rows.before or rows.after
    return not is_padded and rows.reach <= rows.stride and height % rows.stride == 0


def _image(batch: Tensor, index: int, patch: Patch) -> Tensor:
    op = Slice.along(batch.shape, 0, range(index, index + 1))
    return patch.add(op, batch, name=f"{batch.name}/{index}")
