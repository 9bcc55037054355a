"""WAV files: mixed to mono, resampled and cut to the length of a waveform input."""

from __future__ import annotations

import math
import struct
import warnings

import numpy as np

from ...graph import Array
from .files import DataFile
from .preprocessing import Preprocessing
from .sample import DataError, InputSpec, Sample, describe_input, real_range, store

_RATES = range(1_000, 768_001)


def read_sound(file: DataFile, spec: InputSpec, preprocessing: Preprocessing) -> Sample:
    length = math.prod(spec.shape)
    if not _takes_waveform(spec):
        raise DataError(
            f"{file.name} is a sound, but {describe_input(spec)} does not take a waveform. "
            "Compute the features that the model was trained on, and give them as a .npy."
        )
    rate, samples, steps = _decode(file)
    if samples.ndim == 2:
        steps.append(f"{samples.shape[1]} channels mixed to mono")
        samples = samples.mean(axis=1)
    wanted = preprocessing.sample_rate
    if rate == wanted:
        steps.append(f"{rate} Hz")
    else:
        steps.append(f"{rate} Hz resampled to {wanted} Hz (--sample-rate changes it)")
        samples = _resampled(samples, rate, wanted)
    if len(samples) > length:
        steps.append(f"the first {length:,} of {len(samples):,} samples")
    elif len(samples) < length:
        steps.append(f"{len(samples):,} samples padded with silence to {length:,}")
    samples = np.pad(samples[:length], (0, max(length - len(samples), 0)))
    if spec.dtype.kind != "f" and not spec.scale:
        full_scale = 128 if spec.dtype == np.int8 else 32768
        samples = samples * full_scale
        steps.append(f"full scale is {full_scale}")
    return Sample(store(samples, spec).reshape(spec.shape), file.name, tuple(steps))


def _takes_waveform(spec: InputSpec) -> bool:
    long_axes = [length for length in spec.shape if length > 1]
    return len(long_axes) == 1 and spec.dtype.kind != "b" and real_range(spec)[0] < 0


def _decode(file: DataFile) -> tuple[int, Array, list[str]]:
    """The rate, the samples from -1 to 1, and anything that the user should know."""
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            rate, stored = wavfile.read(file.stream())
    # SciPy fails in each of these ways on some broken header.
    except (ValueError, TypeError, struct.error, UnboundLocalError, ArithmeticError) as error:
        cause = "compressed" if "Unknown wave file format" in str(error) else "damaged or cut off"
        raise DataError(
            f"{file.name} is a WAV file that is {cause}. Save it again as PCM, "
            "for example with `ffmpeg -i FILE out.wav`."
        ) from None
    if stored.size == 0 or rate not in _RATES:
        raise DataError(f"{file.name} holds no sound ({len(stored)} samples at {rate} Hz).")
    if not np.all(np.isfinite(stored)):
        raise DataError(f"{file.name} has samples that are NaN or infinite. Export it again.")
    samples = stored.astype(np.float64)
    if stored.dtype.kind == "u":
        samples = (samples - 128) / 128
    elif stored.dtype.kind == "i":
        samples /= 2.0 ** (8 * stored.dtype.itemsize - 1)
    # Recorders that write to a pipe leave the length wrong, so this is no error.
    ends_early = any("EOF" in str(warning.message) for warning in caught)
    return rate, samples, ["shorter than its header says"] if ends_early else []


def _resampled(samples: Array, rate: int, wanted: int) -> Array:
    from scipy.signal import resample_poly

    return np.asarray(resample_poly(samples, wanted, rate))
