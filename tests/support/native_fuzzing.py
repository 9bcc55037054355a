"""libFuzzer on the core and on the tokenizer, with ASan and UBSan.

    python tests/support/native_fuzzing.py model|tokenizer -max_total_time=600

Other flags go to libFuzzer too. The corpus and any findings stay in build/fuzz.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import golden
from checkpoints import CHAT_TEMPLATE
from requirements import ROOT
from tokenizer_files import KINDS, PASSAGES, tokenizer_json, write_tokenizer

from picoinfer.converters.text import text_attachments

BUILD = ROOT / "build" / "fuzz"


def model_seeds():
    return (golden.load(name)[0] for name in golden.names())


def tokenizer_seeds():
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as name:
            template = CHAT_TEMPLATE.replace("['content']", "['content'] | trim")
            folder = write_tokenizer(Path(name), tokenizer_json(kind), chat_template=template)
            tables = text_attachments(folder)["tokenizer"]
        for passage in PASSAGES:
            text = f" <left> {passage}<right> <s>".encode()
            yield tables + text.ljust(255) + bytes([len(text)])


SEEDS = {"model": model_seeds, "tokenizer": tokenizer_seeds}


def command(target, corpus, tuned=True):
    """Builds a fuzzer, and adds its seeds to a corpus."""
    options = ["-DCMAKE_C_COMPILER=clang-19", "-DCMAKE_BUILD_TYPE=None"]
    options.append(f"-DPICOINFER_TUNED={'ON' if tuned else 'OFF'}")
    subprocess.run(["cmake", "-S", ROOT / "tests/fuzz", "-B", BUILD, *options], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--parallel", "2"], check=True)
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    return [BUILD / f"fuzz_{target}", corpus, f"-artifact_prefix={BUILD}/", "-timeout=60"]


if __name__ == "__main__":
    target, *flags = sys.argv[1:]
    sys.exit(subprocess.call([*command(target, BUILD / f"{target}-corpus"), *flags]))
