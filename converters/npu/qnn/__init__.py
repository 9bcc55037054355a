"""Qualcomm's Hexagon NPU: partitions become uint8 QDQ ONNX, and then precompiled contexts."""

from .backend import open_backend as open_backend
