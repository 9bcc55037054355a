"""The kernels of the general primitives, against their NumPy references."""

import numpy as np
import pytest
from graphs import assert_matches_reference
from primitive_cases import MAKERS


@pytest.mark.parametrize("family", MAKERS)
def test_random_nodes_match_the_reference(family):
    for seed in range(120):
        rng = np.random.default_rng(seed)
        graph, inputs = MAKERS[family](rng)
        try:
            assert_matches_reference(graph, rng, inputs=inputs)
        except Exception as error:
            error.add_note(f"seed {seed}: {graph.nodes[0]}")
            raise
