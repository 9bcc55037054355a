import numpy as np
import pytest
from firmware import BOARD_OF, require_board
from graphs import assert_same, compiled, random_array
from networks import Network

from picoinfer.graph import Reference
from picoinfer.platforms.emulation import emulate
from picoinfer.platforms.targets import all_targets


@pytest.mark.parametrize("board", ["mps2-an386", "riscv32-virt"])
def test_a_file_for_any_target_gives_the_same_bits_on_a_board(board):
    require_board(board)
    rng = np.random.default_rng(0)
    net = Network(rng, size=(12, 12, 1))
    first = net.conv(net.input, 8, net.same(net.input, 3, 2))
    output = net.conv(net.mean(net.bottleneck(first, 1, size=3)), 10)
    graph = net.builder.graph([net.input], [output])
    frame = random_array(net.input, rng)
    for target in all_targets():
        result = emulate(compiled(graph, target), [frame], board=board)
        assert_same(result.outputs, Reference(graph).run(frame))
        is_tuned = any(not layer.kernel.endswith("portable") for layer in result.layers)
        assert is_tuned == (BOARD_OF.get(target) == board)
