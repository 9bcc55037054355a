"""The argument parser, assembled from the modules in `commands`."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from . import commands
from .terminal import print_error

# The order of a first session. Other commands follow by name.
_LISTED_FIRST = ("demo", "convert", "run", "generate", "inspect", "bench")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **keywords)
        # Lets values such as `--mean -1,-1,-1` through.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        print_error(f"{message}\nSee `{self.prog} --help`.")
        self.exit(2)


class _CommandParser(_Parser):
    """Takes flags anywhere among the files, as in `run M.pinf a.npy --top 3 b.npy`."""

    _intermixing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._intermixing or "--" in args:
            return super().parse_known_args(args, namespace)
        self._intermixing = True  # Some Python versions call back here.
        try:
            options, unknown = self.parse_known_intermixed_args(args, namespace)
        finally:
            self._intermixing = False
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return options, unknown


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"picoinfer {version('picoinfer')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="picoinfer",
        description="Convert a model to one small file that fits a memory budget, and run it.",
        epilog="Start with `picoinfer demo`. `picoinfer COMMAND --help` lists a command's flags.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.set_defaults(execute=lambda _: _show_commands(parser))
    subparsers = parser.add_subparsers(
        title="commands", metavar="COMMAND", parser_class=_CommandParser
    )
    for name in _command_names():
        module = importlib.import_module(f"{commands.__name__}.{name}")
        description = module.__doc__ or ""
        command = subparsers.add_parser(
            name, help=description.partition("\n")[0], description=description
        )
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.set_defaults(execute=module.execute)
    return parser


def _command_names() -> Sequence[str]:
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    first = [name for name in _LISTED_FIRST if name in found]
    return first + sorted(set(found) - set(first))


def _show_commands(parser: argparse.ArgumentParser) -> int:
    parser.print_help(sys.stderr)
    return 2
