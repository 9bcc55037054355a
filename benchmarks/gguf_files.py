"""A Llama or Qwen2 checkpoint as the files that llama.cpp runs.

Needs `pip install gguf llama-cpp-python safetensors ml_dtypes`, and nothing of picoinfer:
python benchmarks/gguf_files.py CHECKPOINT_FOLDER OUTPUT_FOLDER [F16 Q8_0 Q4_0]
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16
import numpy as np
from safetensors import safe_open

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "qwen2": gguf.MODEL_ARCH.QWEN2}
PRETOKENIZERS = {"llama": "smollm", "qwen2": "qwen2"}


@llama_cpp.llama_log_callback
def _discard(*_: object) -> None:
    pass


def silence_llama() -> None:
    llama_cpp.llama_log_set(_discard, None)


def gguf_file(checkpoint: Path, folder: Path, kind: str) -> Path:
    """Made unless it is in `folder` already. llama.cpp quantizes, with no importance matrix."""
    path = folder / f"{checkpoint.resolve().name}.{kind}.gguf"
    if not path.exists():
        partial = path.with_suffix(".partial")
        if kind == "F16":
            _write_float16(checkpoint, partial)
        else:
            _quantize(gguf_file(checkpoint, folder, "F16"), partial, kind)
        partial.replace(path)
    return path


def _quantize(source: Path, destination: Path, kind: str) -> None:
    silence_llama()
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    paths = os.fsencode(source), os.fsencode(destination)
    if llama_cpp.llama_model_quantize(*paths, ctypes.byref(options)):
        raise SystemExit(f"llama.cpp cannot quantize {source} to {kind}.")


def _write_float16(checkpoint: Path, path: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_text())
    family = config["model_type"]
    if family not in ARCHITECTURES or config.get("rope_scaling"):
        raise SystemExit(f"{checkpoint} is not a Llama or Qwen2 model with plain RoPE.")
    writer = gguf.GGUFWriter(path, family)
    _describe(writer, config)
    _add_vocabulary(writer, checkpoint, config)
    names = gguf.get_tensor_name_map(ARCHITECTURES[family], config["num_hidden_layers"])
    for shard in sorted(checkpoint.glob("*.safetensors")):
        with safe_open(shard, "numpy") as tensors:
            for name in sorted(tensors.keys()):
                values = tensors.get_tensor(name).astype(np.float32)
                if family == "llama" and (".q_proj." in name or ".k_proj." in name):
                    values = _pair_for_rope(values, config)
                writer.add_tensor(
                    names.get_name(name, try_suffixes=(".weight", ".bias")),
                    values.astype(np.float16) if values.ndim == 2 else values,
                )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _pair_for_rope(rows: np.ndarray, config: dict[str, Any]) -> np.ndarray:
    """For Llama, llama.cpp rotates neighbours; the checkpoint rotates a head's two halves."""
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    return rows.reshape(-1, 2, half, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)


def _add_vocabulary(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text())
    added = {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()} | added
    numbers = range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRETOKENIZERS[config["model_type"]])
    writer.add_token_list([texts.get(number, f"[PAD{number}]") for number in numbers])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if number in added else gguf.TokenType.NORMAL for number in numbers]
    )
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kinds", nargs="*", default=["Q4_0"])
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for kind in arguments.kinds:
        print(gguf_file(arguments.checkpoint, arguments.folder, kind))


if __name__ == "__main__":
    main()
