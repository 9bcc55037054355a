from dataclasses import replace
from html.parser import HTMLParser

import pytest
from command_line import DEMO_MODEL

from picoinfer.cli.report import render_report
from picoinfer.converters import convert
from picoinfer.runtime import Model


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


@pytest.fixture(scope="module")
def description():
    return Model(convert(DEMO_MODEL, target="cortex-m4", ram="min").data).describe()


def test_the_map_draws_every_buffer_to_scale(description):
    page = Page(render_report("demo", description))
    boxes = [rect for rect in page.find("rect") if rect["class"].startswith("box")]
    assert len(boxes) == len(description.buffers) + len(description.operators)
    pairs = list(zip(description.buffers, boxes, strict=False))
    largest, tallest = max(pairs, key=lambda pair: pair[0].size)
    per_byte = float(tallest["height"]) / largest.size
    floor = float(tallest["y"]) + (largest.offset + largest.size) * per_byte
    for buffer, box in pairs:
        assert buffer.kind in box["class"]
        top = floor - (buffer.offset + buffer.size) * per_byte
        assert float(box["y"]) == pytest.approx(top, abs=0.2)


def test_the_page_states_the_peak_and_plots_the_curve(description):
    page = Page(render_report("demo", description))
    peak = max(stage.ram_bytes for stage in description.stages)
    assert f"The peak is {peak / 1024:.1f} KiB" in page.text
    assert len(page.find("circle")) == len(description.curve) + 1


def test_fast_ram_gets_its_own_map(description):
    with_fast = Model(convert(DEMO_MODEL, fast_ram="4K").data).describe()
    counts = [len(Page(render_report("m", item)).find("svg")) for item in (description, with_fast)]
    assert counts == [3, 4]


def test_names_stay_text_and_nothing_is_fetched(arithmetic_pinf, hostile_name):
    source = render_report(hostile_name, Model(arithmetic_pinf).describe())
    page = Page(source)
    assert r'</script><b>*/ a"b\n[bold]{{7*7}}\x1b[2J\u202e' in page.text
    assert source.replace("\n", "").isprintable()
    assert not page.find("b") + page.find("script")
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.elements)
    assert "url(" not in source


def test_a_model_without_layers_has_a_page(description):
    empty = replace(description, operators=(), stages=(), buffers=(), curve=(), estimated_cycles=0)
    assert "0 layers in 0 stages" in Page(render_report("empty", empty)).text
