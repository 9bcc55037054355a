"""Match the files that a user names to a model's inputs."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from .arrays import read_archive, read_array
from .columns import Column
from .files import DataFile, Kind
from .pictures import holds_pixels, read_picture, read_pixels
from .preprocessing import Preprocessing
from .sample import DataError, InputSpec, Sample, describe_input
from .sounds import read_sound
from .stacks import Stack


def read_inputs(
    sources: Sequence[str | Path],
    specs: Sequence[InputSpec],
    preprocessing: Preprocessing | None = None,
) -> list[Sample]:
    """One sample for each input, in the model's order.

    A source is a path or NAME=PATH. Files without a name fill the remaining inputs in order.
    Arrays are given as stored, for the model to check; uint8 ones are pictures if scaling is set.
    """
    names = [spec.name for spec in specs]
    named: dict[int, DataFile] = {}
    unnamed: list[DataFile] = []
    for source in sources:
        for name, file in _files_of(str(source), names):
            if name is None:
                unnamed.append(file)
            elif named.setdefault(names.index(name), file) is not file:
                raise DataError(f"Input {name!r} is given twice. Give each input once.")
    _check_count([*named.values(), *unnamed], specs)
    files = [named.get(index) or unnamed.pop(0) for index in range(len(specs))]
    preprocessing = preprocessing or Preprocessing()
    return [_read(file, spec, preprocessing) for file, spec in zip(files, specs, strict=True)]


def _files_of(source: str, names: Sequence[str]) -> list[tuple[str | None, DataFile]]:
    name, path = _split_name(source, names)
    file = DataFile.read(path)
    if file.kind() is not Kind.ARCHIVE:
        return [(name, file)]
    members = read_archive(file)
    if name is not None:
        if name not in members and len(members) > 1:
            raise DataError(f"{path} has no array {name!r}: it holds {listed(list(members))}.")
        return [(name, members.get(name) or next(iter(members.values())))]
    known = [key for key in members if key in names]
    # numpy.savez calls unnamed arrays arr_0, arr_1 and so on.
    positional = [key for key in members if re.fullmatch(r"arr_\d+", key) and key not in names]
    if known:
        return [(key if key in known else None, members[key]) for key in known + positional]
    if len(members) > len(names):
        raise DataError(
            f"{path} holds {listed(list(members))}, but the model takes {listed(names)}. "
            "Save one array for each input, under its name or in order."
        )
    return [(None, member) for member in members.values()]


def _split_name(source: str, names: Sequence[str]) -> tuple[str | None, str]:
    if os.path.lexists(source):
        return None, source
    for name in sorted(names, key=len, reverse=True):
        if source.startswith(f"{name}="):
            return name, source.removeprefix(f"{name}=")
    name, _, path = source.partition("=")
    if os.path.isfile(path):
        raise DataError(f"The model has no input {name!r}. It takes {listed(names)}.")
    return None, source


def _check_count(files: Sequence[DataFile], specs: Sequence[InputSpec]) -> None:
    if len(files) != len(specs):
        wanted = ", ".join(describe_input(spec) for spec in specs) or "no input"
        given = ", ".join(file.name for file in files) or "nothing"
        raise DataError(
            f"The model takes {wanted}, but was given {given}. "
            "Give one file for each input, or one .npz with all of them."
        )


def _read(file: DataFile, spec: InputSpec, preprocessing: Preprocessing) -> Sample:
    match file.kind():
        case Kind.PICTURE:
            return read_picture(file, spec, preprocessing)
        case Kind.SOUND:
            return read_sound(file, spec, preprocessing)
        case _:
            return _read_array(file, spec, preprocessing)


def _read_array(file: DataFile, spec: InputSpec, preprocessing: Preprocessing) -> Sample:
    array = read_array(file)
    if holds_pixels(array.dtype, spec, preprocessing):
        column = Column.of(Stack.of(file.name, array), spec, preprocessing)
        if column.count == 1 and column.picture_shape:
            return read_pixels(array.reshape(column.picture_shape), file.name, spec, preprocessing)
    return Sample(array, file.name)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name) for name in names[:8])
    return f"{shown} and {len(names) - 8} more" if len(names) > 8 else shown
