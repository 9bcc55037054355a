"""The float logits of a converted checkpoint beside those of transformers.

python benchmarks/language_parity.py FOLDER... --peer-python PYTHON_WITH_TRANSFORMERS
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from picoinfer.converters import convert
from picoinfer.runtime import TextModel

TOKENS = 200
_PEER = """
import sys, numpy, torch, transformers
transformers.logging.disable_progress_bar()
for folder, path in zip(sys.argv[1::2], sys.argv[2::2]):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        numpy.save(path, model(torch.from_numpy(numpy.load(path))[None]).logits[0].numpy())
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--peer-python", default=sys.executable, help="has transformers and torch")
    options = parser.parse_args()
    text = Path(__file__).with_name("language_chats.json").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        ours, arguments = [], []
        for index, folder in enumerate(options.folders):
            model = TextModel(convert(folder).data)
            tokens = model.encode(text)[: min(TOKENS, model.context)]
            ours.append(model.logits(tokens))
            arguments += [folder, Path(scratch, f"{index}.npy")]
            np.save(arguments[-1], tokens)
        subprocess.run([options.peer_python, "-c", _PEER, *arguments], check=True)
        print("| checkpoint | largest logit | largest difference |\n|---|--:|--:|")
        for folder, logits, path in zip(options.folders, ours, arguments[1::2], strict=True):
            difference = np.abs(logits - np.load(path)).max()
            print(f"| {folder.name} | {np.abs(logits).max():.1f} | {difference:.1e} |")


if __name__ == "__main__":
    main()
