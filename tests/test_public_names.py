"""Five packages are public, and nothing that they give has a private type."""

import importlib
import inspect
import re
import typing

import pytest
from requirements import ROOT

PUBLIC = ("cli", "converters", "platforms.emulation", "platforms.export", "runtime")


def public_items():
    modules = [importlib.import_module(f"picoinfer.{name}") for name in PUBLIC]
    return [getattr(module, name) for module in modules for name in module.__all__]


def given_types(item):
    """Of a function's result, or of a class's fields, properties and methods' results."""
    if not inspect.isclass(item):
        return [typing.get_type_hints(item)["return"]]
    given = [hint for name, hint in typing.get_type_hints(item).items() if name[0] != "_"]
    for name, member in vars(item).items():
        function = getattr(member, "fget", getattr(member, "__func__", member))
        if name[0] != "_" and inspect.isfunction(function):
            given += given_types(function)
    return given


def classes_in(hint):
    if inspect.isclass(hint):
        yield hint
    for argument in typing.get_args(hint):
        yield from classes_in(argument)


def test_only_the_public_packages_list_their_names():
    folders = ("cli", "converters", "graph", "platforms", "quant", "runtime")
    listing = {
        path.relative_to(ROOT).as_posix()
        for folder in folders
        for path in (ROOT / folder).rglob("*.py")
        if re.search(r"^__all__\b", path.read_text(), re.MULTILINE)
    }
    assert listing == {f"{name.replace('.', '/')}/__init__.py" for name in PUBLIC}


@pytest.mark.parametrize("item", public_items(), ids=lambda item: item.__name__)
def test_results_have_public_types(item):
    given = {each for hint in given_types(item) for each in classes_in(hint)}
    ours = {each for each in given if each.__module__.startswith("picoinfer.")}
    assert ours <= set(public_items())
