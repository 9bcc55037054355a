"""A self-contained C folder for firmware."""
