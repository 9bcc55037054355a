"""A language model's kernels on the Arm and RISC-V processors, under QEMU."""

from functools import cache

import numpy as np
import pytest
from bundles import attention_bundle, bundled
from checkpoints import LLAMA, QWEN2, write_checkpoint
from graphs import compiled
from language_reference import reference_logits
from linux_boards import Sweep, emulate_many, linux_program
from primitive_cases import MAKERS, random_matrix

from picoinfer.converters import convert
from picoinfer.graph import Builder, Tensor
from picoinfer.graph.ops.attention import CausalAttention, Heads, Rope
from picoinfer.graph.ops.dense import WIDTHS, Grouping, Matrix
from picoinfer.graph.ops.key_value_cache import CacheType
from picoinfer.platforms.emulation.linux import Job, run_jobs
from picoinfer.runtime import Model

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
    tuned = ("attend_f32", "gate_f32", "norm_f32", "dense_f32", "quantize_blocks")
    assert not {f"pinf_{name}_portable" for name in tuned} & ran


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


TOKENS = np.random.default_rng(0).integers(0, 320, 27).astype(np.int32)
# Each run's entry point and tokens. The second chunk is short, and crosses a block of the cache.
RUNS = [("prefill", 0, 12), ("prefill", 12, 21), ("decode", 21, 22), ("score", 22, 27)]
# The tokens whose logits those runs give.
SCORED = [11, *range(20, 27)]
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
CHECKPOINTS = [(LLAMA, {}), (QWEN2, {"dtype": "bfloat16", "shards": 2, "rope_scaling": YARN})]


def relative_error(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def joined_logits(runs):
    return np.concatenate([outputs[0].reshape(-1, 320) for outputs in runs])


@pytest.fixture(scope="module")
def language_models(tmp_path_factory):
    """By --quantize: each file, with the logits of NumPy in float and of the portable kernels."""
    models = {None: [], "int8": [], "int4": []}
    for config, changes in CHECKPOINTS:
        folder = write_checkpoint(tmp_path_factory.mktemp("checkpoint"), config, **changes)
        exact = reference_logits(folder, TOKENS)[SCORED]
        for quantize, found in models.items():
            data = convert(folder, quantize=quantize, context=32, chunk=12).data
            host = Model(data, kernels="portable")
            runs = [host.run_entry(entry, TOKENS[start:end]) for entry, start, end in RUNS]
            found.append((data, exact, joined_logits(runs)))
    return models


@pytest.mark.parametrize(
    ("quantize", "from_float", "from_portable"),
    # Quantizing an activation can turn a difference in the last bit into a whole step.
    [(None, 1e-5, 1e-5), ("int8", 0.05, 0.02), ("int4", 0.3, 0.02)],
)
def test_llama_and_qwen2_give_the_right_logits(
    board, cpu, ending, language_models, quantize, from_float, from_portable
):
    entries = [entry for entry, _, _ in RUNS]
    runs = [[TOKENS[start:end]] for _, start, end in RUNS]
    for data, exact, portable in language_models[quantize]:
        job = Job.of(data, runs, threads=2, entries=entries)
        (result,) = run_jobs(linux_program(board), [job], cpu, count=False)
        assert relative_error(joined_logits(result.runs), exact) < from_float
        assert relative_error(joined_logits(result.runs), portable) < from_portable
        kernels = {layer.kernel for layer in result.layers}
        assert any(name.endswith(ending) for name in kernels if "dense" in name) or not quantize
