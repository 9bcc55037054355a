"""The profile that `bench --save-profile` writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..runtime import InputError, Placement
from ..runtime.description import Description
from ..runtime.device_profile import DeviceProfile, PartitionTime


def check_profiled(description: Description) -> None:
    if description.target != "cpu":
        raise InputError(
            f"--save-profile times this machine, but the file is for {description.target}. "
            "Leave it out: the NPU compiler's estimates serve there."
        )


def device_profile(
    description: Description,
    placement: Sequence[Placement],
    layers: Sequence[float],
    layers_without_npu: Sequence[float],
) -> DeviceProfile:
    """Takes each layer's seconds in a run, and in a run of the CPU fallbacks."""
    cpu_seconds: dict[str, float] = defaultdict(float)
    for operator, seconds in zip(description.operators, layers_without_npu, strict=True):
        if not operator.kind.startswith("npu_"):
            cpu_seconds[operator.name] += seconds
    partitions = tuple(_partition_times(description, placement, layers))
    device = description.npu.device if description.npu and partitions else None
    return DeviceProfile(description.target, device, dict(cpu_seconds), partitions)


def _partition_times(
    description: Description, placement: Sequence[Placement], layers: Sequence[float]
) -> Iterator[PartitionTime]:
    starts, waits = (
        [index for index, operator in enumerate(description.operators) if operator.kind == kind]
        for kind in ("npu_start", "npu_wait")
    )
    infos = description.npu.partitions if description.npu else ()
    for number, (info, start, wait) in enumerate(zip(infos, starts, waits, strict=False)):
        names = tuple(item.name for item in placement if item.partition == number and item.on_npu)
        # An NPU that kept the CPU waiting was also at work during the layers in between.
        between = sum(layers[start + 1 : wait]) if layers[wait] > layers[start] else 0
        if names:
            yield PartitionTime(names, info.boundary_bytes, layers[start] + between + layers[wait])
