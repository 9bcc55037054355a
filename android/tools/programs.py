"""Finding and running the tools that scripts/android_tools.sh installs."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

ANDROID = Path(__file__).resolve().parents[1]
ROOT = ANDROID.parent
JARS = Path(os.environ.get("PICOINFER_ANDROID_TOOLS", "/usr/local/share/picoinfer-android"))


class BuildError(Exception):
    pass


def find_file(path: Path) -> Path:
    if not path.exists():
        raise BuildError(f"{path} is missing. Run `make toolchains`.")
    return path


def find_program(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise BuildError(f"{name} is not installed. Run `make toolchains`.")
    return Path(found)


def java_home() -> Path:
    return find_program("javac").resolve().parents[1]


def run(program: str, *arguments: object, environment: Mapping[str, str] | None = None) -> None:
    done = subprocess.run(
        [find_program(program), *map(str, arguments)],
        env={**os.environ, **(environment or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise BuildError(f"{program} failed:\n{done.stdout.strip()}")
