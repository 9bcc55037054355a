"""From graph nodes to kernel calls."""
