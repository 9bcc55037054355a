"""Where the benchmarks' models and data lie."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path

ZOO = Path(os.environ.get("PICOINFER_ZOO", Path(__file__).resolve().parents[2] / "shared" / "zoo"))
MODELS = ZOO / "models"


def present(paths: Iterable[Path]) -> list[Path]:
    """Names the missing ones: `make zoo` fetches only what its publisher has in that form."""
    wanted = list(paths)
    found = [path for path in wanted if path.exists()]
    if not found:
        sys.exit(f"{wanted[0]} is missing: run `make zoo`, or point PICOINFER_ZOO at a copy.")
    for path in sorted(set(wanted) - set(found)):
        print(f"Left out, because it is missing: {path}", file=sys.stderr)
    return found
