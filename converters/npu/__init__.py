"""Splitting a graph between an NPU and the CPU. A vendor's back end needs only these names."""

from .backend import (
    Accepted as Accepted,
    Backend as Backend,
    Compiled as Compiled,
    Costs as Costs,
    RefusalError as RefusalError,
    Refused as Refused,
    Verdict as Verdict,
)
