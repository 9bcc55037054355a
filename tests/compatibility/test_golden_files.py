from itertools import groupby

import golden
import numpy as np
import pytest
from graphs import assert_same

from picoinfer.runtime import Model, TextModel
from picoinfer.runtime.schema.operations import all_operations

# Activations that are quantized as they run may round the other way on another ISA.
QUANTIZED_AS_THEY_RUN = ("dense_grouped", "quantize_blocks", "hybrid", "attention")


def negate(call):
    np.negative(call.inputs[0], out=call.outputs[0])


@pytest.mark.parametrize("name", golden.names())
@pytest.mark.parametrize(("kernels", "threads"), [("portable", 1), ("best", 2)])
def test_a_released_file_gives_its_outputs(name, kernels, threads):
    data, runs = golden.load(name)
    model = Model(data, threads, kernels=kernels, npu="off", custom_ops={"Negate": negate})
    assert model.describe().file_bytes == len(data)
    is_loose = any(part in form for form in golden.forms(data) for part in QUANTIZED_AS_THEY_RUN)
    for run in runs:
        for found, wanted in zip(model.run_entry(run.entry, *run.inputs), run.outputs, strict=True):
            if is_loose and wanted.dtype.kind == "f":
                np.testing.assert_allclose(found, wanted, atol=0.02 * np.abs(wanted).max())
            else:
                assert_same([found], [wanted])


def test_every_operation_is_in_a_golden_file():
    covered = {form.partition("-")[0] for form in golden.covered()}
    assert {operation.snake_name() for operation in all_operations().values()} - covered == set()


def test_the_npu_split_is_still_described():
    placed = Model(golden.load("npu-split")[0], npu="off").placement()
    assert [key for key, _ in groupby(each.partition for each in placed)] == [0, None, 1]


def test_the_language_model_still_has_its_tokenizer_and_chat_format():
    data, (prefill, *decodes) = golden.load("language-float")
    reply = TextModel(data).generate("Hello world", len(decodes), ignore_stop=True)
    assert "".join(reply)
    assert reply.prompt_tokens == prefill.inputs[0].ravel().tolist()
    assert reply.tokens == [run.inputs[0].item() for run in decodes]
