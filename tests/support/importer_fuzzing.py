"""Damaged source models. Each must convert and run, or get a clear error, and never hang.

    python tests/support/importer_fuzzing.py KIND FIRST_SEED SECONDS

A case is a function of its kind and its seed, so a finding can be replayed.
"""

import contextlib
import copy
import json
import random
import signal
import sys
import tempfile
import time
import traceback
import warnings
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import onnx
from checkpoints import LLAMA, QWEN2, write_checkpoint
from onnx import numpy_helper
from requirements import zoo_path
from tokenizer_files import KINDS as TOKENIZERS, tokenizer_json

from picoinfer.converters import convert
from picoinfer.converters.importers.onnx import supported_operators
from picoinfer.converters.tflite_file import parse_tflite
from picoinfer.runtime import Model, PicoinferError

HANG_SECONDS = 20
WHOLES = (0, 1, -1, 2, 3, -2, 7, 255, 1000, 65_536, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63))
REALS = (0.0, -0.0, -1.0, 0.5, 1e-40, 1e-12, 1e12, 3e38, float("inf"), float("nan"))
TFLITE_FILES = (
    "mlperf_tiny/kws_int8",
    "mlperf_tiny/kws_hybrid",
    "mlperf_tiny/resnet8_int8",
    "mlperf_tiny/sww_int8",
    "tflm/hello_world_f32",
    "tflm/micro_speech_int8",
    "tflm/mnist_lstm_f32",
    "tflm/mnist_lstm_int8",
)


class Hang(BaseException):
    pass


@cache
def tflite_file(name):
    """Its bytes, and the places of those that are not bulk weights."""
    data = zoo_path(f"models/{name}.tflite").read_bytes()
    is_table = np.ones(len(data), bool)
    for tensor in parse_tflite(data).subgraphs[0].tensors:
        if tensor.data is not None and tensor.data.nbytes > 64:
            start = data.find(tensor.data.tobytes())
            is_table[start + 8 : start + tensor.data.nbytes] = False
    return data, np.flatnonzero(is_table)


def damaged_tflite(rng, folder):
    original, places = tflite_file(rng.choice(TFLITE_FILES))
    data = bytearray(original)
    for _ in range(rng.randint(1, 6)):
        at = int(rng.choice(places))
        if rng.random() < 0.6:
            data[at] ^= 1 << rng.randrange(8)
        else:
            words = [np.array(rng.choice(WHOLES[:12]), "<i4"), np.array(rng.choice(REALS), "<f4")]
            data[at & ~3 : (at & ~3) + 4] = rng.choice(words).tobytes()
    return written(folder, data)


@cache
def onnx_cases():
    """ONNX's own node tests, with every input after the first made a constant."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        cases = collect_testcases(None)
    supported, by_operator = supported_operators(), {}
    for case in cases:
        model = copy.deepcopy(case.model)  # Other tests use these cases too.
        graph = model.graph
        if "_expanded" not in case.name and graph.node[0].op_type in supported:
            for stated, data in list(zip(graph.input, case.data_sets[0][0], strict=False))[1:]:
                if isinstance(data, np.ndarray | np.generic):
                    graph.initializer.append(numpy_helper.from_array(np.array(data), stated.name))
            by_operator.setdefault(graph.node[0].op_type, []).append(model)
    return [by_operator[name] for name in sorted(by_operator)]


def numbers_in(message):
    """Each number of a protobuf, as a container and a key."""
    for field, value in message.ListFields():
        items = value if field.is_repeated else [value]
        for index, item in enumerate(items):
            if field.message_type:
                yield from numbers_in(item)
            elif isinstance(item, int | float):
                yield (value, index) if field.is_repeated else (message, field.name)


def change_number(rng, model):
    holder, key = rng.choice(list(numbers_in(model.graph)))
    old = holder[key] if isinstance(key, int) else getattr(holder, key)
    new = rng.choice(REALS if isinstance(old, float) else (*WHOLES, old + 1, old - 1, 2 * old))
    if isinstance(key, str):
        setattr(holder, key, new)
    elif rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = new


def change_constant(rng, model):
    tensor = rng.choice([t for t in model.graph.initializer if t.data_type != t.STRING])
    values = numpy_helper.to_array(tensor).copy()
    chosen = rng.choice(REALS if values.dtype.kind == "f" else WHOLES)
    values.flat[rng.randrange(values.size)] = np.array(chosen).astype(values.dtype)
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))


def change_structure(rng, model):
    node = rng.choice(model.graph.node)
    dimensions = rng.choice(model.graph.input).type.tensor_type.shape.dim
    rng.choice(
        [
            node.input.pop,
            node.input.reverse,
            node.attribute.pop,
            dimensions.pop,
            lambda: node.input.append(rng.choice([*node.input, *node.output, ""])),
            lambda: dimensions.add(dim_value=rng.randrange(3)),
            lambda: setattr(model.opset_import[0], "version", rng.randint(6, 24)),
        ]
    )()


def damaged_onnx(rng, folder):
    model = onnx.ModelProto()
    model.CopyFrom(rng.choice(rng.choice(onnx_cases())))
    changes = (change_number, change_number, change_constant, change_structure)
    unsuitable = contextlib.suppress(IndexError, KeyError, TypeError, ValueError)
    for change in rng.choices(changes, k=rng.randint(1, 2)):
        with unsuitable, warnings.catch_warnings(action="ignore"):
            change(rng, model)
    data = bytearray(model.SerializeToString())
    if rng.random() < 0.1:
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return written(folder, data)


def change_json(rng, value):
    """Goes down to a random member, and replaces or removes it."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if value[key] and isinstance(value[key], dict | list) and rng.random() < 0.85:
        change_json(rng, value[key])
    elif rng.random() < 0.2:
        del value[key]
    else:
        others = (None, True, "", "a b", "\ud800", "(?:[a-z", [], [1, "a"], {}, {"type": "x"})
        value[key] = copy.deepcopy(rng.choice(rng.choice([WHOLES, REALS, others])))


def damaged_checkpoint(rng, folder):
    scaling = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1, "high_freq_factor": 4}
    scaling["original_max_position_embeddings"] = 16
    sizes = {"num_hidden_layers": 1, "intermediate_size": 32, "rope_scaling": scaling}
    write_checkpoint(folder, rng.choice([LLAMA, QWEN2]), shards=2, **sizes)
    path = rng.choice([*sorted(folder.iterdir()), *[folder / "config.json"] * 3])
    if path.suffix != ".json":
        data = bytearray(path.read_bytes())
        data[rng.randrange(min(len(data), 2000))] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        return folder
    content = json.loads(path.read_text())
    if path.name == "tokenizer.json":
        content = json.loads(json.dumps(tokenizer_json(rng.choice(list(TOKENIZERS)))))
    change_json(rng, content)
    path.write_text(json.dumps(content))
    return folder


def written(folder, data):
    (folder / "model").write_bytes(data)
    return folder / "model"


KINDS = {"tflite": damaged_tflite, "onnx": damaged_onnx, "checkpoint": damaged_checkpoint}


def try_source(path):
    """Whether it converted. What converts must also open, and run if it is small."""

    def hang(*_):
        raise Hang

    signal.signal(signal.SIGVTALRM, hang)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        data = convert(path).data
    except PicoinferError:
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    model = Model(data)
    description = model.describe()
    if description.ram_bytes < 2**22 and description.estimated_cycles < 10**8:
        with contextlib.suppress(PicoinferError):
            model.run(*(np.zeros(info.shape, info.dtype) for info in model.inputs))
    return True


def try_case(kind, seed):
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        return try_source(KINDS[kind](random.Random(seed), Path(folder)))


def main(kind, first_seed, seconds):
    """Prints the first seed of each finding."""
    places, converted = set(), 0
    for seed in count(int(first_seed)):
        try:
            converted += try_case(kind, seed)
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [
                f"{Path(f.filename).name}:{f.lineno}" for f in frames if ".venv" not in f.filename
            ]
            if (place := " ".join(own[-3:])) not in places:
                print(seed, f"{error!r:.200}", place, flush=True)
            places.add(place)
        if time.process_time() > float(seconds):
            break
    print(f"Up to seed {seed}: {converted} converted, and {len(places)} findings.")
    return bool(places)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
