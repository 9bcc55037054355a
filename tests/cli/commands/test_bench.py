import numpy as np
from command_line import DEMO_DATA, error_of, json_of


def test_the_whole_model_and_every_layer_are_timed(demo_pinf):
    report = json_of("bench", demo_pinf, "--runs", 7, "--threads", 2)
    assert (report["runs"], report["threads"]) == (7, 2)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    operators = json_of("inspect", demo_pinf)["operators"]
    assert [layer["kernel"] for layer in report["layers"]] == [item["kernel"] for item in operators]
    assert all(layer["median_ms"] > 0 for layer in report["layers"])


def test_given_inputs_are_used(demo_pinf):
    assert json_of("bench", demo_pinf, "--runs", 1, DEMO_DATA / "bag.png")["runs"] == 1
    np.save("short.npy", np.zeros(3, np.int8))
    assert "shape" in error_of("bench", demo_pinf, "short.npy")
