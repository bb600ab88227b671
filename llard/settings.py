"""Settings declared once, with default, bounds and meaning, for YAML, the command line and Python alike."""

import dataclasses
import difflib
import math
import operator
import re
import types
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from llard.errors import LlardError

REQUIRED: Any = dataclasses.MISSING
_BOUNDS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le}
_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


class SettingError(LlardError):
    """A bad setting. `path` is its key, after the keys of the sections that hold it."""

    def __init__(self, problem: str, *path: str) -> None:
        super().__init__(f"{'.'.join(path)}: {problem}" if path else problem)
        self.problem, self.path = problem, path


def setting(
    default: Any,
    meaning: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    formerly: tuple[str, ...] = (),
) -> Any:
    """Declare a field of a `Settings` class. The bounds of a tuple apply to each of its members.

    `formerly` lists its earlier names, which stored models and users' programs go on using.
    """
    metadata = {"meaning": meaning, "at least": at_least, "above": above, "at most": at_most, "formerly": formerly}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def inherited(parent: type["Settings"], name: str, default: Any) -> Any:
    """Declare a parent class's setting again, with the same meaning and bounds but another default."""
    return dataclasses.field(default=default, metadata=parent.__dataclass_fields__[name].metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of frozen, keyword-only dataclasses whose fields are converted and checked on construction.

    Values may arrive as text, since YAML reads `1e-3` as a string and a command line has nothing else.
    """

    def __post_init__(self) -> None:
        kinds = _hints(type(self))
        for field in dataclasses.fields(self):
            value = _convert_at(field.name, kinds[field.name], getattr(self, field.name))
            _check_bounds(field, value)
            object.__setattr__(self, field.name, value)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Build from a mapping, which may come from YAML, `--set` or keyword arguments. Unknown keys are refused."""
        spellings, given = cls.spellings(), dict[str, Any]()
        for key in sorted(values, key=lambda key: "." in spellings.get(key, "")):  # A section, and then keys inside it.
            name, _, inner = spelled_out(key, spellings).partition(".")
            if inner:
                section = given.get(name) or {}
                given[name] = {**(section.as_dict() if isinstance(section, Settings) else section), inner: values[key]}
            else:
                given[name] = values[key]
        for field in dataclasses.fields(cls):
            if field.name not in given and field.default is REQUIRED and field.default_factory is REQUIRED:
                raise SettingError(f"is required. {field.metadata['meaning']}", field.name)
        return cls(**given)

    @classmethod
    def declared(cls) -> dict[str, dataclasses.Field[Any]]:
        """Each setting by its key. One inside a section is named like `llm.model`, and comes after its section."""
        found = {}
        for field in dataclasses.fields(cls):
            found[field.name] = field
            if isinstance(kind := _hints(cls)[field.name], type) and issubclass(kind, Settings):
                found |= {f"{field.name}.{key}": inner for key, inner in kind.declared().items()}
        return found

    @classmethod
    def spellings(cls) -> dict[str, str]:
        """The key that each accepted name stands for: itself, a former name, or `llm_model` for `llm.model`."""
        found: dict[str, str] = {}
        for key, field in cls.declared().items():
            names = [key, *(key.removesuffix(field.name) + name for name in field.metadata.get("formerly", ()))]
            found |= dict.fromkeys([*names, *(name.replace(".", "_") for name in names)], key)
        return found

    def as_dict(self) -> dict[str, Any]:
        """Plain values that `parse` takes back."""
        return dataclasses.asdict(
            self,
            dict_factory=lambda pairs: {key: str(value) if isinstance(value, Path) else value for key, value in pairs},
        )


def spelled_out(name: Any, spellings: Mapping[str, str]) -> str:
    """The key that `name` stands for. An unknown name is refused, with the nearest key."""
    if name not in spellings:
        require_known(name, dict.fromkeys(spellings.values()), "setting")
    return spellings[name]


def require_known(name: Any, known: Iterable[str], noun: str) -> None:
    """Refuse a name that is not among `known`, and suggest the nearest."""
    choices = list(known)
    if name not in choices:
        nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
        advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
        raise SettingError(f"unknown {noun} {name!r}. {advice}")


def _check_bounds(field: dataclasses.Field[Any], value: Any) -> None:
    for member in value if isinstance(value, tuple) else [value]:
        for words, holds in _BOUNDS.items():
            bound = field.metadata.get(words)
            if bound is not None and member is not None and not holds(member, bound):
                raise SettingError(f"must be {words} {bound}, not {member}", field.name)


def _convert_at(key: str, kind: Any, value: Any) -> Any:
    try:
        return convert(kind, value)
    except SettingError as error:
        raise SettingError(error.problem, key, *error.path) from None


def convert(kind: Any, value: Any) -> Any:
    """From plain values or text to the type `kind`."""
    origin, members = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, types.UnionType):  # Only `X | None` is supported.
        is_unset = isinstance(value, str) and value.lower() in ("none", "null") and members[0] not in (str, Path)
        return None if value is None or is_unset else convert(members[0], value)
    if origin is Literal:
        require_known(value, members, "value")
        return value
    if origin is tuple:
        items = value if isinstance(value, list | tuple | range) else [value]
        return tuple(convert(members[0], item) for item in items)
    if kind is Path and isinstance(value, str):
        return Path(value)
    if kind in _KIND_NAMES:
        return _convert_scalar(kind, value)
    if origin is None and isinstance(value, kind):
        return value
    section = {} if value is None else value  # YAML reads an empty section as null.
    if origin is dict and isinstance(value, str) and (pairs := _assignments(value)):
        section = pairs
    if not isinstance(section, Mapping):
        raise SettingError(f"expected a section of keys and values, not {value!r}")
    if origin is dict:
        return {str(key): _convert_at(str(key), members[1], item) for key, item in section.items()}
    return kind.parse(section)


def _assignments(text: str) -> dict[str, str] | None:
    """A mapping as a command line spells it: `view=0.2,buy=1`."""
    found = [re.fullmatch(r"(.+)[=:](.+)", part) for part in text.split(",")]
    return {match[1].strip(): match[2].strip() for match in found if match} if all(found) else None


def _convert_scalar(kind: type, value: Any) -> Any:
    text = str(value)
    if kind is str and isinstance(value, str):
        return value
    if kind is bool and text.lower() in ("true", "false"):
        return text.lower() == "true"
    with suppress(ValueError):
        if kind is int:
            return int(text.removesuffix(".0"))
        if kind is float and math.isfinite(float(text)):
            return float(text)
    raise SettingError(f"expected {_KIND_NAMES[kind]}, not {value!r}")
