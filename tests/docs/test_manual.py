"""The manual's links, commands, flags and names agree with the repository."""

import re
import shlex

import pytest
from command_line import output_of
from requirements import ROOT

from picoinfer.cli.parser import build_parser

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("samples/*/README.md")]
CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w,-])--[a-z][a-z0-9-]*")
# Of Vela and pkg-config.
FOREIGN_FLAGS = {"--arena-cache-size", "--optimise", "--cflags", "--libs"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return CODE.sub("", page.read_text("utf-8"))


def text_of(*patterns):
    return "\n".join(path.read_text("utf-8") for each in patterns for path in ROOT.glob(each))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def flags():
    commands = [path.stem for path in ROOT.glob("cli/commands/[a-z]*.py")]
    helps = "\n".join(output_of(command, "--help") for command in commands)
    return set(re.findall(r"^  (?:-\w[^,\n]*, )?(--[\w-]+)", helps, re.MULTILINE))


@pytest.fixture(scope="module")
def c_names():
    sources = text_of("csrc/**/*.[ch]", "platforms/**/*.[ch]", "platforms/export/templates/*")
    return set(re.findall(r"\b(?:pinf|PINF)_\w+", sources))


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        assert not anchor or anchor in anchors_of(path), target


@each_page
def test_paths_exist(page):
    folders = "android|benchmarks|cmake|converters|csrc|graph|platforms|quant|samples|scripts|tests"
    for path in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.-]*\w", page.read_text("utf-8")):
        assert (ROOT / path).exists(), path


@each_page
def test_commands_parse(page):
    code = "\n".join(CODE.findall(page.read_text("utf-8"))).replace("\\\n", "")
    for line in re.findall(r"^picoinfer ([^&\n]*)", code, re.MULTILINE):
        build_parser().parse_args(shlex.split(line, comments=True))


@each_page
def test_flags_and_c_names_exist(page, flags, c_names):
    scripts = set(FLAG.findall(text_of("benchmarks/*.py", "scripts/*.py")))
    assert set(FLAG.findall(prose_of(page))) <= flags | scripts | FOREIGN_FLAGS
    # A name that ends in an underscore is a prefix.
    assert set(re.findall(r"\b(?:pinf|PINF)_\w*[^\W_]\b", page.read_text("utf-8"))) <= c_names


def test_every_flag_is_in_the_manual(flags):
    assert flags - set(FLAG.findall(text_of("docs/*.md"))) == set()


def test_the_readme_links_every_page():
    assert [page.name for page in MANUAL if f"(docs/{page.name}" not in text_of("README.md")] == []
