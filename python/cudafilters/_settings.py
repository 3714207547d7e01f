"""Keywords, from the library's tables of settings."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from . import _native

BOOLEAN, INTEGER, NUMBER, CHOICE, LIST, TEXT = range(6)


class Setting(NamedTuple):
    name: str
    type: int
    initial: float
    choices: list[str]
    description: str

    def to_python(self, number: float) -> Any:
        if self.type == CHOICE:
            return self.choices[int(number)]
        return {BOOLEAN: bool(number), INTEGER: int(number), NUMBER: number, LIST: ()}.get(self.type)

    def normalize(self, value: Any) -> str | tuple[float, ...]:
        """Text or numbers. None stands for the default."""
        if self.type == TEXT:
            return "" if value is None else os.fsdecode(value)
        if value is None:
            return () if self.type == LIST else (self.initial,)
        if isinstance(value, str):
            return value
        if isinstance(value, float | int):
            return (float(value),)
        if isinstance(value, tuple) and {float}.issuperset(map(type, value)):
            return value
        try:
            return tuple(np.asarray(value, float).ravel().tolist())
        except (TypeError, ValueError):
            raise TypeError(f"{self.name.replace('-', '_')} cannot be {value!r}") from None


@cache
def table(kind: str) -> dict[str, Setting]:
    return {row[0].replace("-", "_"): Setting(*row) for row in _native.describe_settings(kind)}


def find(kind: str, keyword: str) -> Setting:
    if keyword not in table(kind):
        raise TypeError(f"There is no keyword {keyword!r}. The settings are {', '.join(table(kind))}")
    return table(kind)[keyword]


def document(kind: str) -> str:
    """The keywords, for a docstring."""
    lines = (f"    {key}={row.to_python(row.initial)!r}: {row.description}" for key, row in table(kind).items())
    return "\n\n    Settings:\n\n" + "\n".join(lines)


class ConfiguredFilter:
    """One of the library's filters, and the settings that it has been given."""

    def __init__(self, kind: str, context_settings: tuple[str, ...]) -> None:
        self.kind = kind
        self.native = _native.Filter(kind, context_settings)
        self.given: dict[str, str | tuple[float, ...]] = {}

    def set(self, keyword: str, value: Any) -> None:
        setting = find(self.kind, keyword)
        value = setting.normalize(value)
        if self.given.get(keyword) == value:
            return
        if isinstance(value, str):
            self.native.set_text(setting.name, value)
        else:
            self.native.set_numbers(setting.name, value)
        self.given[keyword] = value

    def set_only(self, settings: Mapping[str, Any]) -> None:
        """The rest go back to their defaults."""
        for keyword in self.given.keys() - settings.keys():
            self.set(keyword, None)
            del self.given[keyword]
        for keyword, value in settings.items():
            self.set(keyword, value)
