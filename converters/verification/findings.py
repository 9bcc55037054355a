"""What `verify` finds. Ratios of signal to noise are in decibels, and infinite where exact."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class OutputFinding:
    name: str
    snr_db: float
    largest_error: float


@dataclass(frozen=True)
class LayerFinding:
    # Among the file's operators; `None` for an input that arrives quantized.
    index: int | None
    name: str
    kind: str
    dtype: str
    weight_bits: int
    # Against the source model, with the errors of all layers before.
    snr_db: float
    # Against the source's layer, given the same inputs.
    own_snr_db: float
    # What the outputs would have if this layer alone made errors.
    output_snr_db: float
    # The share of its values that lie beyond its grid.
    saturation: float
    advice: str


@dataclass(frozen=True)
class Accuracy:
    """Shares of the samples, from 0 to 1. Without labels there is only `agreement`."""

    agreement: float
    top1: float | None = None
    source_top1: float | None = None


@dataclass(frozen=True)
class Verification:
    samples: int
    # How many of them the layers were compared on.
    layer_samples: int
    outputs: tuple[OutputFinding, ...]
    # In running order.
    layers: tuple[LayerFinding, ...]
    # For a classifier.
    accuracy: Accuracy | None
    notes: tuple[str, ...]

    @property
    def worst(self) -> tuple[LayerFinding, ...]:
        """The layers that make errors, those that harm the outputs most first."""
        inexact = (layer for layer in self.layers if layer.advice)
        return tuple(sorted(inexact, key=lambda layer: (layer.output_snr_db, layer.own_snr_db)))
