"""Quantizing a language model's weights in groups, a layer at a time."""
