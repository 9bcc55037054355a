"""JSON files of a checkpoint, read with each value's type checked."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ....runtime.errors import ConversionError

FETCH_AGAIN = "Copy or download it again."


@dataclass(frozen=True)
class Settings:
    """A key that holds null counts as missing."""

    path: Path
    values: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path) -> Settings:
        try:
            values = json.loads(path.read_bytes())
        except OSError as error:
            raise ConversionError(f"{path} cannot be read: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise ConversionError(f"{path} is not valid JSON ({error}). {FETCH_AGAIN}") from None
        if not isinstance(values, dict):
            raise ConversionError(f"{path} does not hold a JSON object. {FETCH_AGAIN}")
        return cls(path, values)

    def get(self, key: str, default: Any = None) -> Any:
        value = self.values.get(key)
        return default if value is None else value

    def count(self, key: str, default: int | None = None) -> int:
        value = self.get(key, default)
        if type(value) is not int or not 0 < value < 2**31:
            self._reject(key, "a positive whole number")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        value = self.get(key, default)
        if type(value) not in (int, float) or not 0 < value < math.inf:
            self._reject(key, "a positive number")
        return float(value)

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.get(key, default)
        if not isinstance(value, bool):
            self._reject(key, "true or false")
        return value

    def section(self, key: str) -> Settings:
        value = self.get(key, {})
        if not isinstance(value, dict):
            self._reject(key, "an object")
        return Settings(self.path, value)

    def refuse(self, what: str, mend: str) -> NoReturn:
        raise ConversionError(f"{self.path} asks for {what}, which is not supported. {mend}")

    def _reject(self, key: str, wanted: str) -> NoReturn:
        found = "missing" if self.get(key) is None else json.dumps(self.get(key))[:60]
        raise ConversionError(f"In {self.path}, {key} is {found}, but must be {wanted}.")
