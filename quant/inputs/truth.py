"""The true class of each sample of a data set, where the data says."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...graph import Array
from .arrays import read_array
from .dataset import Dataset
from .files import DataFile
from .labels import decode_text, read_labels
from .sample import DataError

_TABLE_NAME = "labels.csv"


def find_truth(dataset: Dataset, classes: int, given: Path | None) -> Array | None:
    """`given` is an array of classes, a table of files and classes, or the classes' names."""
    count = len(dataset.samples)
    if given is None:
        return _stated_by_data(dataset, classes, count)
    file = DataFile.read(given)
    if file.content.startswith(b"\x93NUMPY"):
        return _checked(read_array(file), file.name, count, classes)
    lines = decode_text(file).split()
    if len(lines) == count and all(line.isdecimal() for line in lines):
        return _checked(np.array(list(map(float, lines))), file.name, count, classes)
    if (table := _from_table(dataset, given)) is not None:
        return _checked(table, file.name, count, classes)
    if dataset.folder is None:
        raise DataError(f"{given} does not give a class number for each of the {count:,} samples.")
    names = read_labels(given, classes)
    if unknown := sorted(set(_folder_names(dataset)) - set(names)):
        raise DataError(
            f"{given} does not name the class folder {unknown[0]!r}. "
            "Put each file in a folder with its class's name, or give rows of file,class."
        )
    return np.array([names.index(name) for name in _folder_names(dataset)])


def _stated_by_data(dataset: Dataset, classes: int, count: int) -> Array | None:
    if stacks := [part.labels() for part in dataset.parts if part.labels]:
        labels = np.concatenate([np.atleast_1d(stack.whole()) for stack in stacks])
        # The targets of a regression are no classes.
        if labels.dtype.kind == "f" and (labels != np.rint(labels)).any():
            return None
        return _checked(labels, stacks[0].name, count, classes)
    if dataset.folder is None:
        return None
    for path in (dataset.folder / _TABLE_NAME, dataset.folder.resolve().parent / _TABLE_NAME):
        if path.is_file() and (table := _from_table(dataset, path)) is not None:
            return _checked(table, str(path), count, classes)
    folders = _folder_names(dataset)
    if all(name.isdecimal() and int(name) < classes for name in folders):
        return np.array(list(map(int, folders)))
    # Training frameworks number class folders in the order of their names.
    names = sorted(set(folders))
    is_complete = len(names) == classes and "" not in names
    return np.array([names.index(name) for name in folders]) if is_complete else None


def _folder_names(dataset: Dataset) -> list[str]:
    """For each sample, the sub-folder that it lies in, or nothing."""
    names = []
    for part in dataset.parts:
        assert part.path and dataset.folder
        *folders, _ = part.path.relative_to(dataset.folder).parts
        names += [folders[0] if folders else ""] * part.count
    return names


def _from_table(dataset: Dataset, path: Path) -> Array | None:
    """Rows of a file's path and its class. `None` unless they cover the data."""
    try:
        rows = list(csv.reader(decode_text(DataFile.read(path)).splitlines()))
    except csv.Error:
        return None
    stated = {
        Path(row[0].strip().replace("\\", "/")).parts: float(row[1])
        for row in rows
        if len(row) > 1 and row[1].strip().isdecimal()
    }
    labels = []
    for part in dataset.parts:
        parts: Sequence[str] = part.path.resolve().parts if part.path else ()
        endings = (tuple(parts[start:]) for start in range(len(parts)))
        if (ending := next(filter(stated.__contains__, endings), None)) is None:
            return None
        labels += [stated[ending]] * part.count
    return np.array(labels)


def _checked(labels: Array, name: str, count: int, classes: int) -> Array:
    if labels.shape == (count, classes) and classes > 1:
        labels = labels.argmax(axis=1)
    if labels.size != count:
        raise DataError(
            f"{name} has {labels.size:,} labels for {count:,} samples. Give one for each."
        )
    if not np.all((labels >= 0) & (labels < classes) & (labels == np.rint(labels))):
        raise DataError(f"{name} has labels that are no class from 0 to {classes - 1}.")
    return labels.reshape(count).astype(np.int64)
