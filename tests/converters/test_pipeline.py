import pytest

from picoinfer.converters import convert
from picoinfer.runtime import ConversionError


def test_a_models_bytes_in_place_of_its_path_are_refused():
    with pytest.raises(ConversionError, match="takes a path or a name, not bytes"):
        convert(b"\0\0\0\0TFL3")
