"""The arguments that choose a board, for `export` and `emulate`."""

from __future__ import annotations

import argparse

# Spelled out, so that --help imports no more than it must.
BOARD_NAMES = (
    "microbit (Cortex-M0), mps2-an386 (M4), mps3-an547 (M55), riscv32-virt; "
    "with serial flash: ast1030-evb (M4), sifive-u (RV32)"
)


def add_board(parser: argparse.ArgumentParser, help_text: str, *, required: bool) -> None:
    parser.add_argument("--board", required=required, metavar="B", help=help_text)
    parser.add_argument(
        "--board-ram", metavar="SIZE", help="link for only this much RAM in all, such as 192K"
    )
