"""Things that are chosen by name, such as methods and metrics. Other packages add theirs through entry points."""

import warnings
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from llard.errors import LlardError
from llard.settings import require_known

T = TypeVar("T")


class Registry(MutableMapping[str, T]):
    """The built-in members, and then those of the entry point `group`, which are imported when first needed.

    A workflow job depends on the members that it is given, and not on the registry: see `llard.provenance`.
    """

    def __init__(
        self, noun: str, built_in: Mapping[str, T], group: str = "", is_member: Callable[[Any], bool] = callable
    ) -> None:
        self._noun, self._members, self._group, self._is_member = noun, dict(built_in), group, is_member

    def named(self, name: str) -> T:
        """Unlike `[]`, this explains a mistake."""
        if name not in self:
            require_known(name, self, self._noun)
        return self[name]

    def name_of(self, member: T) -> str:
        return next(name for name, known in self._members.items() if known is member)

    def origin(self, name: str) -> list[T | str]:
        """Where its code starts: itself, and the dotted name that its entry point gives, since it may be made there."""
        point = self._entry_points.get(name)
        return [self[name], *([f"{point.module}.{point.attr}"] if point else [])]

    def __getitem__(self, name: str) -> T:
        if name not in self._members and name in self._entry_points:
            self._load(name)
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        for name in [name for name in self._entry_points if name not in self._members]:
            try:
                self._load(name)
            except LlardError as error:  # One broken package must not take the others with it.
                warnings.warn(str(error), stacklevel=2)
        return iter(list(self._members))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __setitem__(self, name: str, member: T) -> None:
        self._members[name] = member

    def __delitem__(self, name: str) -> None:
        del self._members[name]

    @cached_property
    def _entry_points(self) -> dict[str, EntryPoint]:
        found: dict[str, EntryPoint] = {}
        for point in sorted(entry_points(group=self._group), key=lambda point: point.name) if self._group else ():
            if point.name in self._members or point.name in found:
                warnings.warn(f"The {self._noun} {point.value} is left out: {point.name!r} is taken.", stacklevel=2)
            else:
                found[point.name] = point
        return found

    def _load(self, name: str) -> None:
        point = self._entry_points[name]
        try:
            member = point.load()
        except Exception as error:  # Importing another package can raise anything.
            raise LlardError(f"The {self._noun} {name!r} cannot be loaded from {point.value}: {error!r}") from error
        if not self._is_member(member):
            raise LlardError(f"The entry point {name!r}, {point.value}, is not a {self._noun}.")
        self._members[name] = member
