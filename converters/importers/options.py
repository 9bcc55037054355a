"""What the user can tell an importer about a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ...graph import Shape, Tensor
from ...runtime.errors import ConversionError

# From a custom operator's inputs to the shapes of its outputs.
ShapeRule = Callable[[Sequence[Tensor]], Sequence[Shape]]


@dataclass(frozen=True)
class ImportOptions:
    """`shapes` binds inputs by name, as `--shape` does. `custom_ops` is keyed by operator name."""

    shapes: Mapping[str, Shape] = field(default_factory=dict)
    custom_ops: Mapping[str, ShapeRule] = field(default_factory=dict)

    def require_known_inputs(self, names: Sequence[str]) -> None:
        for name in self.shapes:
            if name not in names:
                known = ", ".join(repr(known) for known in names)
                raise ConversionError(
                    f"--shape names {name!r}, which is not an input. The inputs are {known}."
                )
