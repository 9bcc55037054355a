"""Write the sample app's assets: the converted demo model, its pictures and the host's outputs."""

import argparse
import shutil
from pathlib import Path

import numpy as np
from programs import ROOT

from picoinfer.converters import convert
from picoinfer.quant.inputs import read_inputs
from picoinfer.runtime import Model

_DEMO = ROOT / "cli/demo_data"
_MIXTURES = 28


def write_assets(folder: Path) -> None:
    for name in ("models", "pictures", "selftest"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name in ("labels.txt", "NOTICE.txt"):
        shutil.copyfile(_DEMO / name, folder / name)
    pictures = sorted(_DEMO.glob("*.png"))
    for picture in pictures:
        shutil.copyfile(picture, folder / "pictures" / picture.name)

    source, models = _DEMO / "fashion.tflite", folder / "models"
    convert(source).save(models / "plain.pinf")
    convert(source, ram="min", stream_input=True).save(models / "streamed-input.pinf")
    convert(source, stream_weights=True).save(models / "streamed-weights.pinf")
    _write_self_test(models / "plain.pinf", pictures, folder / "selftest")


def _write_self_test(model_path: Path, pictures: list[Path], folder: Path) -> None:
    with Model(model_path) as model:
        clear = np.stack([read_inputs([path], model.inputs)[0].array for path in pictures])
        # A clear picture saturates the softmax, which would hide small errors. A mixture does not.
        shares = np.random.default_rng(0).dirichlet(np.ones(len(clear)), _MIXTURES)
        mixed = np.rint(np.tensordot(shares, clear, 1)).astype(clear.dtype)
        inputs = np.concatenate([clear, mixed])
        outputs = np.stack([model.run(array)[0] for array in inputs])
    inputs.tofile(folder / "inputs.bin")
    outputs.tofile(folder / "outputs.bin")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_assets(parser.parse_args().folder)
