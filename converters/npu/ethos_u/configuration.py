"""The Ethos-U configurations, and the memory system that Vela assumes around each."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Configuration:
    # As `--npu` and Vela spell it.
    name: str
    # In a cycle.
    macs: int
    # A section of Vela's Arm/vela.ini. Each has weights in flash and activations in SRAM.
    system: str

    @property
    def has_booleans(self) -> bool:
        return self.name.startswith("ethos-u85")


_FAMILIES = (
    ("u55", (32, 64, 128, 256), "Ethos_U55_High_End_Embedded"),
    ("u65", (256, 512), "Ethos_U65_Embedded"),
    ("u85", (128, 256, 512, 1024, 2048), "Ethos_U85_SYS_Flash_High"),
)
_ALL = [
    Configuration(f"ethos-{family}-{macs}", macs, system)
    for family, sizes, system in _FAMILIES
    for macs in sizes
]
CONFIGURATIONS = {configuration.name: configuration for configuration in _ALL}
