"""Whether a model suits a board, as far as can be told before linking."""

from __future__ import annotations

from ..boards import BOARDS, Board
from ..errors import FirmwareError
from .exported_model import ExportedModel

# The config, and the variables of main and the board.
_STATIC_BYTES = 256


def check_fit(model: ExportedModel, board: Board) -> None:
    name = model.file.name
    ram = model.ram_bytes
    room = board.ram.size - board.least_stack - _STATIC_BYTES
    if ram > room:
        raise FirmwareError(
            f"{name} needs {ram:,} bytes of RAM, but {board.name} has {board.ram.size:,}, of which "
            f"{max(room, 0):,} are free beside the stack. Convert it with a smaller --ram, and "
            "--stream-input if it takes pictures, or choose a larger board."
        )
    serial = " or ".join(item.name for item in BOARDS.values() if item.flash)
    rom = (board.data_rom or board.rom).size
    if len(model.rom_data) > rom:
        raise FirmwareError(
            f"{name} takes {len(model.rom_data):,} bytes, but {board.name} has {rom:,} of flash. "
            f"Choose a larger board, or convert it with --stream-weights for {serial}."
        )
    if not model.streams_weights:
        return
    if board.flash is None:
        raise FirmwareError(
            f"{name} streams its weights, but {board.name} has no serial flash. "
            f"Choose {serial}, or convert it without --stream-weights."
        )
    if len(model.file.data) > board.flash.readable_bytes:
        raise FirmwareError(
            f"{name} takes {len(model.file.data):,} bytes, but {board.name} reads only "
            f"{board.flash.readable_bytes:,} of serial flash. Quantize it to fewer bits."
        )
