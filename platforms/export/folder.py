"""Writing an exported folder whole or not at all, and never over a user's work."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from ..errors import FirmwareError
from .contents import Contents, write_contents
from .stand_in import behind_stand_in

# Each written file's checksum, by which a later run knows what it may replace.
MANIFEST = Path(".picoinfer-export.json")
# The same for firmware that `emulate` keeps, which may go among other files.
KEPT_MANIFEST = Path(".picoinfer-kept.json")


def check_folder(folder: Path, manifest: Path = MANIFEST) -> dict[Path, str]:
    """Gives the files that an earlier run wrote there."""
    try:
        if not os.path.lexists(folder):
            return {}
        if not folder.is_dir():
            raise FirmwareError(f"{folder} exists and is no folder. Choose another name.")
        if not any(folder.iterdir()) or (manifest != MANIFEST and not (folder / manifest).exists()):
            return {}
        written = _read_manifest(folder, manifest)
        for path, digest in written.items():
            if (folder / path).exists() and _digest((folder / path).read_bytes()) != digest:
                raise FirmwareError(
                    f"{folder / path} was edited since picoinfer wrote it, and would be lost. "
                    "Move it out of the way, or choose another folder."
                )
        return written
    except OSError as error:
        raise FirmwareError(f"{error.filename} cannot be read: {error.strerror}.") from None


def publish(folder: Path, contents: Contents, manifest: Path = MANIFEST) -> None:
    """Replaces what an earlier run wrote. Any other file stays."""
    earlier = check_folder(folder, manifest)
    for path in contents.keys() - earlier.keys():
        if os.path.lexists(folder / path):
            raise FirmwareError(
                f"{folder / path} exists, and would be lost. "
                "Move it out of the way, or choose another folder."
            )
    digests = {path.as_posix(): _digest(contents[path]) for path in sorted(contents)}
    contents = contents | {manifest: json.dumps(digests, indent=1) + "\n"}
    try:
        if folder.exists():
            # Kept firmware may lie among any number of other files, which are not worth linking.
            shield = behind_stand_in(folder) if manifest == MANIFEST else nullcontext(folder)
            with shield as hidden, _drafted(hidden, contents) as draft:
                _exchange(hidden, draft, [*earlier, manifest], contents)
        else:
            with _drafted(folder.parent, contents) as draft:
                (draft / "new").rename(folder)
    except OSError as error:
        raise FirmwareError(f"{folder} cannot be written: {error.strerror}.") from None


def check_kept(folder: Path) -> None:
    check_folder(folder, KEPT_MANIFEST)


def keep_files(built: Path, folder: Path) -> None:
    """Copy a finished build to where the user wants it."""
    files = (path for path in built.rglob("*") if path.is_file())
    publish(folder, {path.relative_to(built): path.read_bytes() for path in files}, KEPT_MANIFEST)


@contextmanager
def _drafted(parent: Path, contents: Contents) -> Iterator[Path]:
    """A temporary folder, with the contents in its folder `new`."""
    draft = parent / f".picoinfer-{os.urandom(4).hex()}"
    try:
        write_contents(draft / "new", contents)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _exchange(folder: Path, draft: Path, old: list[Path], new: Iterable[Path]) -> None:
    """Any failure undoes every move."""
    moves = [(folder / path, draft / "old" / path) for path in old if (folder / path).exists()]
    moves += [(draft / "new" / path, folder / path) for path in new]
    done = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise
    for emptied in sorted({parent for path in old for parent in path.parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / emptied).rmdir()


def _read_manifest(folder: Path, manifest: Path) -> dict[Path, str]:
    with suppress(FileNotFoundError, ValueError, AttributeError):
        listed = json.loads((folder / manifest).read_text())
        written = {Path(name): digest for name, digest in listed.items()}
        if not any(path.is_absolute() or ".." in path.parts for path in written):
            return written
    raise FirmwareError(
        f"{folder} holds files and is no earlier export. Choose a new or empty folder."
    )


def _digest(content: str | bytes) -> str:
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:32]
