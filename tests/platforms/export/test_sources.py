"""Reading C with no compiler agrees with a compiler."""

from pathlib import Path

import pytest
from firmware import BOARD_OF, require_board, run_tool

from picoinfer.platforms.c_source import symbols_of
from picoinfer.platforms.export.contents import runtime_contents, write_contents
from picoinfer.platforms.export.kernels import Kernel, kernel_table, tuned_kernels
from picoinfer.platforms.export.sources import CSRC
from picoinfer.platforms.toolchain import Toolchain
from picoinfer.runtime.schema.operations import all_operations


@pytest.mark.parametrize("target", BOARD_OF)
def test_each_file_defines_and_uses_what_its_object_does(tmp_path, target):
    processor = require_board(BOARD_OF[target], "gcc").processor
    kernels = tuned_kernels(processor)
    if target == "cortex-m4":
        kernels += [Kernel.portable(item.snake_name()) for item in all_operations().values()]
    contents = runtime_contents({"all": kernel_table(kernels, processor)})
    write_contents(tmp_path, contents)
    sources = [path for path in contents if path.suffix == ".c" and path.parent != Path()]
    flags = ["-O0", "-Wpedantic", "-Werror"]
    objects = Toolchain(processor, "gcc").compile(tmp_path, sources, flags)
    for source, made in zip(sources, objects, strict=True):
        listed = run_tool(processor.family.gcc.replace("gcc", "nm"), "-gP", tmp_path / made)
        symbols = [line.split()[:2] for line in listed.splitlines()]
        used = {name for name, kind in symbols if kind == "U" and not name.startswith("__")}
        found = symbols_of(CSRC / source.relative_to("picoinfer"))
        assert found.defined >= {name for name, kind in symbols if kind != "U"}, source
        assert found.used >= used - {"memcpy", "memmove", "memset"}, source
