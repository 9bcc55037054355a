"""Write the C records and the manual's tables from the schema. `--check` only compares."""

from __future__ import annotations

import inspect
import subprocess
import sys
from enum import Enum
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]

# Not through picoinfer.runtime, which loads the library that is built from these headers.
sys.path.append(str(ROOT / "runtime"))
from schema import container, text as tokenizer  # noqa: E402
from schema.operations import all_operations, families  # noqa: E402
from schema.record import Member, Operation, Record, snake_case  # noqa: E402

NOTICE = "Generated from runtime/schema by `make generate`. Do not edit."


def declared(module: ModuleType, base: type) -> list[type]:
    classes = [item for item in vars(module).values() if isinstance(item, type)]
    return [
        item for item in classes if issubclass(item, base) and item.__module__ == module.__name__
    ]


def summary(item: object) -> str:
    return " ".join((inspect.getdoc(item) or "").split())


def c_type(record: type[Record]) -> str:
    return f"pinf_{record.snake_name()}" + ("_params" if issubclass(record, Operation) else "")


def c_member(name: str, item: Member) -> str:
    kind = item.kind if isinstance(item.kind, str) else c_type(item.kind)
    return f"{kind} {name}" + ("" if item.count is None else f"[{item.count}]")


def c_enum(enum: type[Enum]) -> str:
    prefix = f"PINF_{snake_case(enum.__name__).upper()}"
    values = "".join(
        f"{prefix}_{name} = {item.value},\n" for name, item in enum.__members__.items()
    )
    return f"/* {summary(enum)} */\nenum {{\n{values}}};\n"


def c_record(record: type[Record]) -> str:
    if not record.layout():
        return ""
    name = c_type(record)
    members = "".join(
        f"{c_member(key, item)}; /* {item.doc} */\n" for key, _, item in record.layout()
    )
    size_check = f"typedef char {name}_size[sizeof({name}) == {record.packed_size()} ? 1 : -1];\n"
    return f"/* {summary(record)} */\ntypedef struct {{\n{members}}} {name};\n{size_check}"


def short_name(module: ModuleType) -> str:
    return module.__name__.rpartition(".")[2]


def c_file(name: str, includes: list[str], parts: list[str]) -> str:
    guard = f"PINF_FORMAT_{name.upper()}_H"
    opening = f"/* {NOTICE} */\n#ifndef {guard}\n#define {guard}\n\n"
    lines = "".join(f"#include {include}\n" for include in includes)
    text = opening + lines + "\n" + "\n".join(filter(None, parts)) + "\n#endif\n"
    command = [str(Path(sys.executable).with_name("clang-format")), "--assume-filename=record.h"]
    return subprocess.run(
        command, input=text, cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout


def c_family(module: ModuleType) -> str:
    records = declared(module, Record)
    borrowed = {
        f'"{item.kind.__module__.rpartition(".")[2]}.h"'
        for record in records
        for _, _, item in record.layout()
        if not isinstance(item.kind, str) and item.kind.__module__ != module.__name__
    }
    parts = [c_enum(enum) for enum in declared(module, Enum)] + [c_record(item) for item in records]
    return c_file(short_name(module), ["<stdint.h>", *sorted(borrowed)], parts)


def c_operations() -> str:
    rows = "".join(
        f" \\\n    X({opcode}, {operation.snake_name()}, {operation.packed_size()})"
        for opcode, operation in all_operations().items()
    )
    comment = "/* X(opcode, name, bytes of parameters) for every operation. */"
    table = (
        f"{comment}\n// clang-format off\n#define PINF_OPERATIONS(X){rows}\n// clang-format on\n"
    )
    return c_file("operations", [f'"{short_name(module)}.h"' for module in families()], [table])


def manual_section(module: ModuleType) -> str:
    lines = [f"## {summary(module).rstrip('.')}\n"]
    for enum in declared(module, Enum):
        values = ", ".join(f"`{name}` {item.value}" for name, item in enum.__members__.items())
        lines.append(f"**{enum.__name__}.** {summary(enum)} {values}.\n")
    for record in declared(module, Record):
        opcode = f"opcode {record.opcode}, " if "opcode" in vars(record) else ""
        lines.append(
            f"### {record.__name__} ({opcode}{record.packed_size()} bytes)\n\n{summary(record)}\n"
        )
        rows = [
            f"| {at} | `{c_member(key, item)}` | {item.doc} |\n"
            for key, at, item in record.layout()
        ]
        if rows:
            lines.append("| offset | member | meaning |\n|--:|---|---|\n" + "".join(rows))
    return "\n".join(lines)


def generated_files() -> dict[Path, str]:
    modules = [container, *families(), tokenizer]
    folder = ROOT / "csrc" / "core" / "format"
    files = {folder / f"{short_name(module)}.h": c_family(module) for module in modules}
    files[folder / "operations.h"] = c_operations()
    opening = (
        f"<!-- {NOTICE} -->\n# Format records\n\n[format.md](format.md) explains the file.\n\n"
    )
    files[ROOT / "docs" / "format-records.md"] = opening + "\n".join(map(manual_section, modules))
    return files


def main() -> None:
    for path, text in generated_files().items():
        if path.exists() and path.read_text() == text:
            continue
        if "--check" in sys.argv:
            sys.exit(f"{path.relative_to(ROOT)} is out of date: run `make generate`")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
