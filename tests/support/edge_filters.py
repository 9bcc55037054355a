"""Small filters with any padding, on rows from one pixel long to long enough to be cut."""

import numpy as np
from graphs import add_filter, image

from picoinfer.graph import Builder
from picoinfer.graph.ops.window import Slide, Window


def padded_slide(rng, length, size, stride, most):
    before, after = map(int, rng.integers(0, most + 1, 2))
    return Slide(size, stride, 1, before, max(after, size - length - before))


def edge_filter_graph(seed):
    """In turn: a first convolution and a 3x3 depthwise one, in int8 and then in float."""
    rng = np.random.default_rng(seed)
    depthwise, dtype = seed % 2, [np.int8, np.float32][seed // 2 % 2]
    height, width = map(int, (rng.integers(1, 8), rng.choice([*range(1, 8), 13, 20, 47, 110])))
    stride = int(rng.choice([1, 1, 2]))
    if depthwise:
        depth = channels = int(rng.choice([8, 8, 8, 5, 24, 203]))
        sizes, most = (3, 3), rng.choice([1, 1, 1, 4])
    else:
        depth, channels = int(rng.integers(1, 5)), int(rng.choice([8, 16, 37]))
        sizes, most = map(int, (rng.choice([1, 2, 3, 3, 8, 10]), rng.choice([1, 3, 3, 4, 5]))), 4
    slides = zip((height, width), sizes, strict=True)
    window = Window(*(padded_slide(rng, length, size, stride, most) for length, size in slides))
    options = {"weight_zero": int(rng.choice([0, 0, 9])), "gain": float(rng.choice([1, 1, 128]))}
    builder, source = Builder(), image(rng, (1, height, width, depth), dtype)
    output = add_filter(builder, rng, source, channels, window, depthwise=depthwise, **options)
    return builder.graph([source], [output])
