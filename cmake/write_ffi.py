"""Write cffi's out-of-line declarations: write_ffi.py OUTPUT HEADER..."""

import re
import sys
from pathlib import Path

from cffi import FFI


def declarations(header: Path) -> str:
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", header.read_text(), flags=re.DOTALL)
    return re.sub(r"^#.*$|\bPINF_API\b", "", text, flags=re.MULTILINE)


def depth(header: Path) -> int:
    """A header's types must be declared before those of a header that includes it."""
    included = re.findall(r'^#include "(.*)"', header.read_text(), flags=re.MULTILINE)
    return 1 + max((depth(header.parent / name) for name in included), default=0)


def main() -> None:
    output, *headers = sys.argv[1:]
    ffi = FFI()
    for header in sorted(map(Path, headers), key=lambda path: (depth(path), path)):
        ffi.cdef(declarations(header))
    ffi.set_source("picoinfer.runtime._ffi", None)
    ffi.emit_python_code(output)


if __name__ == "__main__":
    main()
