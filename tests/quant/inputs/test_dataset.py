import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

from picoinfer.quant.inputs import DataError, Preprocessing
from picoinfer.quant.inputs.dataset import CALIBRATION_WORDS, TEST_WORDS, open_dataset
from picoinfer.quant.inputs.truth import find_truth
from picoinfer.runtime.tensors import TensorInfo


def spec(name, *shape, dtype=np.float32, scale=0.0):
    return TensorInfo(name, shape, np.dtype(dtype), scale, 0)


IMAGE = spec("image", 1, 3, 8, 6)
CLEAN = np.random.default_rng(0).standard_normal((5, 3, 8, 6)).astype(np.float32)


def opened(source, *specs, words=CALIBRATION_WORDS, **preprocessing):
    return open_dataset(source, specs or [IMAGE], Preprocessing(**preprocessing), words)


def read(source, *specs, **keywords):
    samples = opened(source, *specs, **keywords).samples
    columns = [np.concatenate(column) for column in zip(*samples, strict=True)]
    return columns[0] if len(columns) == 1 else columns


def saved(folder, array):
    np.save(folder / "data.npy", array)
    return folder / "data.npy"


@pytest.mark.parametrize(
    "odd",
    [CLEAN.astype(np.float64), np.asfortranarray(CLEAN), CLEAN.astype(">f4"), CLEAN[:, None]],
    ids=["float64", "fortran", "big-endian", "batch axis twice"],
)
def test_odd_arrays_are_as_the_clean_one(tmp_path, odd):
    np.savez_compressed(tmp_path / "data.npz", odd)
    for source in (odd, saved(tmp_path, odd), tmp_path / "data.npz", list(odd), iter(odd)):
        np.testing.assert_array_equal(read(source), CLEAN, strict=True)


def test_a_folder_of_arrays_may_hold_single_samples_and_stacks(tmp_path):
    np.save(tmp_path / "a.npy", CLEAN[0])
    np.save(tmp_path / "b.npy", CLEAN[1:4])
    np.savez(tmp_path / "c.npz", image=CLEAN[4:])
    samples = opened(tmp_path).samples
    np.testing.assert_array_equal(read(tmp_path), CLEAN)
    np.testing.assert_array_equal([each[0][0] for each in samples.read([0, 2, 4])], CLEAN[::2])


def test_an_archive_gives_the_part_that_suits_the_purpose(tmp_path):
    path = tmp_path / "set.npz"
    np.savez(path, x_test=CLEAN[:2], y_test=[4, 1], x_calib=CLEAN[2:], y_calib=[0, 0, 0])
    np.testing.assert_array_equal(read(path), CLEAN[2:])
    np.testing.assert_array_equal(read(f"{path}:x_test"), CLEAN[:2])
    assert find_truth(opened(path, words=TEST_WORDS), 5, None).tolist() == [4, 1]
    np.savez(path, first=CLEAN, second=CLEAN)
    with pytest.raises(DataError, match=r"Name one, as in .*set.npz:first"):
        read(path)


def test_several_inputs_go_by_name_and_a_single_value_serves_every_sample(tmp_path):
    rate = spec("rate", 1, dtype=np.int64)
    np.savez(tmp_path / "two.npz", rate=np.array(16000), image=CLEAN)
    for source in (tmp_path / "two.npz", [(each, 16000) for each in CLEAN]):
        images, rates = read(source, IMAGE, rate)
        np.testing.assert_array_equal(images, CLEAN)
        assert rates.tolist() == [16000] * 5
    with pytest.raises(DataError, match="as many samples each"):
        read({"image": CLEAN, "rate": [1, 2]}, IMAGE, rate)
    with pytest.raises(DataError, match="an array under each input's name"):
        read(saved(tmp_path, CLEAN), IMAGE, rate)


def test_uint8_arrays_are_pictures_once_their_scaling_is_given():
    pixels = np.random.default_rng(0).integers(256, size=(4, 8, 6, 3), dtype=np.uint8)
    expected = (pixels.transpose(0, 3, 1, 2) - 100.0) / 50
    for source in (pixels, pixels.transpose(0, 3, 1, 2)):
        np.testing.assert_allclose(read(source, mean=(100,), std=(50,)), expected, rtol=1e-6)


def test_a_messy_folder_is_as_the_clean_one_and_skipped_files_are_counted(tmp_path):
    grey = np.random.default_rng(0).integers(256, size=(8, 6), dtype=np.uint8)
    upright = Image.fromarray(grey).convert("RGB")
    for name in ("cats", "dogs é"):
        (tmp_path / name).mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "cats/turned.png", exif=exif)
    upright.convert("RGBA").save(tmp_path / "cats/alpha.PNG")
    upright.convert("L").save(tmp_path / "dogs é/grey.JPG", quality=100)
    upright.convert("CMYK").save(tmp_path / "dogs é/print.jpeg", quality=100)
    (tmp_path / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (tmp_path / "cats/Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
    np.testing.assert_allclose(
        read(tmp_path, std=(1,)), np.broadcast_to(grey, (4, 3, 8, 6)), atol=2
    )
    assert "Skipped 2 files" in list(opened(tmp_path).notes)[-1]
    assert find_truth(opened(tmp_path), 2, None).tolist() == [0, 0, 1, 1]
    assert find_truth(opened(tmp_path), 3, None) is None


def test_a_folder_of_sounds_is_brought_to_one_rate(tmp_path):
    for name, rate in (("a.wav", 16000), ("b.WAV", 44100)):
        tone = np.sin(2 * np.pi * 440 * np.arange(rate) / rate) / 2
        wavfile.write(tmp_path / name, rate, np.stack([tone, tone], 1).astype(np.float32))
    first, second = read(tmp_path, spec("sound", 1, 4000))
    np.testing.assert_allclose(second[100:], first[100:], atol=0.01)


def test_labels_come_from_a_table_an_array_or_class_names(tmp_path):
    for name in ("b/one.png", "a/two.png"):
        (tmp_path / "test" / name).parent.mkdir(parents=True)
        Image.new("RGB", (6, 8)).save(tmp_path / "test" / name)
    dataset = opened(tmp_path / "test")
    (tmp_path / "names.txt").write_bytes(b"\xef\xbb\xbfc\r\nb\r\n\r\na\r\n")
    assert find_truth(dataset, 3, tmp_path / "names.txt").tolist() == [2, 1]
    assert find_truth(dataset, 3, saved(tmp_path, np.eye(3)[[1, 0]])).tolist() == [1, 0]
    (tmp_path / "labels.csv").write_text("file,label\ntest/b/one.png,0\ntest/a/two.png,2\n")
    assert find_truth(dataset, 3, None).tolist() == [2, 0]
    with pytest.raises(DataError, match="3 labels for 2 samples"):
        find_truth(dataset, 3, saved(tmp_path, [0, 1, 2]))
    with pytest.raises(DataError, match="no class from 0 to 2"):
        find_truth(dataset, 3, saved(tmp_path, [0, 7]))


def with_value(value):
    array = CLEAN.astype(np.float64)
    array[3, 1, 2, 2] = value
    return array


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (CLEAN[:0], "is empty"),
        (with_value(np.nan), "Sample 3 of .* holds NaN"),
        (with_value(1e300), "Sample 3 of .* infinite"),
        (CLEAN.transpose(0, 2, 3, 1), "NHWC and the model NCHW"),
        (CLEAN[:, :, :4], r"shape \[5, 3, 4, 6\], which does not suit input 'image'"),
        (CLEAN.astype(np.uint8), "uint8 values .* --mean and --std"),
        (CLEAN.astype(np.int8), "int8 values .* save them as float32"),
        (np.array([{"a": 1}]), "pickled"),
    ],
)
def test_bad_data_is_refused_with_the_cause(tmp_path, array, message):
    with pytest.raises(DataError, match=message):
        read(saved(tmp_path, array))


def test_floats_for_a_quantized_input_are_refused():
    with pytest.raises(DataError, match="Give stored values"):
        read(CLEAN, spec("image", 1, 3, 8, 6, dtype=np.int8, scale=0.5))


def test_missing_empty_and_cut_off_data_is_refused(tmp_path):
    with pytest.raises(DataError, match="holds no pictures"):
        read(tmp_path)
    with pytest.raises(DataError, match="does not exist"):
        read(tmp_path / "none")
    with pytest.raises(DataError, match="is empty"):
        read([])
    np.savez(tmp_path / "data.npz", CLEAN)
    for path in (saved(tmp_path, CLEAN), tmp_path / "data.npz"):
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(DataError, match="cut off"):
            read(path)
