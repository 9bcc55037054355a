import wave

import numpy as np
import pytest
from input_specs import Spec
from scipy.io import wavfile

from picoinfer.quant.inputs import DataError, Preprocessing, read_inputs

WAVEFORM = Spec((1, 1600), "float32")


def tone(rate, seconds=0.1):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


def write_pcm(path, samples, rate=16000, width=2, channels=1):
    steps = np.rint(np.repeat(samples, channels) * 2 ** (8 * width - 1)) + 128 * (width == 1)
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, width, rate, 0, "NONE", ""))
        file.writeframes(steps.astype("<i4").view(np.uint8).reshape(-1, 4)[:, :width].tobytes())
    return path


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("channels", [1, 2])
def test_every_pcm_width_gives_the_same_waveform(tmp_path, width, channels):
    path = write_pcm(tmp_path / "a", tone(16000), width=width, channels=channels)
    [sample] = read_inputs([path], [WAVEFORM])
    np.testing.assert_allclose(sample.array[0], tone(16000), atol=2.0 ** (1 - 8 * width) + 1e-7)


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_float_sound_at_another_rate_is_resampled(tmp_path, rate):
    wavfile.write(tmp_path / "a.wav", rate, tone(rate).astype(np.float32))
    [sample] = read_inputs([tmp_path / "a.wav"], [WAVEFORM])
    np.testing.assert_allclose(sample.array[0, 50:-50], tone(16000)[50:-50], atol=2e-3)
    assert f"{rate} Hz resampled to 16000 Hz" in sample.steps[0]


def test_length_is_cut_or_padded_and_reported(tmp_path):
    path = write_pcm(tmp_path / "a", tone(8000), rate=8000)
    stored = np.rint(tone(8000) * 32768)
    [cut] = read_inputs([path], [Spec((500,), "int16")], Preprocessing(sample_rate=8000))
    np.testing.assert_array_equal(cut.array, stored[:500])
    assert "the first 500 of 800 samples" in cut.steps
    [padded] = read_inputs([path], [Spec((900,), "int16")], Preprocessing(sample_rate=8000))
    np.testing.assert_array_equal(padded.array, np.pad(stored, (0, 100)))


@pytest.mark.parametrize("spec", [Spec((1, 49, 10, 1), "int8"), Spec((1, 1960), "int8", 0.1, -128)])
def test_a_model_that_takes_features_refuses_a_sound(tmp_path, spec):
    with pytest.raises(DataError, match="does not take a waveform"):
        read_inputs([write_pcm(tmp_path / "a", tone(16000))], [spec])


def test_a_header_cut_anywhere_is_refused(tmp_path):
    content = write_pcm(tmp_path / "a", tone(16000)).read_bytes()
    for length in range(45):
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(DataError):
            read_inputs([tmp_path / "cut"], [WAVEFORM])
