import sys

import pytest

from picoinfer.cli.terminal import print_table, shortened


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stem", "stem"),
        ("Net/block_12/expand/relu6/Relu6", "block_12/exp.."),
        ("Net/a_very_long_block_12/relu6/Relu6", "ong_block_12.."),
        ("Network/features/Conv_7", "..tures/Conv_7"),
        ("Network/classifier/Softmax", "..fier/Softmax"),
    ],
)
def test_a_shortened_name_keeps_its_number(name, expected):
    assert shortened(name, 14) == expected


def test_names_give_way_in_a_narrow_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setenv("TERM", "dumb")
    print_table(("~name", "kernel"), [("Net/block_12/expand/relu6/Relu6", "conv_i8_avx2")])
    assert capsys.readouterr().out.splitlines()[1:] == ["  block_12/exp..  conv_i8_avx2"]
