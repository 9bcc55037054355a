"""The object cache, and tools that are missing."""

import shutil
from pathlib import Path

import pytest
from firmware import require_board

from picoinfer.platforms import toolchain
from picoinfer.platforms.errors import FirmwareError
from picoinfer.platforms.processors import CORTEX_M55
from picoinfer.platforms.toolchain import Toolchain


def test_an_object_is_reused_until_a_header_or_flag_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("PICOINFER_CACHE", str(tmp_path / "cache"))
    compiler = Toolchain(require_board("microbit").processor)
    commands, run = [], toolchain._run
    monkeypatch.setattr(toolchain, "_run", lambda *given: (commands.append(given), run(*given)))

    def build(folder, value, *flags):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.c").write_text('#include "b.h"\nint value = VALUE;\n')
        (tmp_path / folder / "b.h").write_text('#include "c.h"\n')
        (tmp_path / folder / "c.h").write_text(f"#define VALUE {value}\n")
        (made,) = compiler.compile(tmp_path / folder, [Path("a.c")], flags)
        return (tmp_path / folder / made).read_bytes()

    assert build("first", 1) == build("same", 1)
    assert len(commands) == 1
    assert build("header", "X", "-DX=2") != build("flag", "X", "-DX=3")
    assert build("other", 4) != build("again", 1)
    assert len(commands) == 4


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "a.c").write_text("int value = 1;\n")
    monkeypatch.setenv("PICOINFER_CACHE", str(tmp_path / "a.c"))
    (made,) = Toolchain(require_board("microbit").processor).compile(tmp_path, [Path("a.c")], [])
    assert (tmp_path / made).read_bytes().startswith(b"\x7fELF")


def test_gcc_stands_in_for_clang_unless_clang_is_asked_for(monkeypatch):
    require_board("mps3-an547", "gcc")
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if "clang" in name else which(name))
    assert Toolchain(CORTEX_M55).compiler == "gcc"
    with pytest.raises(FirmwareError, match="clang-19 is not installed"):
        Toolchain(CORTEX_M55, "clang")
