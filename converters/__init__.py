"""Convert a model to a `.pinf` file."""
