"""The exceptions that picoinfer raises for bad input."""


class PicoinferError(Exception):
    """Base of every error that a user can mend. Its message names the cause."""


class ConversionError(PicoinferError):
    """A source model cannot be converted as asked."""


class ModelFileError(PicoinferError):
    """A `.pinf` file is missing, damaged, or needs something that this build lacks."""


class InputError(PicoinferError):
    """Data or an argument does not suit the model."""


class RunError(PicoinferError):
    """An inference could not finish."""


class NpuError(RunError):
    """The NPU cannot run a partition, and the CPU may not stand in."""


class NpuFallbackWarning(RuntimeWarning):
    """The CPU stands in for the NPU. The message says why."""
