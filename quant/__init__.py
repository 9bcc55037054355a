"""Calibration, rounding and mixed precision: a graph in, a graph out."""
