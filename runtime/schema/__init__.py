"""The `.pinf` schema: one source for the C records, the Python packers and the format's tables."""
