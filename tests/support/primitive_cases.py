"""Seeded random graphs of one general primitive each. Every maker gives a graph and its inputs."""

import numpy as np
from graphs import random_array, random_grid

from picoinfer.graph import Builder, Quantization, Tensor
from picoinfer.graph.ops.attention import Attention, CausalAttention, Heads, Rope
from picoinfer.graph.ops.binary import BITWISE, COMPARISONS, Binary, BinaryFunction, Select
from picoinfer.graph.ops.byte_attention import MASK_GRID, ByteAttention
from picoinfer.graph.ops.channelwise import ChannelNorm, ChannelSum, ChannelUnary
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU, RELU6, Clamp
from picoinfer.graph.ops.conversion import Cast, Convert, Rounding
from picoinfer.graph.ops.convolution import Conv
from picoinfer.graph.ops.dense import WIDTHS, Grouping, Matrix
from picoinfer.graph.ops.gate import GATE_FUNCTIONS, Gate
from picoinfer.graph.ops.indexing import (
    Gather,
    GatherElements,
    GatherND,
    ScatterElements,
    ScatterND,
)
from picoinfer.graph.ops.key_value_cache import CacheType
from picoinfer.graph.ops.matmul import MatMul
from picoinfer.graph.ops.movement import Broadcast, Concat, Pad, PadMode, Slice, Transpose
from picoinfer.graph.ops.normalization import Norm, NormKind, Softmax
from picoinfer.graph.ops.reduction import ArgReduce, CumSum, Reduce, ReduceFunction, TopK
from picoinfer.graph.ops.resize import Coordinates, Interpolation, Nearest, Resize
from picoinfer.graph.ops.unary import INTEGER_FUNCTIONS, Clip, Unary, UnaryFunction

# "q8" and "q16" are quantized int8 and int16.
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
NUMBERS = ["float32", *INTEGERS]
SIZES = ["float32", "q8", "q16", "int64", "bool"]
MAKERS = {}


def maker(function):
    MAKERS[function.__name__] = function
    return function


def pick(rng, options):
    options = list(options)
    return options[rng.integers(len(options))]


def flag(rng):
    return bool(rng.integers(2))


def random_shape(rng, least_rank=0):
    shape = [pick(rng, [1, 1, 2, 3, 4, 5]) for _ in range(rng.integers(least_rank, 6))]
    if shape:
        shape[rng.integers(len(shape))] = pick(rng, [1, 7, 17, 40])
    return tuple(shape)


def narrowed(rng, shape):
    """A shape that broadcasts to `shape`."""
    kept = shape[rng.integers(len(shape) + 1) :] if flag(rng) else shape
    return tuple(length if rng.random() < 0.7 else 1 for length in kept)


def variable(rng, shape, kind, grid=None):
    dtype = np.dtype({"q8": "int8", "q16": "int16"}.get(kind, kind))
    grid = grid or (random_grid(rng, dtype) if kind in ("q8", "q16") else None)
    return Tensor(f"x{rng.integers(1 << 30)}", tuple(shape), dtype, grid)


def like(rng, tensor, shape):
    return variable(rng, shape, tensor.dtype, tensor.quantization)


def with_axis(rng, kind):
    x = variable(rng, random_shape(rng, 1), kind)
    return x, int(rng.integers(len(x.shape)))


def other_grid(rng, tensor):
    return tensor.quantization and random_grid(rng, tensor.dtype)


def single(rng, op, *inputs, data=None, **output):
    """`data` has the arrays of some inputs. Inputs after the first are constants at times."""
    arrays = {x: random_array(x, rng) for x in inputs} | (data or {})
    constants = {
        x: Tensor.constant(x.name, np.asarray(arrays[x]), x.quantization)
        for x in inputs[1:]
        if rng.random() < 0.3
    }
    builder = Builder()
    outputs = builder.add_all(op, *(constants.get(x, x) for x in inputs), **output)
    variables = [x for x in inputs if x not in constants]
    return builder.graph(variables, outputs), [np.asarray(arrays[x]) for x in variables]


def indices_within(rng, shape, lengths):
    x = variable(rng, shape, pick(rng, ["int32", "int64"]))
    return x, {x: rng.integers(-np.array(lengths), lengths, shape).astype(x.dtype)}


@maker
def unary(rng):
    function = pick(rng, set_in_order(set(UnaryFunction) - {UnaryFunction.NOT}))
    kind = "float32" if function.name.startswith("IS_") else pick(rng, ["float32", "q8"])
    x = variable(rng, random_shape(rng), kind)
    return single(rng, Unary(function, 0.3, 0.4), x, quantization=other_grid(rng, x))


@maker
def unary_int16(rng):
    function = UnaryFunction[pick(rng, ["SIGMOID", "TANH", "ABS", "NEG", "LEAKY_RELU"])]
    x = variable(rng, random_shape(rng), "q16", Quantization.of(rng.uniform(1, 20) / 32768))
    return single(rng, Unary(function, 0.3), x, quantization=Quantization.of(2**-15))


@maker
def unary_integer(rng):
    function = pick(rng, set_in_order(INTEGER_FUNCTIONS))
    kinds = [*INTEGERS, "bool"] if function is UnaryFunction.NOT else INTEGERS
    return single(rng, Unary(function), variable(rng, random_shape(rng), pick(rng, kinds)))


@maker
def clip(rng):
    x = variable(rng, random_shape(rng), pick(rng, [*NUMBERS, "q8", "q16"]))
    clamp = pick(rng, [RELU, RELU6, Clamp(-1, 1), Clamp(high=2)])
    return single(rng, Clip(clamp), x, quantization=other_grid(rng, x))


@maker
def cast(rng):
    source, target = (pick(rng, [*NUMBERS, "float32", "bool"]) for _ in range(2))
    x = variable(rng, random_shape(rng), source)
    data = {x: random_array(x, rng) * np.float32(300)} if source == "float32" else None
    return single(rng, Cast(np.dtype(target)), x, data=data)


@maker
def convert(rng):
    shape = random_shape(rng, 1)
    kinds = rng.choice(["float32", "float32", "int8", "uint8", "int16"], 2).tolist()
    kinds[0] = "int32" if kinds == ["float32", "float32"] else kinds[0]
    axis = int(rng.integers(len(shape)))
    count = shape[axis] if "float32" in kinds and flag(rng) else 1
    source, target = (
        None
        if kind == "float32"
        else Quantization.of(rng.uniform(0.005, 0.05, count), rng.integers(0, 99, count), axis)
        for kind in kinds
    )
    # Inputs and outputs have at most one scale, so casts put the grids on and take them off.
    x, y = (variable(rng, shape, kind) for kind in kinds)
    builder = Builder()
    result = builder.add(Cast(x.dtype), x, quantization=source)
    result = builder.add(Convert(pick(rng, Rounding)), result, dtype=y.dtype, quantization=target)
    builder.write(Cast(y.dtype), result, output=y)
    data = random_array(x, rng)
    return builder.graph([x], [y]), [data // 2 if kinds[0] == "int32" else data]


@maker
def change_sign(rng):
    x = variable(rng, random_shape(rng), "uint8", Quantization.of(0.1, 130))
    return single(rng, Convert(), x, dtype=np.dtype("int8"), quantization=Quantization.of(0.1, 2))


def set_in_order(functions):
    return sorted(functions, key=lambda function: function.value)


def _binary(rng, kind, functions, small=False):
    shape, function = random_shape(rng), pick(rng, set_in_order(functions))
    left, right = (variable(rng, narrowed(rng, shape), kind) for _ in range(2))
    data = {x: rng.integers(-3, 70, x.shape).astype(x.dtype) for x in (left, right) if small}
    if function in COMPARISONS:
        return single(rng, Binary(function), left, right, data=data)
    op = Binary(function, pick(rng, [NO_CLAMP, NO_CLAMP, RELU6]))
    return single(rng, op, left, right, data=data, quantization=other_grid(rng, left))


@maker
def binary_float(rng):
    return _binary(rng, "float32", set(BinaryFunction) - BITWISE)


@maker
def binary_integer(rng):
    return _binary(
        rng, pick(rng, INTEGERS), set(BinaryFunction) - {BinaryFunction.ATAN2}, flag(rng)
    )


@maker
def binary_bool(rng):
    return _binary(rng, "bool", {BinaryFunction[name] for name in ("AND", "OR", "XOR", "EQUAL")})


@maker
def binary_quantized(rng):
    kind = pick(rng, ["q8", "q8", "q16"])
    names = ["ADD", "SUB", "MUL", "MIN", "MAX", "SQUARED_DIFFERENCE", "PRELU", "LESS", "NOT_EQUAL"]
    return _binary(rng, kind, {BinaryFunction[name] for name in names + ["DIV"] * (kind == "q8")})


@maker
def select(rng):
    shape = random_shape(rng)
    chosen = variable(rng, narrowed(rng, shape), pick(rng, SIZES))
    inputs = (variable(rng, narrowed(rng, shape), "bool"), chosen, like(rng, chosen, shape))
    return single(rng, Select(), *inputs, quantization=chosen.quantization)


@maker
def transpose(rng):
    x = variable(rng, random_shape(rng), pick(rng, SIZES))
    return single(rng, Transpose(tuple(rng.permutation(len(x.shape)).tolist())), x)


def random_range(rng, length):
    start, stop = sorted(rng.choice(length + 1, 2, replace=False).tolist())
    return range(length) if flag(rng) else range(start, stop)[:: pick(rng, [1, 1, 2, 3, -1, -2])]


@maker
def slice_(rng):
    x = variable(rng, random_shape(rng), pick(rng, SIZES))
    return single(rng, Slice(tuple(random_range(rng, length) for length in x.shape)), x)


@maker
def broadcast(rng):
    shape = random_shape(rng)
    return single(rng, Broadcast(shape), variable(rng, narrowed(rng, shape), pick(rng, SIZES)))


@maker
def concat(rng):
    x, axis = with_axis(rng, pick(rng, SIZES))
    lengths = rng.integers(0, 4, pick(rng, [0, 1, 1, 2, 8, 30])).tolist()
    others = [like(rng, x, (*x.shape[:axis], length, *x.shape[axis + 1 :])) for length in lengths]
    return single(rng, Concat(axis), x, *others)


@maker
def pad(rng):
    x = variable(rng, random_shape(rng), pick(rng, SIZES))
    margins = tuple(tuple((rng.integers(0, 4, 2) * flag(rng)).tolist()) for _ in x.shape)
    return single(rng, Pad(margins, pick(rng, [*PadMode, *[PadMode.CONSTANT] * 3]), 1), x)


@maker
def gather(rng):
    x, axis = with_axis(rng, pick(rng, SIZES))
    batch_dims = int(rng.integers(axis + 1))
    shape = x.shape[:batch_dims] + pick(rng, [(), (3,), (2, 3)])
    indices, data = indices_within(rng, shape, x.shape[axis])
    return single(rng, Gather(axis, batch_dims), x, indices, data=data)


@maker
def gather_nd(rng):
    x, axis = with_axis(rng, pick(rng, SIZES))
    batch_dims = int(rng.integers(axis + 1))
    lengths = x.shape[batch_dims : axis + 1]
    shape = (*x.shape[:batch_dims], *pick(rng, [(), (3,), (2, 3)]), len(lengths))
    indices, data = indices_within(rng, shape, lengths)
    return single(rng, GatherND(batch_dims), x, indices, data=data)


def _element_indices(rng, x, axis):
    return indices_within(rng, [int(rng.integers(size)) + 1 for size in x.shape], x.shape[axis])


@maker
def gather_elements(rng):
    x, axis = with_axis(rng, pick(rng, SIZES))
    indices, data = _element_indices(rng, x, axis)
    return single(rng, GatherElements(axis), x, indices, data=data)


@maker
def scatter(rng):
    x, axis = with_axis(rng, pick(rng, ["float32", "int16", "int64"]))
    reduction = pick(rng, [None, *(BinaryFunction[name] for name in ("ADD", "MUL", "MIN", "MAX"))])
    if flag(rng):
        op = ScatterElements(axis, reduction=reduction)
        indices, data = _element_indices(rng, x, axis)
        shape = indices.shape
    else:
        op = ScatterND(reduction=reduction)
        indices, data = indices_within(rng, (4, axis + 1), x.shape[: axis + 1])
        shape = (4, *x.shape[axis + 1 :])
    return single(rng, op, x, indices, like(rng, x, shape), data=data)


@maker
def reduce(rng):
    x = variable(rng, random_shape(rng), pick(rng, [*SIZES, "float32", "int32", "uint8"]))
    functions = list(ReduceFunction)
    functions = functions[2:4] + functions[5:] if x.dtype == bool else functions[:5]
    function = pick(rng, functions[:4] if x.quantization else functions)
    axes = tuple(axis for axis in range(len(x.shape)) if flag(rng))
    # A float product of many terms leaves the range of float32 on the way.
    data = {x: 1 + random_array(x, rng) / np.float32(50)} if x.dtype.kind == "f" else None
    op = Reduce(function, axes, flag(rng))
    return single(rng, op, x, data=data, quantization=other_grid(rng, x))


@maker
def rank(rng):
    x, axis = with_axis(rng, pick(rng, [*NUMBERS, "float32", "float32", "q8"]))
    data = {x: rng.integers(-3, 4, x.shape).astype(x.dtype)} if flag(rng) else None
    dtype = np.dtype(pick(rng, ["int32", "int64"]))
    if flag(rng):
        return single(rng, ArgReduce(axis, flag(rng), flag(rng), flag(rng), dtype), x, data=data)
    count = int(rng.integers(x.shape[axis])) + 1
    return single(rng, TopK(count, axis, flag(rng), dtype), x, data=data)


@maker
def running_sum(rng):
    x, axis = with_axis(rng, pick(rng, ["float32", "int32", "int64"]))
    return single(rng, CumSum(axis, flag(rng), flag(rng)), x)


@maker
def softmax(rng):
    x, axis = with_axis(rng, pick(rng, ["float32", "q8", "q8", "q16"]))
    beta = pick(rng, [1.0, 0.3, 8.0])
    if x.dtype != np.int8:
        op = Softmax(axis, beta, x.dtype.kind == "f" and flag(rng))
        return single(rng, op, x, quantization=x.quantization and Quantization.of(2**-15))
    log, dtype, scale, zero_point = pick(
        rng,
        [
            (False, "int8", 1 / 256, -128),
            (False, "uint8", 1 / 255, 0),
            (False, "int16", 2**-16, -32768),
            (True, "int8", 1 / 16, 127),
            (True, "int8", 0.03, 120),
        ],
    )
    grid = Quantization.of(scale, zero_point)
    return single(rng, Softmax(axis, beta, log), x, dtype=np.dtype(dtype), quantization=grid)


@maker
def norm(rng):
    x, axis = with_axis(rng, pick(rng, ["float32", "float32", "q8"]))
    if x.quantization:
        return single(rng, Norm(NormKind.L2, axis), x, quantization=Quantization.of(1 / 128))
    others = [like(rng, x, x.shape[axis:]) for _ in range(rng.integers(3))]
    return single(rng, Norm(pick(rng, NormKind), axis, 1e-3), x, *others)


def random_heads(rng):
    keys = pick(rng, [1, 2, 3])
    return Heads(keys * pick(rng, [1, 1, 2, 3, 7]), keys, pick(rng, [2, 7, 16, 24, 40]))


def projections(rng, heads, query_axes, key_axes):
    if query_axes == key_axes and flag(rng):
        return [variable(rng, (*query_axes, sum(heads.widths)), "float32")]
    axes = (query_axes, key_axes, key_axes)
    pairs = zip(axes, heads.widths, strict=True)
    return [variable(rng, (*leading, width), "float32") for leading, width in pairs]


@maker
def attention(rng):
    heads, batch = random_heads(rng), pick(rng, [1, 1, 2])
    keys = pick(rng, [1, 5, 16, 19, 150])
    queries = pick(rng, [1, 4, 9, min(keys, 19)])
    inputs, data = projections(rng, heads, (batch, queries), (batch, keys)), {}
    if rng.random() < 0.7:
        mask = variable(rng, narrowed(rng, (batch, heads.queries, queries, keys)), "float32")
        hidden = rng.random(mask.shape) < 0.3
        data[mask] = np.where(hidden, -np.inf, random_array(mask, rng)).astype(np.float32)
    return single(rng, Attention(heads, heads.size**-0.5), *inputs, *data, data=data)


@maker
def causal_attention(rng):
    """A first chunk, whose cache is not kept."""
    heads, tokens = random_heads(rng), pick(rng, [1, 3, 16, 21, 21, 135])
    if tokens > 100:
        heads = Heads(heads.queries // heads.keys, 1, min(heads.size, 16))
    cache = pick(rng, CacheType)
    # A turned key may round to the other side of a step, and 8-bit steps exceed the tolerance.
    pairs = 0 if cache is CacheType.INT8 else pick(rng, [0, heads.size // 4, heads.size // 2])
    rope = Rope(tuple(rng.uniform(0, 2, pairs).tolist()), 1.1)
    op = CausalAttention(heads, heads.size**-0.5, tokens + pick(rng, [0, 20]), cache, rope)
    inputs, span = projections(rng, heads, (tokens,), (tokens,)), variable(rng, (2,), "int32")
    empty, builder = Tensor.constant("cache", np.zeros(op.layout.shape, np.uint8)), Builder()
    result = builder.add(op, *inputs, empty, span)
    graph = builder.graph([*inputs, span], [result])
    return graph, [*(random_array(x, rng) for x in inputs), np.array([0, tokens], np.int32)]


@maker
def gate(rng):
    *leading, width = random_shape(rng, 1)
    widths = pick(rng, [[width, width], [2 * width]])
    inputs = [variable(rng, (*leading, each), "float32") for each in widths]
    return single(rng, Gate(pick(rng, GATE_FUNCTIONS)), *inputs)


@maker
def matmul(rng):
    kind, batch = pick(rng, ["float32", "q8", "int32"]), pick(rng, [(), (3,), (2, 3)])
    rows, depth, columns = rng.integers(1, 22, 3).tolist()
    if kind == "q8" and flag(rng):
        depth, columns = 7 * depth + 110, 2 * columns
    op = MatMul(flag(rng), flag(rng))
    left = (*narrowed(rng, batch), *(rows, depth)[:: -1 if op.transpose_left else 1])
    right = (*narrowed(rng, batch), *(depth, columns)[:: -1 if op.transpose_right else 1])
    grid = Quantization.of(0.4, 3) if kind == "q8" else None
    return single(rng, op, variable(rng, left, kind), variable(rng, right, kind), quantization=grid)


@maker
def dense_with_byte_weights(rng):
    height, width, depth, units = rng.integers([1, 1, 64, 64], [5, 4, 90, 90]).tolist()
    steps = rng.integers(-100, 156, (units, 1, 1, depth))
    weights = Tensor.constant("w", (steps / 128).astype(np.float32))
    bias = Tensor.constant("b", rng.standard_normal(units, np.float32))
    x, builder = variable(rng, (1, height, width, depth), "float32"), Builder()
    result = builder.add(Conv(clamp=pick(rng, [NO_CLAMP, RELU])), x, weights, bias)
    return builder.graph([x], [result]), [random_array(x, rng)]


@maker
def resize(rng):
    height, width, *size = rng.integers(1, 14, 4).tolist()
    shape = (pick(rng, [1, 1, 2]), height, width, pick(rng, [1, 3, 21]))
    x = variable(rng, shape, pick(rng, ["float32", "q8", "q8", "q16", "uint8"]))
    size = (2 * height, 2 * width) if flag(rng) else tuple(size)
    if flag(rng):
        coordinates = Coordinates[pick(rng, ["ASYMMETRIC", "ALIGN_CORNERS", "HALF_PIXEL"])]
        op = Resize(size, pick(rng, list(Interpolation)[:2]), coordinates, tflite=True)
    else:
        modes = (pick(rng, choices) for choices in (Interpolation, Coordinates, Nearest))
        op = Resize(size, *modes, exclude_outside=flag(rng), antialias=flag(rng))
    return single(rng, op, x)


def random_matrix(rng, channels, depth, bits):
    """`bits` is a group-wise width, 16 for floats that bfloat16 holds, or 32."""
    if bits in WIDTHS:
        grouping, half = Grouping(bits, pick(rng, [32, 32, 64, 128])), 1 << (bits - 1)
        stored = rng.integers(-half, half, (channels, depth), np.int8)
        scales = rng.standard_normal((channels, grouping.groups(depth))) / half / depth**0.5
        return Matrix.of_groups("w", stored, scales.astype(np.float16), grouping)
    words = (rng.standard_normal((channels, depth), np.float32) / depth**0.5).view(np.uint32)
    return Matrix.of_floats("w", (words >> (32 - bits) << (32 - bits)).view(np.float32))


@maker
def dense(rng):
    rows, channels = pick(rng, [1, 1, 2, rng.integers(3, 15)]), pick(rng, [1, 16, 23, 48, 87, 150])
    depth, bits = pick(rng, [5, 32, 64, 96, 141]), pick(rng, [*WIDTHS, 16, 32])
    x, builder = variable(rng, (int(rows), depth), "float32"), Builder()
    bias = Tensor.constant("b", rng.standard_normal(channels, np.float32)) if flag(rng) else None
    result = random_matrix(rng, channels, depth, bits).multiply(builder, x, bias)
    return builder.graph([x], [result]), [random_array(x, rng)]


@maker
def embedding(rng):
    channels, depth = pick(rng, [1, 16, 41]), pick(rng, [5, 32, 96, 141])
    matrix = random_matrix(rng, channels, depth, pick(rng, [*WIDTHS, 16, 32]))
    ids, builder = variable(rng, pick(rng, [(1,), (7,), (2, 3)]), "int32"), Builder()
    result = matrix.look_up(builder, ids)
    return builder.graph([ids], [result]), [rng.integers(0, channels, ids.shape, np.int32)]


@maker
def byte_attention(rng):
    key_heads, size = pick(rng, [1, 2]), pick(rng, [3, 8, 16, 26, 32, 45, 64])
    heads = Heads(key_heads * pick(rng, [1, 1, 3]), key_heads, size)
    batch, queries, keys = (
        pick(rng, [1, 1, 2]),
        *rng.integers(1, [7, pick(rng, [4, 20, 40])]).tolist(),
    )
    symmetric = Quantization.of(pick(rng, [0.002, 0.02, 0.2]))
    inputs = [variable(rng, (batch, queries, heads.widths[0]), "q8", symmetric)]
    inputs += [variable(rng, (batch, keys, heads.widths[1]), "q8") for _ in "kv"]
    data = {}
    if flag(rng):
        mask = variable(rng, narrowed(rng, (batch, heads.queries, queries, keys)), "q16", MASK_GRID)
        data[mask] = rng.choice(np.array([-(2**15), -90, 0, 0, 70], np.int16), mask.shape)
    op = ByteAttention(heads, size**-0.5)
    return single(rng, op, *inputs, *data, data=data, quantization=random_grid(rng))


@maker
def channelwise(rng):
    shape = (*pick(rng, [(), (5,), (1, 9), (2, 3, 2)]), pick(rng, [1, 6, 19, 48]))
    x, y = (variable(rng, shape, pick(rng, ["q8", "q16"])) for _ in "xy")
    first, second = (tuple(np.exp2(rng.integers(-4, 2, shape[-1]) / 2).tolist()) for _ in "ab")
    kind = rng.integers(3)
    if kind == 0:
        wide = {"dtype": np.dtype(np.int16), "quantization": random_grid(rng, np.int16)}
        return single(rng, ChannelSum((first, second)), x, y, **wide)
    if kind == 1:
        op = ChannelNorm(pick(rng, list(NormKind)[:2]), pick(rng, [1e-12, 1e-5, 3]), first, second)
        return single(rng, op, x, dtype=y.dtype, quantization=y.quantization)
    op = ChannelUnary(Unary(UnaryFunction.GELU), first, second)
    return single(rng, op, variable(rng, shape, "q8"), quantization=random_grid(rng))
