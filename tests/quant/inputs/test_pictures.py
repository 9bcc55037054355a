import numpy as np
import pytest
from input_specs import Spec
from PIL import ExifTags, Image

from picoinfer.quant.inputs import DataError, Preprocessing, Resize, find_samples, read_inputs

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
GREY = PIXELS[..., 0]
RGB = Spec((1, 6, 8, 3))


@pytest.fixture
def read(tmp_path):
    def read_picture(picture, spec=RGB, preprocessing=None, *, format="PNG", **options):
        path = tmp_path / "été 1.JPG"
        picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        picture.save(path, format, **options)
        return read_inputs([path], [spec], preprocessing)[0]

    return read_picture


@pytest.mark.parametrize(
    ("mode", "format"),
    [("RGB", "PNG"), ("RGBA", "PNG"), ("CMYK", "TIFF"), ("RGB", "BMP"), ("RGB", "PPM")],
)
def test_every_colour_mode_gives_the_same_pixels(read, mode, format):
    sample = read(Image.fromarray(PIXELS).convert(mode), format=format)
    np.testing.assert_array_equal(sample.array[0], PIXELS)


def test_a_cmyk_jpeg_is_not_inverted(read):
    picture = Image.new("RGB", (8, 6), (200, 40, 10)).convert("CMYK")
    np.testing.assert_allclose(read(picture, format="JPEG").array[0, 0, 0], (200, 40, 10), atol=2)


@pytest.mark.parametrize(
    ("picture", "format"),
    [
        (Image.fromarray(GREY), "PNG"),
        (Image.fromarray(GREY).convert("LA"), "PNG"),
        (Image.fromarray(GREY).convert("P"), "GIF"),
        (Image.fromarray(GREY.astype(np.uint16) * 257), "PNG"),
        (Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")), "TIFF"),
        (Image.fromarray(GREY / np.float32(255)), "TIFF"),
    ],
)
def test_grey_of_any_depth_fills_all_three_channels(read, picture, format):
    np.testing.assert_array_equal(read(picture, format=format).array[0], np.dstack([GREY] * 3))


def test_colour_becomes_luma_for_a_grey_input(read):
    luma = PIXELS @ [0.299, 0.587, 0.114]
    for shape in [(1, 6, 8, 1), (1, 1, 6, 8), (1, 6, 8), (6, 8)]:
        array = read(PIXELS, Spec(shape)).array
        assert array.shape == shape
        np.testing.assert_allclose(array.reshape(6, 8), luma, atol=0.51)


def test_transparency_shows_white_unless_the_model_takes_alpha(read):
    clear = Image.new("RGBA", (8, 6), (9, 9, 9, 0))
    assert np.all(read(clear).array == 255)
    assert read(clear, Spec((1, 6, 8, 4))).array[0, 0, 0].tolist() == [9, 9, 9, 0]


def test_exif_rotation_is_undone(read):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    np.testing.assert_array_equal(read(np.rot90(PIXELS), exif=exif).array[0], PIXELS)


def test_the_layout_is_told_from_the_shape(read):
    sample = read(PIXELS, Spec((1, 3, 6, 8)), Preprocessing(bgr=True))
    np.testing.assert_array_equal(sample.array[0], PIXELS.transpose(2, 0, 1)[::-1])
    assert "BGR, channels first" in sample.steps


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (Spec(RGB.shape, "int8", 1 / 127, 0), PIXELS.astype(int) - 128),
        (Spec(RGB.shape, "uint8", 1 / 128, 128), PIXELS),
        (Spec(RGB.shape, "int32"), PIXELS),
        (Spec(RGB.shape, "int16", 1 / 25500), PIXELS.astype(int) * 100),
        (Spec(RGB.shape, "int16", 1 / 128), PIXELS.astype(int) * 128),
        (Spec(RGB.shape, "float32"), PIXELS / 255),
    ],
)
def test_the_input_type_decides_the_default_scaling(read, spec, expected):
    array = read(PIXELS, spec).array
    assert array.dtype == spec.dtype
    np.testing.assert_allclose(array[0], expected, rtol=1e-6)


def test_mean_and_std_may_be_on_either_scale(read):
    mean, std = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    for unit in (1, 255):
        options = Preprocessing(tuple(mean * unit), tuple(std * unit))
        array = read(PIXELS, Spec(RGB.shape, "float32"), options).array
        np.testing.assert_allclose(array[0], (PIXELS / 255 - mean) / std, atol=1e-6)


def test_normalized_pixels_are_quantized_and_clipping_is_reported(read):
    spec = Spec(RGB.shape, "int8", 1 / 128, 0)
    fitting = read(PIXELS, spec, Preprocessing((128,), (128,)))
    np.testing.assert_array_equal(fitting.array[0], PIXELS.astype(int) - 128)
    assert fitting.steps[-1] == "(pixel - 128) / 128"
    assert "clipped" in read(PIXELS, spec, Preprocessing((0,), (1,))).steps[-1]


@pytest.mark.parametrize(
    ("mode", "corner", "middle_left"),
    [(Resize.STRETCH, 50, 50), (Resize.CROP, 200, 200), (Resize.PAD, 0, 50)],
)
def test_resize_modes(read, mode, corner, middle_left):
    wide = np.full((32, 96), 50, np.uint8)
    wide[:, 24:72] = 200
    array = read(wide, Spec((16, 16)), Preprocessing(resize=mode)).array
    assert (array[0, 0], array[8, 0], array[8, 8]) == (corner, middle_left, 200)


def test_unsuitable_requests_name_the_cause(read):
    with pytest.raises(DataError, match="is not one image"):
        read(PIXELS, Spec((1, 640)))
    with pytest.raises(DataError, match="--mean has 2 values"):
        read(PIXELS, RGB, Preprocessing(mean=(1, 2)))
    with pytest.raises(DataError, match="--std must be above 0"):
        Preprocessing(std=(0,))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "BMP"])
@pytest.mark.parametrize("kept", [0.05, 0.7])
def test_a_cut_off_picture_is_refused(tmp_path, format, kept):
    path = tmp_path / "cut"
    Image.fromarray(np.tile(PIXELS, (9, 9, 1))).save(path, format)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(DataError, match="damaged"):
        read_inputs([path], [RGB])


def test_a_folder_gives_its_pictures_and_counts_the_rest(tmp_path):
    (tmp_path / "cats").mkdir()
    for name in ("cats/b.JPG", "a.png", "cats/._b.JPG"):
        Image.fromarray(PIXELS).save(tmp_path / name, "PNG")
    for name in (".DS_Store", "cats/Thumbs.db"):
        (tmp_path / name).write_bytes(b"\0\1junk")
    found = find_samples(tmp_path)
    assert [path.name for path in found.paths] == ["a.png", "b.JPG"]
    assert len(found.skipped) == 3
