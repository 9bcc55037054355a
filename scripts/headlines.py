"""Draw the README's chart, and write its table, from the figures in docs/benchmarks.md."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
CHART = ROOT / "docs" / "headlines.svg"
_BENCHMARKS = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
_TABLE = re.compile(r"(?<=\| subject \| figure \|\n\|---\|---\|\n)(\|.*\n)*")
_MOBILENET = "mobilenet_v2_224_int8"

# Each has a contrast of about 4 on white and on near black, so no theme need be guessed.
_GREY, _BLUE = "#757f8a", "#2f81e0"
_WIDTH, _BARS_LEFT, _LONGEST_BAR, _ROW = 740, 335, 340, 24


@dataclass(frozen=True)
class Bar:
    label: str
    figure: str
    colour: str = _BLUE
    is_emulated: bool = False

    @property
    def value(self) -> float:
        return float(self.figure.replace(",", ""))


def figure(heading: str, row: str, column: str) -> str:
    """The first number in a cell under a heading. `row` and `column` are how their names start."""
    section = _BENCHMARKS.partition(f"# {heading}\n")[2].partition("\n#")[0]
    for table in re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE):
        titles, *rows = (
            [cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()
        )
        for cells in (cells for cells in rows if any(cell.startswith(row) for cell in cells)):
            for title, cell in zip(titles, cells, strict=True):
                if title.startswith(column) and (number := re.search(r"\d[\d,.]*", cell)):
                    return number[0]
    raise LookupError(f"docs/benchmarks.md has no {row!r} by {column!r} under {heading!r}")


def _speed(heading: str) -> str:
    return figure(heading, "geometric mean", "times as fast")


def _generation(column: str, row: str = "ratio") -> str:
    return figure("Generation speed", row, column)


def _firmware(row: str) -> str:
    return figure("Against CMSIS-NN", row, "geometric mean")


def _ram(column: str) -> str:
    return figure("RAM", _MOBILENET, column)


def _panel(title: str, bars: list[Bar], top: int, unit: str = "") -> list[str]:
    scale = _LONGEST_BAR / max(bar.value for bar in bars)
    shapes = [f'<text x="0" y="{top}" font-weight="bold">{title}</text>']
    for index, bar in enumerate(bars):
        y, length = top + _ROW * (index + 1), round(bar.value * scale)
        shapes += [
            f'<text x="{_BARS_LEFT - 10}" y="{y}" text-anchor="end">{bar.label}</text>',
            f'<rect x="{_BARS_LEFT}" y="{y - 12}" width="{length}" height="14" rx="2" '
            f'fill="{bar.colour}" fill-opacity="{0.25 if bar.is_emulated else 1}" '
            f'stroke="{bar.colour}"/>',
            f'<text x="{_BARS_LEFT + length + 7}" y="{y}" font-weight="bold">'
            f"{bar.figure}{unit}</text>",
        ]
    return shapes


def chart() -> str:
    speed = [
        Bar("the peer", "1.00", _GREY),
        Bar("int8 CNNs, against LiteRT", _speed("Integer models")),
        Bar("float CNNs, against LiteRT or ONNX Runtime", _speed("Float models")),
        Bar("SmolLM2 prefill, against llama.cpp", _generation("prefill")),
        Bar("SmolLM2 decode, against llama.cpp", _generation("decode")),
    ]
    cores = {
        "Cortex-M4": "cortex-m4, gcc",
        "Cortex-M55": "cortex-m55, clang",
        "RV32": "rv32, gcc",
    }
    speed += [
        Bar(f"{core}, against CMSIS-NN", _firmware(row), is_emulated=True)
        for core, row in cores.items()
    ]
    ram = [
        Bar("TFLite Micro", _ram("TFLite Micro"), _GREY),
        Bar("picoinfer under a budget", _ram("budget")),
        Bar("with the input by rows", _ram("with --stream-input")),
    ]
    second_top = 16 + _ROW * (len(speed) + 2)
    shapes = [
        *_panel("Speed on one x86-64 core; outlined, by emulated instructions", speed, 16, "x"),
        *_panel("RAM for MobileNetV2-224 in KiB, with no extra MACs", ram, second_top),
    ]
    height = second_top + _ROW * len(ram) + 10
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" '
        f'font-size="14" fill="{_GREY}">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


def table() -> str:
    classifiers = re.search(r"classifiers lose (\S+) points", _BENCHMARKS)
    assert classifiers
    rows = {
        ("int8 on x86-64", "speed"): (
            f"{_speed('Integer models')} times as fast as LiteRT with XNNPACK, "
            "with TFLite Micro's exact bits"
        ),
        ("RAM", "ram"): (
            f"MobileNetV2-224 in {_ram('with --stream-input')} KiB with its input by rows; "
            f"TFLite Micro needs {_ram('TFLite Micro')}"
        ),
        ("SmolLM2-135M in int4", "language-models"): (
            f"{_generation('decode', 'picoinfer')} tokens a second on one core, "
            f"{_generation('decode')} times llama.cpp's Q4_0, and closer to the float model"
        ),
        ("Quantizing to int8", "quantization"): (
            f"{classifiers[1]} points of top-1 lost on average over five classifiers"
        ),
        ("Cortex-M4, emulated", "microcontrollers"): (
            f"{_firmware('cortex-m4, gcc')} times fewer instructions than CMSIS-NN on MLPerf Tiny"
        ),
    }
    return "".join(
        f"| [{subject}](docs/benchmarks.md#{anchor}) | {text} |\n"
        for (subject, anchor), text in rows.items()
    )


def readme() -> str:
    return _TABLE.sub(lambda _: table(), README.read_text("utf-8"))


if __name__ == "__main__":
    README.write_text(readme(), "utf-8")
    CHART.write_text(chart(), "utf-8")
