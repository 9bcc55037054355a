"""Small model files that ask for too much, each with what its refusal says."""

import resource
from pathlib import Path

import numpy as np
import onnx
import tflite_cases as lite
from onnx import helper, numpy_helper
from onnx_models import graph_of, model_of, node, one_node

from picoinfer.converters import convert, limits
from picoinfer.converters.tflite_file import Operator, Subgraph
from picoinfer.runtime import ConversionError

X = {"x": (1,)}
TRUE = np.array(True)


def summed(nodes, constants):
    """`nodes` write "c", which is added up into the output."""
    ending = [node("ReduceSum", "c", "total"), node("Add", "x total")]
    return model_of([*nodes, *ending], X, constants=constants)


def filled(name="c", shape="shape"):
    return node("ConstantOfShape", shape, name, value=numpy_helper.from_array(np.ones(1, "f")))


def folded_chain():
    steps = [node("Sin", f"c{step}", f"c{step + 1}") for step in range(999)]
    return summed([filled("c0"), *steps, node("Sin", "c999", "c")], {"shape": [2**24]})


def sparse():
    model = summed([], {})
    parts = (numpy_helper.from_array(np.ones(1, kind), "c") for kind in ("f", "q"))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2**15, 2**15]))
    return model


def loops(depth):
    inner = node("Sin", "x")
    for _ in range(depth):
        inputs = {"i": np.array(0), "go": TRUE, "x": (1,)}
        body = graph_of([inner, node("Identity", "go", "on")], inputs, "on y")
        inner = node("Loop", "steps - x", body=body)
    return model_of([inner], X, constants={"steps": 4000})


def functions(depth, calls):
    def call(level, source, result):
        return (
            node(f"F{level}", source, result, domain="own")
            if level
            else node("Sin", source, result)
        )

    opsets = [helper.make_opsetid("", 19), helper.make_opsetid("own", 1)]
    made = [
        helper.make_function(
            "own",
            f"F{level + 1}",
            ["v0"],
            [f"v{calls}"],
            [call(level, f"v{at}", f"v{at + 1}") for at in range(calls)],
            opsets,
        )
        for level in range(depth)
    ]
    return model_of([call(depth, "x", "y")], X, functions=made)


def chain(count):
    nodes = [node("Sin", f"v{at}", f"v{at + 1}") for at in range(count)]
    return model_of(nodes, {"v0": (1,)}, f"v{count}")


def endless_while():
    value, turn = lite.tensor(4), lite.tensor(4)
    condition = Subgraph([], [lite.tensor(4)], [lite.constant(True, "bool")])
    body = Subgraph([Operator("SIN", [value], [turn])], [value], [turn])
    options = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
    loop = Operator("WHILE", [lite.tensor(4)], [lite.tensor(4)], options)
    return lite.model_of(loop, subgraphs=[condition, body])


def lite_fill():
    full = lite.tensor(2**14, 2**14)
    fill = Operator("FILL", [lite.ints(2**14, 2**14), lite.constant(1.0)], [full])
    sine = Operator("SIN", [full], [lite.tensor(2**14, 2**14)])
    return lite.model_of(
        fill, sine, Operator("ADD", [lite.tensor(1), *sine.outputs], [lite.tensor()])
    )


def ones(*shape):
    return np.ones(shape, np.float32)


CONSTANTS, NODES, NESTING, SIZE = "constants", "operators", "nest", "2 GiB"
WIDE = {"shape": [20_000, 20_000], "one": ones(1, 1)}
CASES = {
    "fill": (lambda: summed([filled()], WIDE), CONSTANTS),
    "expand": (lambda: summed([node("Expand", "one shape", "c")], WIDE), CONSTANTS),
    "tile": (lambda: summed([node("Tile", "one shape", "c")], WIDE), CONSTANTS),
    "range": (lambda: summed([node("Range", "a b a", "c")], {"a": 1, "b": 2**27}), CONSTANTS),
    "eye": (lambda: one_node("EyeLike", (20_000, 20_000)), CONSTANTS),
    "trilu": (lambda: one_node("Trilu", (20_000, 20_000)), CONSTANTS),
    "one-hot": (lambda: one_node("OneHot", np.zeros(1, "q"), 2**28, ones(2)), CONSTANTS),
    "sparse": (sparse, CONSTANTS),
    "folded-chain": (folded_chain, CONSTANTS),
    "folded-product": (
        lambda: summed([filled("a"), node("MatMul", "a a", "c")], {"shape": [6000, 6000]}),
        CONSTANTS,
    ),
    "folded-pool": (
        lambda: summed(
            [filled("a"), node("MaxPool", "a", "c", kernel_shape=[1000, 1000])],
            {"shape": [1, 1, 3000, 3000]},
        ),
        CONSTANTS,
    ),
    "lite-fill": (lite_fill, CONSTANTS),
    "loops": (lambda: loops(3), NODES),
    "doubling": (lambda: functions(28, 2), NODES),
    "chain": (lambda: chain(5000), NODES),
    "while": (endless_while, NODES),
    "groups": (
        lambda: one_node("Conv", (1, 400_000, 1, 1), ones(400_000, 2, 1, 1), group=200_000),
        NODES,
    ),
    "pieces": (
        lambda: model_of(
            [node("SplitToSequence", "x", "s"), node("ConcatFromSequence", "s", axis=0)],
            {"x": (10**7,)},
        ),
        NODES,
    ),
    "nesting": (lambda: functions(200, 1), NESTING),
    "rank": (lambda: one_node("Sin", (1,) * 70), "axes"),
    "inner-rank": (lambda: one_node("Reshape", (1,), [1] * 70), "axes"),
    "input": (lambda: one_node("Sin", (2**20, 2**20)), SIZE),
    "resize": (
        lambda: one_node("Resize", (1, 1, 4, 4), None, np.array([1, 1, 1e6, 1e6], "f")),
        SIZE,
    ),
    "long-resize": (
        lambda: one_node("Resize", (1, 1, 4, 1), None, np.array([1, 1, 1e8, 1], "f")),
        CONSTANTS,
    ),
    "long-pad": (lambda: one_node("Pad", (4,), [0, 4 * 10**8], mode="edge"), CONSTANTS),
}


def file_bytes(name):
    model = CASES[name][0]()
    return model.SerializeToString() if isinstance(model, onnx.ModelProto) else model


def main():
    """Prints what converting each case gives, in a process of at most 2 GiB."""
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    # Reaching the real limit takes ten seconds a case.
    limits.OPERATORS = 2000
    for name in CASES:
        Path(name).write_bytes(file_bytes(name))
        try:
            convert(name)
        except ConversionError as error:
            print(name, error)


if __name__ == "__main__":
    main()
