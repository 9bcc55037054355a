from dataclasses import replace

import numpy as np
import pytest
from bundles import FLOAT32, bundled, residual_bundle
from graphs import assert_same, compiled, random_filter_graph

from picoinfer.graph import Builder, Bundle, Entry, GraphError, State, Tensor
from picoinfer.graph.bundle import BundleReference, span_tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.movement import Transpose
from picoinfer.graph.ops.tokens import LastToken
from picoinfer.platforms.storage import find_storage
from picoinfer.runtime import ConversionError, InputError, Model, RunError
from picoinfer.runtime.library import core, ffi
from picoinfer.runtime.model_file import ModelFile
from picoinfer.runtime.tables import Tables


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rows(rng, count):
    return rng.standard_normal((1, count, 1, 32), np.float32)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("budget", [{}, {"storage": find_storage("sd"), "ram": 16_000}])
def test_each_entry_point_matches_the_reference_at_any_length(rng, threads, budget):
    bundle = residual_bundle(rng)
    model, reference = (
        Model(bundled(bundle, "cortex-m4", **budget), threads),
        BundleReference(bundle),
    )
    for name, count in (("last", 16), ("last", 5), ("one", 1), ("each", 4), ("each", 1)):
        given = rows(rng, count)
        (expected,) = reference.run(name, given)
        assert_same(model.run_entry(name, given), [expected[:, :count]])
        assert model.position == reference.position


def test_a_short_run_computes_only_its_tokens(rng):
    model, sizes = Model(bundled(residual_bundle(rng))), set()
    model._observe(lambda _, output: sizes.add(len(output)), [rows(rng, 3)], 0, 3)
    assert max(sizes) == 3 * 32 * 4


def test_weights_are_stored_once(rng):
    bundle = residual_bundle(rng)
    alone = replace(bundle, entries=bundle.entries[:1])
    for budget in ({}, {"storage": find_storage("sd")}):
        sizes = {Tables(bundled(x, **budget)).header.weights_bytes for x in (bundle, alone)}
        assert len(sizes) == 1


def test_a_run_past_the_context_is_refused_and_changes_nothing(rng):
    model = Model(bundled(residual_bundle(rng, context=20)))
    model.run(rows(rng, 16))
    with pytest.raises(InputError, match="context of 20 tokens and holds 16, so 5 more"):
        model.run(rows(rng, 5))
    model.run(rows(rng, 4))
    assert model.position == model.context == 20
    model.rewind(7)
    assert model.position == 7
    with pytest.raises(InputError, match="must be from 0 to 7"):
        model.rewind(8)
    model.reset()
    assert model.position == 0


def test_wrong_names_and_lengths_are_refused(rng):
    model = Model(bundled(residual_bundle(rng)))
    with pytest.raises(InputError, match="but not 'decode'"):
        model.run_entry("decode", rows(rng, 1))
    for count in (0, 5):
        with pytest.raises(InputError, match="from 1 to 4 tokens"):
            model.run_entry("each", rows(rng, count))
    file, handle = model._open().file.handle, model._open().handle
    assert [core.pinf_find_entry(file, x) for x in (b"each", b"eac")] == [
        2,
        core.PINF_ERROR_NO_ENTRY,
    ]
    for entry, length in ((3, 1), (2, 0), (2, 5)):
        assert core.pinf_run_entry(handle, entry, length) == core.PINF_ERROR_ARGUMENT
    assert core.pinf_entry_input(handle, 3, 0) == core.pinf_entry_output(handle, 0, 1) == ffi.NULL


def test_recurrent_state_is_shared_and_cannot_be_rewound():
    def entry(name, count):
        builder, span = Builder(), span_tensor()
        source, total = Tensor("x", (count, 3), FLOAT32), Tensor("total", (1, 3), FLOAT32)
        last = builder.add(LastToken(), source, span)
        result = builder.add(Binary(BinaryFunction.ADD), last, total)
        states = (State(total, result, np.ones((1, 3), np.float32)),)
        return Entry(name, replace(builder.graph([source, span], [result]), states=states), count)

    model = Model(bundled(Bundle((entry("many", 4), entry("one", 1)), context=9)))
    model.run_entry("many", np.float32([[9, 9, 9], [1, 2, 3]]))
    assert model.run_entry("one", np.float32([[1, 1, 1]]))[0].tolist() == [[3, 4, 5]]
    with pytest.raises(RunError, match="reset it instead"):
        model.rewind(1)
    model.reset()
    assert model.run_entry("one", np.float32([[1, 1, 1]]))[0].tolist() == [[2, 2, 2]]


def test_an_operator_that_mixes_tokens_is_refused():
    builder, source = Builder(), Tensor("x", (4, 4), FLOAT32)
    result = builder.add(Transpose((1, 0)), source, name="mixer")
    entry = Entry("main", builder.graph([source, span_tensor()], [result]), 4)
    with pytest.raises(GraphError, match="'mixer' in 'main' does not work token by token"):
        bundled(Bundle((entry,)))


def test_attachments_are_aligned_and_found_in_c_and_python(rng):
    attachments = {"odd": b"abc", "empty": b"", "tokenizer": bytes(range(200))}
    data = bundled(residual_bundle(rng, attachments=attachments))
    assert Model(data).attachments == attachments
    file, size = ModelFile(data, verify=True), ffi.new("size_t *")
    for name, content in attachments.items():
        found = core.pinf_attachment(file.handle, name.encode(), size)
        assert ffi.buffer(found, size[0])[:] == content
        assert int(ffi.cast("uintptr_t", found)) % 8 == 0
    assert core.pinf_attachment(file.handle, b"token", size) == ffi.NULL


def test_a_plain_model_has_one_entry_point(rng):
    model = Model(compiled(random_filter_graph(rng)))
    assert (list(model.entries), model.context, model.attachments) == (["main"], 0, {})
    given = np.ones(model.inputs[0].shape, np.int8)
    assert_same(model.run_entry("main", given), model.run(given))
    assert model.position == 0


@pytest.mark.parametrize("storage", [None, find_storage("sd")])
def test_the_budget_that_an_error_names_works(rng, storage):
    bundle = residual_bundle(rng)
    least = Tables(bundled(bundle, ram=0, storage=storage)).header.ram_bytes
    with pytest.raises(ConversionError, match=f"--ram {least} is the smallest"):
        bundled(bundle, ram=least - 1, storage=storage)
    assert Tables(bundled(bundle, ram=least, storage=storage)).header.ram_bytes <= least
