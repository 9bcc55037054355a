import pytest
from tflite_cases import single, tensor

from picoinfer.converters import convert
from picoinfer.runtime import ConversionError


def test_no_file_is_written_that_the_core_would_refuse(tmp_path):
    output = tensor(1, 4, dtype="int8", name="scores")
    (tmp_path / "model").write_bytes(single("SOFTMAX", [tensor(1, 4)], output, beta=1.0))
    with pytest.raises(ConversionError, match="no kernel takes the types and sizes of 'scores'"):
        convert(tmp_path / "model")
