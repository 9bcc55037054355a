"""A language model's kernels on the Arm and RISC-V processors, under QEMU."""

from functools import cache

import numpy as np
import pytest
from bundles import attention_bundle, bundled
from graphs import compiled
from linux_boards import Sweep, emulate_many, linux_program
from primitive_cases import MAKERS, random_matrix

from picoinfer.graph import Builder, Tensor
from picoinfer.graph.ops.attention import CausalAttention, Heads, Rope
from picoinfer.graph.ops.dense import WIDTHS, Grouping, Matrix
from picoinfer.graph.ops.key_value_cache import CacheType
from picoinfer.platforms.emulation.linux import Job, run_jobs

# The board, QEMU's CPU, and how the name of its kernel for group-wise weights ends.
CPUS = {
    "neon": ("linux-aarch64", "cortex-a53", "_neon"),
    "dotprod": ("linux-aarch64", "cortex-a76", "_dotprod"),
    "i8mm": ("linux-aarch64", "max", "_i8mm"),
    "armv7": ("linux-armv7", "cortex-a7", "_neon"),
    "rvv128": ("linux-riscv64", "rv64,v=true,vlen=128,vext_spec=v1.0", "_rvv"),
    "rvv256": ("linux-riscv64", "rv64,v=true,vlen=256,vext_spec=v1.0", "_rvv"),
}
pytestmark = pytest.mark.parametrize(("board", "cpu", "ending"), CPUS.values(), ids=CPUS)


def product(matrix, x):
    builder, source = Builder(), Tensor("x", x.shape, x.dtype)
    return builder.graph([source], [matrix.multiply(builder, source)]), [x]


def extreme_products():
    """The largest sums that each width can give, with negative, subnormal and huge scales."""
    for bits in WIDTHS:
        half = 1 << (bits - 1)
        stored = np.repeat(np.int8([[-half], [half - 1]] * 8), 64, axis=1)
        for scale in (-2, 3e-7, 65504):
            matrix = Matrix.of_groups("w", stored, np.full((16, 2), scale, "f2"), Grouping(bits))
            for rows in (2, 6):
                yield product(matrix, np.tile(np.float32([[1e9], [-1e9]]), (rows // 2, 64)))


@cache
def sweep():
    counts = {"dense": 80, "attention": 12, "causal_attention": 16, "gate": 6, "norm": 12}
    seeds = ((name, seed) for name, count in counts.items() for seed in range(100, 100 + count))
    cases = [MAKERS[name](np.random.default_rng(seed)) for name, seed in seeds]
    graphs, inputs = zip(*cases, *extreme_products(), strict=True)
    return Sweep(graphs, None, inputs=inputs)


def test_every_shape_and_width_matches_the_reference(board, cpu, ending):
    ran = sweep().check(board, cpu, threads=2)
    (grouped,) = (name for name in ran if "dense_grouped" in name)
    assert grouped.endswith(ending)
    assert not {"pinf_attend_f32_portable", "pinf_dense_f32_portable"} & ran


def test_a_product_has_the_same_bits_whatever_its_rows(board, cpu, ending):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((9, 100), np.float32)
    for bits in (*WIDTHS, 16, 32):
        matrix = random_matrix(rng, 40, 100, bits)
        cases = (product(matrix, rows) for rows in (x, x[:1], x[1:3], x[3:]))
        files = [(compiled(graph), inputs) for graph, inputs in cases]
        whole, *parts = (result.outputs[0] for result in emulate_many(files, board, cpu))
        np.testing.assert_array_equal(np.concatenate(parts), whole)


@pytest.mark.parametrize("cache_type", [CacheType.FLOAT32, CacheType.MIXED])
def test_attention_has_the_same_bits_whatever_its_chunks(board, cpu, ending, cache_type):
    op = CausalAttention(Heads(3, 1, 8), 0.5, 140, cache_type, Rope((1.0, 0.1, 0.01)))
    data = bundled(attention_bundle(op, [1, 140]))
    tokens = np.random.default_rng(0).standard_normal((140, 40), np.float32)
    chunks = [[tokens[:121]], [tokens[121:139]], [tokens[139:]]]
    jobs = [
        Job.of(data, [[tokens]], entries=["140"]),
        Job.of(data, chunks, threads=3, entries=["140", "140", "1"]),
    ]
    whole, parts = run_jobs(linux_program(board), jobs, cpu, count=False)
    np.testing.assert_array_equal(np.concatenate([run[0] for run in parts.runs]), whole.outputs[0])
