"""The public interfaces as lines of facts. A later version may add lines, but keeps them all.

python tests/support/interfaces.py   # adds today's facts to the snapshot
"""

import argparse
import dataclasses
import importlib
import inspect
import re
from enum import Enum

from requirements import ROOT

from picoinfer.cli.parser import build_parser
from picoinfer.runtime.library import ffi
from picoinfer.runtime.schema import container, text
from picoinfer.runtime.schema.operations import families
from picoinfer.runtime.schema.record import Record

SNAPSHOT = ROOT / "tests/compatibility/interfaces"
PACKAGES = ("cli", "converters", "platforms.emulation", "platforms.export", "runtime")
OPAQUE = ("pinf_model", "pinf_tokenizer")


def parameters(name, function):
    """A parameter's place matters only if it can be given by place."""
    listed = inspect.signature(function).parameters.values()
    listed = [each for each in listed if each.name not in ("self", "cls")]
    required = [p.name for p in listed if p.default is p.empty and "VAR" not in p.kind.name]
    yield f"{name} needs ({', '.join(required)})"
    for place, each in enumerate(listed):
        shown = "..." if callable(each.default) else repr(each.default)
        default = "" if each.default is each.empty else f"={shown}"
        where = f" at {place}" if each.kind < each.VAR_POSITIONAL else ""
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        yield f"{name} takes {stars}{each.name}{default}{where}"


def members(name, kind):
    """Users make only the classes that open a model; the others are results."""
    for base in kind.__mro__[1:-1]:
        yield f"{name} is a {base.__name__}"
    if kind.__name__.endswith(("Model", "Interpreter")):
        yield from parameters(name, kind.__init__)
    source = inspect.getsource(kind)
    attributes = re.findall(r"^ +self\.([a-z]\w*)(?::[^=\n]+)? = ", source, re.MULTILINE)
    if dataclasses.is_dataclass(kind):
        attributes += [field.name for field in dataclasses.fields(kind)]
    for member in {*attributes, *vars(kind)}:
        if inspect.isfunction(vars(kind).get(member)) and member[0] != "_":
            yield from parameters(f"{name}.{member}", vars(kind)[member])
        elif member[0] != "_" or member in ("__enter__", "__iter__"):
            yield f"{name} has {member}"


def python_facts():
    for package in PACKAGES:
        module = importlib.import_module(f"picoinfer.{package}")
        for name in module.__all__:
            item = getattr(module, name)
            yield from (members if inspect.isclass(item) else parameters)(f"{package}.{name}", item)


def command_facts():
    (commands,) = build_parser()._subparsers._group_actions
    for command, parser in commands.choices.items():
        needed = [action.metavar or action.dest for action in parser._actions if action.required]
        yield f"{command} needs {' '.join(needed)}".rstrip()
        for action in parser._actions:
            takes = "" if action.nargs == 0 else " VALUE"
            for flag in () if isinstance(action, argparse._HelpAction) else action.option_strings:
                yield f"{command} {flag}{takes}"
                yield from (f"{command} {flag} {choice}" for choice in action.choices or ())


def c_facts():
    for header in (ROOT / "csrc/include").glob("*.h"):
        source = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
        for declaration in re.findall(r"^PINF_API ([^;]+);", source, re.MULTILINE):
            unnamed = re.sub(r"(?<=[ *])\w+(?=[,)])", "", " ".join(declaration.split()))
            yield f"{header.name}: {re.sub(r' (?=[,)])', '', unnamed)}"
        for name, value in re.findall(r"(PINF_\w+) = (-?\d+)", source):
            yield f"{header.name}: {name} = {value}"
        for tag, name in re.findall(r"struct (\w*) ?\{[^}]*\} ?(\w*);", source):
            kind = ffi.typeof(name or f"struct {tag}")
            for place, (member, field) in enumerate(() if name in OPAQUE else kind.fields):
                yield f"{name or tag} member {place}: {ffi.getctype(field.type, member)}"
    yield from (f"type {name}" for name in ffi.list_types()[0])


def java_facts():
    for path in (ROOT / "android/library/src/main/java/org/picoinfer").glob("*.java"):
        source = path.read_text()
        for line in re.findall(r"^ *public ([^{;=]+)", source, re.MULTILINE):
            plain = re.sub(r"synchronized | \w+(?=[,)])", "", " ".join(line.split()))
            yield f"{path.stem}: {plain}"


def format_facts():
    for module in (container, text, *families()):
        for name, item in vars(module).items():
            if getattr(item, "__module__", None) != module.__name__ or not inspect.isclass(item):
                continue
            if issubclass(item, Enum):
                yield from (
                    f"{name}.{key} = {each.value}" for key, each in item.__members__.items()
                )
            if "opcode" in vars(item):
                yield f"{name} is opcode {item.opcode}"
            for key, offset, member in item.layout() if issubclass(item, Record) else ():
                kind = getattr(member.kind, "__name__", member.kind)
                count = f"[{member.count}]" if member.count else ""
                yield f"{name} at {offset}: {kind} {key}{count}"


FACTS = {
    "python": python_facts,
    "commands": command_facts,
    "c": c_facts,
    "java": java_facts,
    "format": format_facts,
}


def recorded(kind):
    path = SNAPSHOT / f"{kind}.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


if __name__ == "__main__":
    SNAPSHOT.mkdir(exist_ok=True)
    for kind, facts in FACTS.items():
        lines = sorted(recorded(kind) | set(facts()))
        (SNAPSHOT / f"{kind}.txt").write_text("".join(f"{line}\n" for line in lines))
