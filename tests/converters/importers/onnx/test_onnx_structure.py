"""Functions, branches, loops and the forms that exporters give everyday operations."""

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper
from onnx_models import (
    assert_matches_onnx_runtime,
    assert_node_matches,
    conversion,
    floats,
    graph_of,
    model_of,
    node,
    one_node,
    optimized,
    run,
)

from picoinfer.runtime import ConversionError, Model

X = floats(np.random.default_rng(0), 2, 3, 4)


def kinds(model):
    return {type(each.op).__name__ for each in optimized(model).nodes} - {"Reshape"}


def local_function(name, nodes, **options):
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["a"], ["b"], nodes, opsets, **options)


def test_local_functions_nest_and_pass_their_attributes_on():
    leak, call = node("LeakyRelu", "a", "b"), node("Leak", "a", "b", domain="local")
    leak.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    call.attribute.add(name="slope", ref_attr_name="amount", type=AttributeProto.FLOAT)
    functions = [
        local_function("Leak", [leak], attributes=["slope"]),
        local_function("Outer", [call], attribute_protos=[helper.make_attribute("amount", 0.5)]),
    ]
    nodes = [
        node("Outer", "x", "z", domain="local", amount=0.2),
        node("Outer", "z", domain="local"),
    ]
    (result,) = run(model_of(nodes, {"x": X}, functions=functions), X)
    np.testing.assert_allclose(result, np.where(X < 0, 0.1 * X, X), rtol=1e-6)


def test_a_function_that_calls_itself_is_refused():
    endless = local_function("Endless", [node("Endless", "a", "b", domain="local")])
    with pytest.raises(ConversionError, match="call themselves"):
        conversion(model_of([node("Endless", "x", domain="local")], {"x": X}, functions=[endless]))


def branches(first, second):
    then, otherwise = graph_of([first], outputs="t"), graph_of([second], outputs="e")
    return node("If", "condition", then_branch=then, else_branch=otherwise)


def test_a_branch_that_the_shapes_rule_out_may_hold_anything():
    nodes = [
        node("Size", "x", "size"),
        node("Equal", "size expected", "condition"),
        branches(node("Neg", "x", "t"), node("Det", "x", "e")),
    ]
    (result,) = run(model_of(nodes, {"x": X}, constants={"expected": np.int64(24)}), X)
    np.testing.assert_array_equal(result, -X)


@pytest.mark.parametrize("condition", [False, True])
def test_an_input_can_choose_between_branches_of_one_shape(condition):
    inputs = {"x": X, "condition": np.array(condition)}
    model = model_of([branches(node("Neg", "x", "t"), node("Exp", "x", "e"))], inputs)
    assert_matches_onnx_runtime(model, *inputs.values())
    with pytest.raises(ConversionError, match="branches differ in shape"):
        conversion(model_of([branches(node("Neg", "x", "t"), node("Flatten", "x", "e"))], inputs))


def test_a_loop_with_a_constant_count_is_unrolled():
    steps = [
        node("Gather", "x step", "item"),
        node("Add", "total item", "next"),
        node("Tanh", "next", "shown"),
        node("Identity", "going", "still"),
    ]
    formals = {"step": np.array(0), "going": np.array(True), "total": X[0]}
    loop = node(
        "Loop", "count yes start", "y all", body=graph_of(steps, formals, "still next shown")
    )
    constants = {"count": np.int64(2), "yes": np.array(True), "start": X[1]}
    assert_matches_onnx_runtime(model_of([loop], {"x": X}, "y all", constants), X)


def test_a_scan_honours_its_axes_and_directions():
    steps = [node("Add", "total item", "next"), node("Neg", "next", "shown")]
    body = graph_of(steps, {"total": X[:, 0], "item": X[:, 0]}, "next shown")
    order = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [-1]}
    scan = node("Scan", "start x", "y all", body=body, num_scan_inputs=1, **order)
    assert_matches_onnx_runtime(model_of([scan], {"x": X}, "y all", {"start": X[:, 0]}), X)


def test_sequences_inside_a_model_leave_only_tensors():
    nodes = [
        node("SplitToSequence", "x", "parts", axis=1, keepdims=0),
        node("SequenceAt", "parts last", "item"),
        node("SequenceErase", "parts first", "fewer"),
        node("SequenceInsert", "fewer item first", "more"),
        node("ConcatFromSequence", "more", axis=-1, new_axis=1),
        node("SequenceLength", "fewer", "length"),
    ]
    constants = {"last": np.int64(-1), "first": np.int64(0)}
    assert_matches_onnx_runtime(model_of(nodes, {"x": X}, "y length", constants), X)


def test_shape_arithmetic_leaves_nothing_behind():
    nodes = [
        node("Shape", "x", "shape"),
        node("Slice", "shape start end", "batch"),
        node("Concat", "batch rest", "flat", axis=0),
        node("Reshape", "x flat"),
    ]
    constants = {"start": [0], "end": [1], "rest": [-1]}
    model = model_of(nodes, {"x": ["batch", 3, 4]}, constants=constants)
    assert kinds(model) == set()
    assert run(model, X[:1])[0].shape == (1, 12)


def test_outputs_keep_their_names_whatever_they_are():
    nodes = [node("Neg", "x", "a"), node("Identity", "a", "b"), node("Identity", "x", "c")]
    opened = Model(conversion(model_of(nodes, {"x": X}, "b k a c", {"k": X + 1})).data)
    assert [info.name for info in opened.outputs] == ["b", "k", "a", "c"]
    np.testing.assert_array_equal(opened.run(X), [-X, X + 1, -X, X])


def test_nodes_may_be_unsorted_and_unused_ones_may_be_anything():
    nodes = [node("Neg", "a"), node("Det", "x", "unused"), node("Abs", "x", "a")]
    np.testing.assert_array_equal(run(model_of(nodes, {"x": X}), X)[0], -np.abs(X))


@pytest.mark.parametrize("box", [np.s_[1:, 1:2, 1:3], np.s_[:, :2], np.s_[:, ::2], np.s_[::-1]])
def test_an_assignment_to_a_slice_needs_no_table_of_indices(box):
    indices = np.moveaxis(np.indices(X.shape), 0, -1)[box]
    inputs = {"x": X, "new": X[box] + 1}
    model = model_of([node("ScatterND", "x indices new")], inputs, constants={"indices": indices})
    assert_matches_onnx_runtime(model, *inputs.values())
    is_box = all(part.step is None for part in np.index_exp[box])
    assert ("ScatterND" not in kinds(model)) == is_box


@pytest.mark.parametrize("indices", [1, -1, [2, 0], [[3, 2], [1, 0]], [0, 0], [0, 1, 3]])
def test_constant_gathers_match(indices):
    assert_node_matches("Gather", X, np.array(indices), axis=2)


@pytest.mark.parametrize(
    ("equation", "shape"),
    [
        ("bij,bkj->bik", (2, 5, 4)),
        ("...j,jk", (4, 2)),
        ("bij,ij->b", (3, 4)),
        ("bij,k->kjb", (5,)),
        ("bij,jj->ib", (4, 4)),
    ],
)
def test_einsum_matches_numpy(equation, shape):
    other = floats(np.random.default_rng(1), *shape)
    (result,) = run(one_node("Einsum", X, other, equation=equation), X)
    np.testing.assert_allclose(result, np.einsum(equation, X, other), atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("Softmax", {}),
        ("LogSoftmax", {"axis": 0}),
        ("Clip", {"min": -0.5}),
        ("Pad", {"pads": [0, 1, 2, 0, 0, -1], "value": 2.0}),
        ("Slice", {"starts": [1, -3], "ends": [9, -1], "axes": [1, 2]}),
        ("Split", {"axis": 2, "split": [1, 3], "outputs": "y z"}),
        ("Unsqueeze", {"axes": [4, 0]}),
        ("ReduceSum", {"axes": [0, 2], "keepdims": 0}),
        ("TopK", {"k": 2, "outputs": "y z"}),
        ("Dropout", {"ratio": 0.3}),
    ],
)
def test_opset_nine_keeps_its_own_meanings(operator, attributes):
    assert_node_matches(operator, X, opset=9, **attributes)


@pytest.mark.parametrize("operator", ["Gelu", "BiasGelu", "FastGelu", "QuickGelu"])
def test_onnx_runtimes_own_activations_match(operator):
    bias = [X[0, 0]] if operator in ("BiasGelu", "FastGelu") else []
    assert_node_matches(operator, X, *bias, domain="com.microsoft")


def test_a_float16_model_runs_in_float32_and_the_notes_say_so():
    half, weights = X.astype(np.float16), X[0].T.astype(np.float16)
    result = conversion(one_node("MatMul", half, weights))
    assert "The float16 input 'x' is float32 here." in result.notes
    (product,) = Model(result.data).run(half.astype(np.float32))
    np.testing.assert_allclose(product, half.astype("f") @ weights.astype("f"), atol=1e-5)


def test_a_custom_operator_is_called_with_the_type_that_the_file_states():
    nodes = [node("Count", "x", "count", domain="my.ops"), node("Neg", "count")]
    model = model_of(nodes, {"x": X})
    model.graph.value_info.append(helper.make_tensor_value_info("count", TensorProto.INT32, None))

    def count(call):
        call.outputs[0][...] = (call.inputs[0] > 0).sum(-1)

    data = conversion(
        model, custom_ops={"my.ops.Count": lambda inputs: [inputs[0].shape[:-1]]}
    ).data
    (result,) = Model(data, custom_ops={"my.ops.Count": count}).run(X)
    np.testing.assert_array_equal(result, -(X > 0).sum(-1, np.int32), strict=True)


def test_a_result_made_from_an_empty_tensor_is_ready_for_its_readers():
    nodes = [node("Pad", "x pads value", "padded"), node("Slice", "padded start end")]
    constants = {"pads": [0, 5, 0, 0, 5, 0], "value": np.float32(3), "start": [5], "end": [15]}
    model = model_of(nodes, {"x": (20, 0, 3)}, constants=constants)
    np.testing.assert_array_equal(run(model, np.zeros((20, 0, 3), "f")), [np.full((10, 10, 3), 3)])


def test_a_node_with_too_many_inputs_is_refused():
    model = model_of([node("GatherND", "x at at")], {"x": (2, 2)}, constants={"at": [[0, 0]]})
    with pytest.raises(ConversionError, match="3 inputs, but takes at most 2"):
        conversion(model)


def test_a_kind_of_data_that_onnx_does_not_define_is_refused():
    with pytest.raises(ConversionError, match="does not define it for float32"):
        conversion(one_node("Not", (3,)))


def test_a_zero_point_outside_its_tensors_type_is_refused():
    scale, zero = np.float32(1), np.uint8(255)
    weights = np.zeros((1, 1, 1, 1), np.int8)
    operands = (scale, zero, weights, scale, zero, scale, zero)
    with pytest.raises(ConversionError, match="zero point lies outside int8"):
        conversion(one_node("QLinearConv", np.zeros((1, 1, 2, 2), np.uint8), *operands))
