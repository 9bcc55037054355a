"""ONNX's own node tests, with every input after the first made a constant."""

import warnings
from collections import defaultdict

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_models import conversion

from picoinfer.converters.importers.onnx import supported_operators
from picoinfer.runtime import ConversionError, Model

# Supported operators with a float32, integer or bool case that meets one of their stated limits.
LIMITED = {
    "AveragePool",
    "BatchNormalization",
    "BlackmanWindow",
    "ConstantOfShape",
    "Dropout",
    "GridSample",
    "HammingWindow",
    "HannWindow",
    "Loop",
    "NonZero",
    "OptionalGetElement",
    "OptionalHasElement",
    "Range",
    "Resize",
    "Scan",
    "ScatterElements",
    "ScatterND",
}


def collected_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        # An "expanded" case is another one written out as the operator's function body.
        return [case for case in collect_testcases(None) if "_expanded" not in case.name]


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def is_plain(value):
    return isinstance(value, np.ndarray) and (value.dtype.kind in "iub" or value.dtype == "float32")


def run_case(case, inputs):
    graph = case.model.graph
    for stated, data in list(zip(graph.input, inputs, strict=False))[1:]:
        if isinstance(data, np.ndarray):
            graph.initializer.append(numpy_helper.from_array(data, stated.name))
    model = Model(conversion(case.model).data)
    arrays = [data.astype(info.dtype) for data, info in zip(inputs, model.inputs, strict=False)]
    if any(np.isnan(array).any() for array in arrays):
        # `Model.run` refuses NaN as a mistake in the data. The C API takes it.
        return model._open().run(arrays)
    return model.run(*arrays)


def is_right(case, actual, expected):
    if case.model.graph.node[-1].op_type == "NonMaxSuppression":
        actual = actual[actual[:, 0] >= 0]
    if actual.shape != expected.shape:
        return False
    # float16 is computed in float32, so the expected values carry the larger rounding errors.
    if expected.dtype == np.float16:
        return np.allclose(actual, expected.astype(np.float32), 4e-3, 2e-3, equal_nan=True)
    if actual.dtype == expected.dtype == np.float32:
        return np.allclose(actual, expected, case.rtol, max(case.atol, 1e-6), equal_nan=True)
    return actual.dtype == expected.dtype and np.array_equal(actual, expected)


def test_no_case_gives_a_wrong_answer_and_only_stated_limits_are_refused():
    passed, refused, wrong = set(), defaultdict(list), []
    for case in collected_cases():
        inputs, outputs = ([as_array(value) for value in part] for part in case.data_sets[0])
        operator = case.model.graph.node[-1].op_type
        counts = all(map(is_plain, inputs + outputs))
        try:
            results = run_case(case, inputs)
        except ConversionError as error:
            assert "malformed" not in str(error), case.name
            if counts:
                refused[operator].append(case.name)
            continue
        if not all(is_right(case, *pair) for pair in zip(results, outputs, strict=True)):
            wrong.append(case.name)
        elif counts:
            passed.add(operator)

    assert wrong == []
    supported = supported_operators()
    unexpected = {
        name: cases for name, cases in refused.items() if name in supported.keys() - LIMITED
    }
    assert unexpected == {}
    assert all(supported[name] for name in LIMITED)
    whole = passed - refused.keys()
    print(f"{len(whole)} of {len(passed | refused.keys())} operators pass all their cases")
    assert len(whole) >= 150
