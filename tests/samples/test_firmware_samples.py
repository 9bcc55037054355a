"""The firmware samples, built as their READMEs say."""

import ctypes
import re
import wave

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from command_line import output_of
from firmware import cmake_run, require_board, run_tool
from PIL import Image
from requirements import ROOT, zoo_path

from picoinfer.converters import convert
from picoinfer.runtime import Model

KEYWORDS = ROOT / "samples" / "keyword_spotting"
PERSON = ROOT / "samples" / "person_detection"


class Settings(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_float) for name in ("sample_rate", "lowest", "highest")),
        *((name, ctypes.c_int) for name in ("frame_length", "bands", "coefficients")),
    ]


def reference_mfcc(frame, settings):
    def mel(hertz):
        return 1127 * np.log1p(hertz / 700)

    spectrum = np.abs(np.fft.rfft(frame * scipy.signal.get_window("hann", len(frame)), 512))
    bins = mel(np.fft.rfftfreq(512, 1 / settings.sample_rate))
    edges = np.linspace(mel(settings.lowest), mel(settings.highest), settings.bands + 2)
    weights = [np.interp(bins, edges[b : b + 3], [0, 1, 0]) for b in range(settings.bands)]
    cepstrum = scipy.fft.dct(np.log(weights @ spectrum + 1e-6)) / np.sqrt(2 * settings.bands)
    return cepstrum[: settings.coefficients]


@pytest.mark.parametrize("values", [(16000, 20, 4000, 480, 40, 10), (8000, 0, 4000, 256, 23, 13)])
def test_the_front_end_matches_scipy(tmp_path, values):
    flags = ("-std=c99", "-Wall", "-Wextra", "-O2", "-shared", "-fPIC")
    run_tool("cc", *flags, KEYWORDS / "mfcc.c", "-lm", "-o", tmp_path / "mfcc.so")
    library, settings = ctypes.CDLL(str(tmp_path / "mfcc.so")), Settings(*values)
    state = (ctypes.c_float * 2048)()
    assert library.mfcc_init(state, ctypes.byref(Settings(16000, 20, 4000, 513, 40, 10))) == -1
    assert library.mfcc_init(state, ctypes.byref(settings)) == 0
    with wave.open(str(zoo_path("data/clips/yes_1000ms.wav"))) as clip:
        samples = np.frombuffer(clip.readframes(16000), np.int16)
    length = settings.frame_length
    for frame in [*samples[: 30 * length].reshape(30, length), np.zeros(length, np.int16)]:
        got = (ctypes.c_float * settings.coefficients)()
        library.mfcc_compute(state, frame.tobytes(), ctypes.c_float(1e-4), got)
        np.testing.assert_allclose(got, reference_mfcc(frame * 1e-4, settings), atol=0.01)


def test_the_keyword_sample_tells_yes_from_no(tmp_path):
    require_board("mps2-an386")
    source = zoo_path("models/mlperf_tiny/kws_int8.tflite")
    convert(source, target="cortex-m4", ram="10K").save(tmp_path / "kws.pinf")
    output_of("export", tmp_path / "kws.pinf", "--board", "mps2-an386", "-o", tmp_path / "kws")
    # The model's best class for the "no" clip is "go", so only the answer is checked there.
    endings = {"yes": "yes (99%)\nyes or no: yes", "no": "yes or no: no", "silence": "neither"}
    for word, ending in endings.items():
        sound = zoo_path(f"data/clips/{word}_1000ms.wav").resolve()
        printed = cmake_run(
            KEYWORDS, tmp_path / "b", f"EXPORT={tmp_path / 'kws'}", f"SOUND={sound}"
        )
        assert f"{ending}\n" in printed


@pytest.mark.parametrize(
    ("board", "options"),
    [
        (["mps2-an386", "--board-ram", "24K"], {"ram": "20K"}),
        (["ast1030-evb"], {"ram": "28K", "stream_weights": True}),
    ],
)
def test_the_person_sample_gives_the_hosts_scores(tmp_path, board, options):
    require_board(board[0])
    source, file = zoo_path("models/mlperf_tiny/vww_int8.tflite"), tmp_path / "person.pinf"
    convert(source, target="cortex-m4", stream_input=True, **options).save(file)
    output_of("export", file, "--board", *board, "-o", tmp_path / "person")
    data = np.load(zoo_path("data/vww96.npz"))
    for label, answer in enumerate(["no", "yes"]):
        pixels = data["x_calib"][data["y_calib"] == label][0]
        Image.fromarray(pixels).save(tmp_path / "photo.ppm")
        definitions = (f"EXPORT={tmp_path / 'person'}", f"PICTURE={tmp_path / 'photo.ppm'}")
        printed = cmake_run(PERSON, tmp_path / "build", *definitions)
        scores = Model(file).run((pixels[None] ^ 0x80).view(np.int8))[0][0]
        expected = (answer, str((int(scores[1]) + 128) * 100 // 256))
        assert re.search(r"person: (\w+) \((\d+)%", printed).groups() == expected
