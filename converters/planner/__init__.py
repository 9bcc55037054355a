"""Stages, rings of rows and offsets for a RAM budget."""
