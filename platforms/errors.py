"""The exception for firmware that cannot be exported, built or run."""

from ..runtime import PicoinferError


class FirmwareError(PicoinferError):
    """A tool is missing, a model does not fit a board, or firmware failed."""
