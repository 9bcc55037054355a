"""`picoinfer export` and `picoinfer emulate`."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from command_line import DEMO_DATA, DEMO_MODEL, error_of, json_of, output_of
from firmware import require_board

from picoinfer.cli.board_arguments import BOARD_NAMES
from picoinfer.converters import convert
from picoinfer.platforms.boards import BOARDS

PICTURE = DEMO_DATA / "dress.png"


@pytest.fixture
def model(tmp_path):
    convert(DEMO_MODEL, target="cortex-m4").save(tmp_path / "clothes.pinf")
    return tmp_path / "clothes.pinf"


def test_the_help_names_every_board():
    assert all(name in BOARD_NAMES for name in BOARDS)


def test_export_lists_what_it_wrote(model, tmp_path):
    report = json_of("export", model, "-o", tmp_path / "out", "--self-test")
    assert report["models"][0]["ram_bytes"] == json_of("inspect", model)["ram_bytes"]
    assert {"clothes.h", "clothes_self_test.c", "zephyr/module.yml"} <= set(report["files"])
    assert all((tmp_path / "out" / name).is_file() for name in report["files"])
    printed = output_of("export", model, "-o", tmp_path / "out", "--board", "riscv32-virt")
    assert "--target rv32" in printed
    assert not (tmp_path / "out" / "clothes_self_test.c").exists()


def test_export_leaves_another_folder_alone(model, tmp_path):
    assert "no earlier export" in error_of("export", model, "-o", tmp_path)
    assert list(tmp_path.iterdir()) == [model]


def test_emulate_gives_what_run_gives_and_its_measurements(model, tmp_path):
    require_board("mps2-an386")
    command = ("emulate", model, PICTURE, "--board", "mps2-an386")
    report = json_of(*command, "-o", tmp_path / "chip.npz", "--keep", tmp_path / "kept")
    host = json_of("run", model, PICTURE)
    assert report["outputs"] == host["outputs"]
    (saved,) = np.load(tmp_path / "chip.npz").values()
    assert saved.tolist() == host["outputs"][0]["values"]
    assert report["ram_bytes"] == json_of("inspect", model)["ram_bytes"]
    assert 100 < report["stack_bytes"] < report["code_bytes"] < report["instructions"]
    assert report["flash_read_bytes"] == 0
    assert report["elf"] == str(tmp_path / "kept" / "firmware.elf")
    assert (tmp_path / "kept" / "firmware.elf").read_bytes().startswith(b"\x7fELF")

    printed = output_of(*command, "--labels", DEMO_DATA / "labels.txt", "--keep", tmp_path / "kept")
    assert f"{report['instructions']:,}" in printed
    assert "dress" in printed.lower().partition("output")[2]


@pytest.mark.parametrize(
    ("tool", "package"),
    [("arm-none-eabi-gcc", "gcc-arm-none-eabi"), ("qemu-system-arm", "qemu-system-arm")],
)
def test_a_missing_tool_is_named_with_its_package(model, monkeypatch, tool, package):
    require_board("mps2-an386")
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == tool else which(name))
    message = error_of("emulate", model, PICTURE, "--board", "mps2-an386")
    assert f"{tool} is not installed" in message
    assert f"apt install {package}" in message


@pytest.mark.parametrize("command", ["export", "emulate"])
@pytest.mark.parametrize(
    ("options", "flags", "words"),
    [
        ({}, ["--board", "uno"], ["no board 'uno'", "microbit"]),
        ({}, ["--board", "mps2-an386", "--board-ram", "2K"], ["clothes.pinf", "2,048", "--ram"]),
        ({}, ["--board", "microbit", "--board-ram", "1M"], ["microbit has 16,384"]),
        ({"stream_weights": True}, ["--board", "mps2-an386"], ["no serial flash", "ast1030-evb"]),
    ],
)
def test_a_board_that_does_not_suit_is_named(model, tmp_path, command, options, flags, words):
    convert(DEMO_MODEL, target="cortex-m4", **options).save(model)
    inputs = [PICTURE] if command == "emulate" else []
    message = error_of(command, model, *inputs, *flags, "-o", tmp_path / "out")
    assert all(word in message for word in words)
    assert not (tmp_path / "out").exists()


def test_firmware_that_outgrows_flash_when_linked_is_explained(model, monkeypatch):
    board = require_board("mps2-an386")
    rom = replace(board.rom, size=model.stat().st_size)
    monkeypatch.setitem(BOARDS, board.name, replace(board, rom=rom))
    message = error_of("emulate", model, PICTURE, "--board", board.name)
    assert f"bytes of flash for code, model and inputs, but mps2-an386 has {rom.size:,}" in message
