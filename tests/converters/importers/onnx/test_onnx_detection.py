import numpy as np
import pytest
from onnx_models import conversion, floats, one_node, session

from picoinfer.runtime import Model


def suppression(rng, images, classes, candidates, *limits, **attributes):
    boxes = np.abs(floats(rng, images, candidates, 4))
    scores = floats(rng, images, classes, candidates)
    model = one_node("NonMaxSuppression", boxes, scores, *limits, **attributes)
    converted = conversion(model)
    (expected,) = session(model).run(None, {"x": boxes})
    return Model(converted.data).run(boxes)[0], expected, converted.notes


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize(
    ("images", "classes", "limit"), [(1, 1, 2**63 - 1), (2, 3, 12), (1, 4, 30)]
)
def test_detections_come_in_onnx_order_before_rows_of_minus_one(images, classes, limit, centred):
    limits = np.array([limit]), np.float32([0.3]), np.float32([0.5])
    rng = np.random.default_rng(classes)
    rows, expected, notes = suppression(rng, images, classes, 40, *limits, center_point_box=centred)
    assert rows.shape == (images * classes * min(limit, 40), 3)
    np.testing.assert_array_equal(rows[: len(expected)], expected, strict=True)
    assert len(expected) < len(rows)
    assert (rows[len(expected) :] == -1).all()
    assert any("-1" in note for note in notes)


def test_no_limit_keeps_the_best_300_and_says_so():
    limits = np.array([2**63 - 1]), np.float32([0.9])
    rows, expected, notes = suppression(np.random.default_rng(0), 1, 1, 400, *limits)
    np.testing.assert_array_equal(rows, expected[:300])
    assert any("300 rows an image, the best-scoring" in note for note in notes)
