"""Encoders beside ONNX Runtime: accuracy, speed and RAM, and DeiT-Tiny on a Cortex-M55.

    python benchmarks/encoders.py text [--model FOLDER] [--tokens 128] [--seconds 3]
    python benchmarks/encoders.py deit

`text` needs `tokenizers`. It takes a folder with onnx/model.onnx and tokenizer.json, and by default
fetches Xenova/all-MiniLM-L6-v2. It calibrates on the zoo's calib.txt and tests on test.txt. The
exit status is 1 where a cosine similarity misses its target, or the board's bits differ.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from timing import best_times, processor
from zoo import ZOO, present

from picoinfer.converters import convert
from picoinfer.graph import Array
from picoinfer.platforms.emulation import emulate
from picoinfer.runtime import Model

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

TEXT = ZOO / "data" / "wikitext2"
HUB_MODEL = "Xenova/all-MiniLM-L6-v2"
TARGETS = {"picoinfer float": 0.9999, "picoinfer int8": 0.99}

Feeds = dict[str, Array]
Runner = Callable[[Feeds], Sequence[Array]]


def passages(text: Path, folder: Path, names: list[str], tokens: int, count: int) -> list[Feeds]:
    """Runs of one to six sentences, cut or padded to `tokens`."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    sentences = text.read_text().replace("<unk> ", "").split(" . ")
    made = []
    for index, start in enumerate(np.linspace(0, len(sentences) - 6, count).astype(int)):
        encoding = tokenizer.encode(" . ".join(sentences[start : start + 1 + index % 6]) + " .")
        *kept, last = np.array(encoding.ids)[np.array(encoding.attention_mask) == 1]
        used = [*kept[: tokens - 1], last]
        ids, mask = np.zeros((2, 1, tokens), np.int64)
        ids[0, : len(used)], mask[0, : len(used)] = used, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        made.append({name: given[name] for name in names})
    return made


def peer(path: Path, threads: int) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Idle threads that spin would take the cores from the next contender.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return partial(onnxruntime.InferenceSession(path, options).run, None)


def ours(data: bytes, threads: int) -> Runner:
    model = Model(data, threads)
    return lambda feeds: model.run(**feeds)


def cosines(actual: Array, expected: Array) -> Array:
    lengths = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    return np.asarray((actual * expected).sum(-1) / lengths)


def unpadded(run: Runner, tests: list[Feeds]) -> list[Array]:
    return [run(each)[0][each["attention_mask"] == 1].astype(np.float64) for each in tests]


def compare_text(folder: Path, tokens: int, count: int, seconds: float) -> bool:
    from onnxruntime.quantization import quantize_dynamic

    path = folder / "onnx" / "model.onnx"
    names = [each.name for each in onnxruntime.InferenceSession(path).get_inputs()]
    calibration, tests = (
        passages(present([TEXT / name])[0], folder, names, tokens, count)
        for name in ("calib.txt", "test.txt")
    )
    shape = dict.fromkeys(names, (1, tokens))
    files = {
        "picoinfer float": convert(path, shape=shape).data,
        "picoinfer int8": convert(path, shape=shape, quantize="int8", calibration=calibration).data,
    }
    with tempfile.TemporaryDirectory() as scratch:
        dynamic = Path(scratch, "dynamic.onnx")
        quantize_dynamic(path, dynamic)
        sources = {"ONNX Runtime float": path, "ONNX Runtime dynamic int8": dynamic}
        runners = {name: [peer(each, n) for n in (1, 2)] for name, each in sources.items()}
    runners |= {name: [ours(data, n) for n in (1, 2)] for name, data in files.items()}
    timed = [partial(run, tests[0]) for pair in runners.values() for run in pair]
    times = np.reshape(best_times(timed, seconds), (-1, 2)) * 1e3

    exact, is_met = unpadded(runners["ONNX Runtime float"][0], tests), True
    lengths = list(map(len, exact))
    print(f"{processor()}; {count} passages of {min(lengths)} to {max(lengths)} tokens")
    print("| | token, mean | token, least | pooled, mean | pooled, least | 1 thread | 2 threads |")
    for (name, (run, _)), (one, two) in zip(runners.items(), times, strict=True):
        results = unpadded(run, tests)
        each = cosines(np.concatenate(results), np.concatenate(exact))
        pooled = cosines(*(np.array([x.mean(0) for x in side]) for side in (results, exact)))
        figures = (each.mean(), each.min(), pooled.mean(), pooled.min())
        cells = " | ".join(f"{figure:.6f}" for figure in figures)
        print(f"| {name} | {cells} | {one:.1f} ms | {two:.1f} ms |")
        is_met &= min(each.mean(), pooled.min()) >= TARGETS.get(name, -1)
    for name, data in files.items():
        print(f"{name}: file {len(data):,} B, RAM {Model(data).describe().ram_bytes:,} B")
    return is_met


def run_deit() -> bool:
    from encoder_models import vision_transformer

    image, *calibration = np.random.default_rng(0).standard_normal((9, 1, 3, 224, 224), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "deit.onnx")
        path.write_bytes(vision_transformer().SerializeToString())
        data = convert(
            path,
            target="cortex-m55",
            ram="320K",
            quantize="int8",
            io="int8",
            calibration=calibration,
        ).data
        (exact,) = peer(path, 1)({"image": image})
    host = Model(data)
    source, logits = host.inputs[0], host.outputs[0]
    stored = np.rint(image / source.scale + source.zero_point).clip(-128, 127).astype(np.int8)
    (expected,), result = host.run(stored), emulate(data, [stored], board="mps3-an547")
    is_same = np.array_equal(result.outputs[0], expected)
    print(f"file {len(data):,} B, RAM {result.ram_bytes:,} B, stack {result.stack_bytes:,} B")
    print(f"code {result.code_bytes:,} B, {result.instructions:,} instructions (emulated)")
    for kernel in dict.fromkeys(layer.kernel for layer in result.layers):
        spent = sum(layer.instructions for layer in result.layers if layer.kernel == kernel)
        print(f"  {kernel}: {spent:,}")
    similarity = cosines(expected.astype(float) - logits.zero_point, exact).item()
    print(f"the host's bits: {is_same}; cosine similarity with ONNX Runtime: {similarity:.4f}")
    return is_same


def main() -> int:
    parser = argparse.ArgumentParser(description="Encoders beside ONNX Runtime.")
    parser.add_argument("task", choices=["text", "deit"])
    parser.add_argument("--model", type=Path, help="a folder; by default the hub's MiniLM")
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--passages", type=int, default=100, help="to calibrate, and to test")
    parser.add_argument("--seconds", type=float, default=3, help="of timing")
    options = parser.parse_args()
    if options.task == "deit":
        return 0 if run_deit() else 1
    if options.model is None:
        from huggingface_hub import hf_hub_download

        files = [hf_hub_download(HUB_MODEL, name) for name in ("onnx/model.onnx", "tokenizer.json")]
        options.model = Path(files[1]).parent
    is_met = compare_text(options.model, options.tokens, options.passages, options.seconds)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
