"""A finished integer graph for one choice of widths, and the noise that it really has."""

from __future__ import annotations

from dataclasses import dataclass

from ..graph import Graph, Tensor
from .assembly import Draft, assemble
from .calibration import Calibration
from .fitting import fit_layers
from .noise import Noise, output_probes, real_values, record_runs, value_of
from .precision import Widths
from .samples import Progress, Samples, tracked


@dataclass(frozen=True, eq=False)
class Trial:
    calibration: Calibration
    draft: Draft
    graph: Graph

    @classmethod
    def fit(
        cls, calibration: Calibration, widths: Widths, samples: Samples, progress: Progress
    ) -> Trial:
        draft = assemble(calibration, widths)
        return cls(calibration, draft, fit_layers(calibration.graph, draft, samples, progress))

    def measure(self, samples: Samples, progress: Progress, *, logits: bool) -> Noise:
        """The noisiest output, in the arithmetic of the kernels."""
        source = self.calibration.graph
        outputs = dict(zip(source.outputs, self.graph.outputs, strict=True))
        twins: dict[Tensor, Tensor] = {**self.draft.homes, **outputs}
        noises = {probe: Noise() for probe in output_probes(source, logits=logits)}
        counted = tracked(samples, len(samples), "Checking the outputs", progress)
        for exact, actual in zip(
            record_runs(source, counted), record_runs(self.graph, samples), strict=True
        ):
            for probe, noise in noises.items():
                twin = twins.get(probe.tensor, probe.tensor)
                real = real_values(probe.tensor, value_of(probe.tensor, exact))
                noise.add(probe.view(real), probe.view(real_values(twin, value_of(twin, actual))))
        return max(noises.values(), key=lambda noise: noise.share, default=Noise())
