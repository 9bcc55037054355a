"""Files as released versions wrote them, each with the runs that it must repeat for good.

A golden file is an .npz: the model's bytes, and each run's entry point, inputs and outputs.
None is ever changed. For a new operation, this module is also a pytest plugin, which keeps the
smallest file that a passing test ran with it:

    PICOINFER_ZOO=none PYTHONPATH=tests/support pytest -p golden tests/converters/lowering
"""

from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np
import pytest
from requirements import ROOT

from picoinfer.runtime.instance import Instance
from picoinfer.runtime.schema.operations import all_operations
from picoinfer.runtime.tables import Tables

FOLDER = ROOT / "tests/compatibility/golden"
_LARGEST = 24_000


@dataclass(frozen=True)
class Run:
    entry: str
    inputs: list
    outputs: list


def save(name, data, runs):
    arrays = {"model": np.frombuffer(data, np.uint8), "entries": [run.entry for run in runs]}
    for number, run in enumerate(runs):
        arrays |= {f"{number}/input/{at}": array for at, array in enumerate(run.inputs)}
        arrays |= {f"{number}/output/{at}": array for at, array in enumerate(run.outputs)}
    with (FOLDER / f"{name}.npz").open("xb") as file:
        np.savez_compressed(file, **arrays)


def load(name):
    """The model's bytes, and its runs."""
    with np.load(FOLDER / f"{name}.npz") as arrays:

        def listed(prefix):
            keys = (f"{prefix}/{at}" for at in count())
            return [arrays[key] for key in takewhile(arrays.__contains__, keys)]

        return arrays["model"].tobytes(), [
            Run(str(entry), listed(f"{number}/input"), listed(f"{number}/output"))
            for number, entry in enumerate(arrays["entries"])
        ]


def names():
    return sorted(path.relative_to(FOLDER).as_posix()[:-4] for path in FOLDER.rglob("*.npz"))


def forms(data):
    """Each operator's operation, with the layout of its weights if that can vary."""
    for op in Tables(data).operators:
        layout = f"-{op.weight_bits}bit-{op.panel_channels}x{op.depth_group}"
        yield all_operations()[op.opcode].snake_name() + (layout if op.weight_bits else "")


def covered():
    return {form for name in names() for form in forms(load(name)[0])}


@pytest.fixture(scope="session")
def _candidates():
    found = {}
    yield found
    known = covered()
    for form, (_, data, run) in sorted(found.items()):
        if form not in known:
            save(f"operations/{form}", data, [run])
            known.update(forms(data))


@pytest.fixture(autouse=True)
def _record(_candidates, monkeypatch, request):
    runs, run_itself = [], Instance.run

    def run_and_note(instance, arrays, *entry_and_length):
        is_first, instance.has_run = not hasattr(instance, "has_run"), True
        outputs = run_itself(instance, arrays, *entry_and_length)
        if is_first and len(instance.file.entries) == 1 and len(instance.file.data) < _LARGEST:
            run = Run(instance.file.entries[0].name, [*map(np.array, arrays)], outputs)
            runs.append((bytes(instance.file.data), run))
        return outputs

    monkeypatch.setattr(Instance, "run", run_and_note)
    failures = request.session.testsfailed
    yield
    for data, run in runs if request.session.testsfailed == failures else ():
        size = len(data) + sum(array.nbytes for array in (*run.inputs, *run.outputs))
        # A file whose results hardly vary would show little.
        rank = (sum(len(np.unique(array)) for array in run.outputs) < 12, size)
        is_alone = {"custom", "npu_start"}.isdisjoint(forms(data))
        for form in forms(data) if size < _LARGEST and is_alone else ():
            if form not in _candidates or rank < _candidates[form][0]:
                _candidates[form] = rank, data, run
