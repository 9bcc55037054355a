"""Many samples for a model's inputs: from arrays, or from a folder of files."""

from __future__ import annotations

import bisect
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...graph import Array
from ..samples import Reader, Samples
from ..spool import Spool
from .binding import listed, read_inputs
from .columns import Column
from .files import DataFile, Kind, find_samples
from .preprocessing import Preprocessing
from .sample import DataError, InputSpec
from .stacks import Opener, Stack, archived_stacks

# A path; an array of samples, or a mapping with one for each input; or samples one by one.
Source = str | os.PathLike[str] | Array | Mapping[str, Any] | Iterable[Any]

CALIBRATION_WORDS = ("calib", "train")
TEST_WORDS = ("test", "val")
_LABEL_KEYS = ("y", "labels", "label", "targets", "target")
_MAGIC = {b"\x93NUM": Kind.ARRAY, b"PK\x03\x04": Kind.ARCHIVE, b"PK\x05\x06": Kind.ARCHIVE}


@dataclass(frozen=True)
class Part:
    """The samples of one file."""

    count: int
    read: Reader
    path: Path | None = None
    labels: Callable[[], Stack] | None = None
    # What was done to the data, or assumed of it.
    steps: tuple[str, ...] = ()
    is_picture: bool = False


@dataclass(frozen=True)
class Dataset:
    parts: tuple[Part, ...]
    folder: Path | None = None
    skipped: tuple[Path, ...] = ()

    @property
    def samples(self) -> Samples:
        ends = list(itertools.accumulate((part.count for part in self.parts), initial=0))

        def read(indices: Sequence[int]) -> Iterator[Sequence[Array]]:
            for after, within in itertools.groupby(indices, partial(bisect.bisect_right, ends)):
                yield from self.parts[after - 1].read([at - ends[after - 1] for at in within])

        return Samples(read, range(ends[-1]))

    @property
    def has_pictures(self) -> bool:
        return any(part.is_picture for part in self.parts)

    @property
    def notes(self) -> Iterator[str]:
        if steps := self.parts[0].steps:
            yield f"{self.parts[0].path or 'The data'}: {'; '.join(steps)}."
        if self.skipped:
            files = (
                "1 file that is"
                if len(self.skipped) == 1
                else f"{len(self.skipped)} files that are"
            )
            yield f"Skipped {files} no data: {listed([path.name for path in self.skipped])}."


def open_dataset(
    source: Source, specs: Sequence[InputSpec], preprocessing: Preprocessing, words: Sequence[str]
) -> Dataset:
    """Of an archive's several arrays, one with any of `words` in its name is preferred."""
    if not specs:
        raise DataError("The model has no inputs, so it can take no data.")
    opening = _Opening(specs, preprocessing, words)
    if not isinstance(source, str | os.PathLike):
        return Dataset((opening.memory(source),))
    if not os.fspath(source):
        raise DataError("The path of the data is empty. Name a file or a folder.")
    path = Path(source)
    if path.is_dir():
        found = find_samples(path)
        parts = [opening.file(each, with_steps=not at) for at, each in enumerate(found.paths)]
        return Dataset(tuple(parts), path, found.skipped)
    archive, _, key = str(path).rpartition(":")
    if not path.exists() and Path(archive).is_file():
        return Dataset((opening.file(Path(archive), key),))
    return Dataset((opening.file(path),))


@dataclass(frozen=True)
class _Opening:
    specs: Sequence[InputSpec]
    preprocessing: Preprocessing
    words: Sequence[str]

    def file(self, path: Path, key: str | None = None, with_steps: bool = True) -> Part:
        kind, opener = _sniff(path)
        if kind is Kind.ARCHIVE:
            stacks = archived_stacks(str(path), opener)
            keys = self._choose_keys(str(path), list(stacks), key)
            labels = next(
                (stacks[each] for each in _label_keys(keys[0]) if each in stacks.keys() - keys),
                None,
            )
            chosen = [f"the array {keys[0]!r}"] * (len(stacks) > len(keys) == 1)
            return self._stacked([stacks[each]() for each in keys], path, labels, chosen)
        self._require_one_input(str(path))
        if kind is Kind.ARRAY:
            return self._stacked([Stack.stored(str(path), opener)], path)

        def read(indices: Sequence[int]) -> Iterator[Sequence[Array]]:
            return ([read_inputs([path], self.specs, self.preprocessing)[0].array] for _ in indices)

        steps = read_inputs([path], self.specs, self.preprocessing)[0].steps if with_steps else ()
        return Part(1, read, path, steps=steps, is_picture=kind is Kind.PICTURE)

    def memory(self, source: Array | Mapping[str, Any] | Iterable[Any]) -> Part:
        if isinstance(source, Mapping) or hasattr(source, "__array__"):
            return self._stacked(self._stacks_of(source, "The data"))
        if not isinstance(source, Iterable):
            raise DataError(
                f"The data is {source!r}. Give a path, an array, or an iterable of samples."
            )
        spools = [Spool(spec.shape, spec.dtype) for spec in self.specs]
        for index, item in enumerate(source):
            part = self._stacked(self._stacks_of(item, f"item {index} of the data"))
            for arrays in part.read(range(part.count)):
                for spool, array in zip(spools, arrays, strict=True):
                    spool.append(array)
        if not len(spools[0]):
            raise DataError("The data is empty. Give it samples.")
        return Part(
            len(spools[0]), lambda at: zip(*(each.read(at) for each in spools), strict=True)
        )

    def _stacks_of(self, item: Any, name: str) -> list[Stack]:
        if isinstance(item, Mapping):
            keys = self._choose_keys(name, list(item), None)
            return [Stack.of(f"{name}[{key!r}]", item[key]) for key in keys]
        is_row = isinstance(item, list | tuple) and len(item) == len(self.specs)
        if not is_row:
            self._require_one_input(name)
        return [Stack.of(name, values) for values in (item if is_row else [item])]

    def _stacked(
        self,
        stacks: Sequence[Stack],
        path: Path | None = None,
        labels: Callable[[], Stack] | None = None,
        steps: Sequence[str] = (),
    ) -> Part:
        columns = [
            Column.of(stack, spec, self.preprocessing)
            for stack, spec in zip(stacks, self.specs, strict=True)
        ]
        count = max(column.count for column in columns)
        if any(column.count not in (1, count) for column in columns):
            counts = ", ".join(f"{column.stack.name} has {column.count}" for column in columns)
            raise DataError(f"The inputs need as many samples each, but {counts}.")
        if self.preprocessing.scales_pixels and not any(column.picture_shape for column in columns):
            steps = [
                *steps,
                "taken as it is, since --mean and --std apply to pictures and uint8 arrays",
            ]

        def read(indices: Sequence[int]) -> Iterator[Sequence[Array]]:
            # An input with one value, such as a sample rate, has it in every sample.
            readers = (
                column.read(indices if column.count == count else [0] * len(indices))
                for column in columns
            )
            return zip(*readers, strict=True)

        return Part(count, read, path, labels, tuple(steps))

    def _choose_keys(self, name: str, keys: Sequence[str], named: str | None) -> list[str]:
        wanted = [spec.name for spec in self.specs]
        if named is not None:
            self._require_one_input(f"{name}:{named}")
            if named not in keys:
                raise DataError(f"{name} has no array {named!r}: it holds {listed(keys)}.")
            return [named]
        if set(wanted) <= set(keys):
            return wanted
        data = [
            key
            for key in keys
            if not any(key in _label_keys(other) for other in keys if other != key)
        ]
        preferred = [key for word in self.words for key in data if word in str(key).lower()]
        if len(wanted) == 1 and preferred:
            return preferred[:1]
        if len(data) == len(wanted) and set(wanted).isdisjoint(keys):
            return data
        mend = (
            f"Name one, as in {name}:{data[0]}."
            if len(wanted) == 1 and data
            else "Save an array under each input's name."
        )
        raise DataError(
            f"{name} holds {listed(keys)}, but the model takes {listed(wanted)}. {mend}"
        )

    def _require_one_input(self, name: str) -> None:
        if len(self.specs) > 1:
            raise DataError(
                f"{name} serves one input, but the model takes "
                f"{listed([spec.name for spec in self.specs])}. "
                "Give an .npz with an array under each input's name."
            )


def _label_keys(key: str) -> list[str]:
    """`x_test` goes with `y_test`, and `test_images` with `test_labels`."""
    words = str(key).split("_")
    paired = (
        "_".join([*words[:at], label, *words[at + 1 :]])
        for at, word in enumerate(words)
        if word.lower() in ("x", "images", "inputs", "data", "features")
        for label in _LABEL_KEYS
    )
    return [*paired, *_LABEL_KEYS]


def _sniff(path: Path) -> tuple[Kind, Opener]:
    """Arrays may be larger than memory, so only their first bytes are read."""
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            if kind := _MAGIC.get(file.read(4)):
                return kind, lambda: path.open("rb")
    content = DataFile.read(path)
    return content.kind(), content.stream
