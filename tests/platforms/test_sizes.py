import pytest

from picoinfer.platforms.sizes import parse_size
from picoinfer.runtime import ConversionError


@pytest.mark.parametrize("size", ["256K", "256kb", "256 KiB", "0.25M", "262144", "262,144", 262144])
def test_sizes_are_read_as_people_type_them(size):
    assert parse_size(size, "--ram") == 262144


@pytest.mark.parametrize("size", ["", "K", "-1K", "0", "1,5M", "12 apples", 0, -4, True, 1.5])
def test_anything_else_is_refused(size):
    with pytest.raises(ConversionError, match=r"--ram is .*no size"):
        parse_size(size, "--ram")
