"""Splitting a graph between an NPU and the CPU. A vendor's back end needs only these names."""

from .backend import Accepted, Backend, Compiled, Costs, RefusalError, Refused, Verdict

__all__ = ["Accepted", "Backend", "Compiled", "Costs", "RefusalError", "Refused", "Verdict"]
