"""Qualcomm's Hexagon NPU: partitions become uint8 QDQ ONNX, and then precompiled contexts."""

from .backend import open_backend

__all__ = ["open_backend"]
