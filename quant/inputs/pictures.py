"""Pictures: upright, on white, resized and scaled for an image input."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from ...graph import Array, DType
from .files import DataFile
from .preprocessing import Preprocessing, Resize
from .sample import DataError, InputSpec, Sample, describe_input, real_range, store

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_COLOUR_NAMES = {1: "grey", 3: "RGB", 4: "RGBA"}
_RESIZED = {Resize.STRETCH: "stretched", Resize.CROP: "cropped", Resize.PAD: "padded"}
_FILTER = Image.Resampling.BILINEAR
# A grid is often one step short of the range that it was made for.
_CLIPPING_ALLOWANCE = 0.02


@dataclass(frozen=True)
class Frame:
    height: int
    width: int
    channels: int
    channels_first: bool = False


def read_picture(file: DataFile, spec: InputSpec, preprocessing: Preprocessing) -> Sample:
    frame = frame_of(file.name, spec)
    return _prepared(_decode(file), file.name, frame, spec, preprocessing)


def holds_pixels(dtype: DType, spec: InputSpec, preprocessing: Preprocessing) -> bool:
    """Whether an array is a picture. Only --mean and --std say so: nothing is cast silently."""
    return dtype == np.uint8 and spec.dtype != np.uint8 and preprocessing.scales_pixels


def read_pixels(pixels: Array, name: str, spec: InputSpec, preprocessing: Preprocessing) -> Sample:
    """An RGB or grey picture as uint8, with its channels last or where the input has them."""
    frame = frame_of(name, spec)
    if pixels.ndim == 3 and pixels.shape[2] not in _MODES:
        pixels = pixels.transpose(1, 2, 0)
    plain = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    return _prepared(Image.fromarray(plain).convert("RGBA"), name, frame, spec, preprocessing)


def _prepared(
    picture: Image.Image, name: str, frame: Frame, spec: InputSpec, preprocessing: Preprocessing
) -> Sample:
    picture = _with_channels(picture, frame.channels)
    steps = []
    if picture.size != (frame.width, frame.height):
        steps.append(
            f"{picture.width}x{picture.height} {_RESIZED[preprocessing.resize]} "
            f"to {frame.width}x{frame.height}"
        )
        picture = _resized(picture, frame, preprocessing.resize)
    pixels = np.asarray(picture).reshape(frame.height, frame.width, frame.channels)
    colours = _COLOUR_NAMES[frame.channels]
    if preprocessing.bgr and frame.channels >= 3:
        pixels = pixels[..., [2, 1, 0, 3][: frame.channels]]
        colours = colours.replace("RGB", "BGR")
    steps.append(f"{colours}, channels first" if frame.channels_first else colours)
    if preprocessing.scales_pixels:
        values, scaling = _normalized(pixels, spec, preprocessing)
    else:
        values, scaling = _scaled_by_type(pixels, spec)
    if frame.channels_first:
        values = values.transpose(2, 0, 1)
    return Sample(np.ascontiguousarray(values).reshape(spec.shape), name, (*steps, scaling))


def frame_of(name: str, spec: InputSpec) -> Frame:
    shape = spec.shape
    if spec.dtype.kind != "b" and math.prod(shape[:-3]) == 1:
        match shape[-3:]:
            case (height, width, channels) if channels in _MODES and min(height, width) > 1:
                return Frame(height, width, channels)
            case (channels, height, width) if channels in _MODES and min(height, width) > 1:
                return Frame(height, width, channels, channels_first=channels > 1)
            case (height, width) if min(height, width) > 1:
                return Frame(height, width, 1)
    raise DataError(
        f"{name} is a picture, but {describe_input(spec)} is not one image "
        "of 1, 3 or 4 channels. Give a .npy of that shape."
    )


def _decode(file: DataFile) -> Image.Image:
    """The picture as a viewer shows it, in 8-bit RGBA."""
    try:
        with warnings.catch_warnings(), file.open_picture() as opened:
            warnings.simplefilter("ignore")  # Pillow warns of odd EXIF data, which does no harm.
            picture = ImageOps.exif_transpose(opened) or opened
            picture.load()
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise DataError(f"{file.name} is a damaged picture ({error}). Copy it again.") from None
    if picture.mode == "F" or picture.mode.startswith("I"):
        picture = _deep_grey_to_bytes(file, picture)
    return picture.convert("RGBA")


def _deep_grey_to_bytes(file: DataFile, picture: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip these at 255 rather than scale them."""
    values = np.asarray(picture, np.float64)
    white = 1 if picture.mode == "F" else 65535
    if not np.all((values >= 0) & (values <= white)):
        raise DataError(f"{file.name} has pixels outside 0 to {white}. Give its values as a .npy.")
    return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))


def _with_channels(picture: Image.Image, channels: int) -> Image.Image:
    if channels == 4:
        return picture
    paper = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(paper, picture).convert(_MODES[channels])


def _resized(picture: Image.Image, frame: Frame, mode: Resize) -> Image.Image:
    size = (frame.width, frame.height)
    if mode is Resize.STRETCH:
        return picture.resize(size, _FILTER)
    if mode is Resize.CROP:
        return ImageOps.fit(picture, size, _FILTER)
    ratio = min(frame.width / picture.width, frame.height / picture.height)
    width, height = (max(round(side * ratio), 1) for side in picture.size)
    canvas = Image.new(picture.mode, size)
    corner = ((frame.width - width) // 2, (frame.height - height) // 2)
    canvas.paste(picture.resize((width, height), _FILTER), corner)
    return canvas


def _scaled_by_type(pixels: Array, spec: InputSpec) -> tuple[Array, str]:
    """An 8-bit input was calibrated to span the pixels' range, whatever its real values are."""
    if spec.dtype == np.int8:
        return (pixels.astype(np.int16) - 128).astype(np.int8), "pixel - 128"
    if spec.dtype == np.uint8 or (spec.dtype.kind != "f" and not spec.scale):
        return pixels.astype(spec.dtype), "pixels as they are"
    takes_whole_pixels = spec.dtype.kind != "f" and real_range(spec)[1] > 200
    std = 1 if takes_whole_pixels else 255
    return store(pixels / std, spec), f"pixel / {std} (assumed: --mean and --std change it)"


def _normalized(pixels: Array, spec: InputSpec, preprocessing: Preprocessing) -> tuple[Array, str]:
    mean, std = preprocessing.mean or (0.0,), preprocessing.std or (1.0,)
    for flag, values in (("--mean", mean), ("--std", std)):
        if len(values) not in (1, pixels.shape[2]):
            raise DataError(
                f"{flag} has {len(values)} values, but {describe_input(spec)} has "
                f"{pixels.shape[2]} channel(s). Give one value, or one for each channel."
            )
    in_unit_range = max(map(abs, mean)) <= 1 and max(std) < 1
    real = ((pixels / 255 if in_unit_range else pixels) - np.array(mean)) / np.array(std)
    formula = f"({'pixel / 255' if in_unit_range else 'pixel'} - {_list(mean)}) / {_list(std)}"
    lowest, highest = real_range(spec)
    allowance = (highest - lowest) * _CLIPPING_ALLOWANCE if spec.dtype.kind != "f" else 0
    clipped = np.mean((real < lowest - allowance) | (real > highest + allowance))
    if clipped:
        formula += f" ({clipped:.0%} clipped to the input's range, {lowest:.3g} to {highest:.3g})"
    return store(np.clip(real, lowest, highest), spec), formula


def _list(values: tuple[float, ...]) -> str:
    text = ", ".join(f"{value:g}" for value in values)
    return text if len(values) == 1 else f"[{text}]"
