"""One method on one backbone, with its settings and seed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from llard.models.method import Backbone, Method
from llard.models.registry import METHODS
from llard.settings import SettingError, require_known


@dataclass(frozen=True)
class Run:
    method: str
    backbone: Backbone
    settings: Any  # The method's `settings_type`.
    seed: int

    @classmethod
    def of(
        cls,
        method: str | type[Method[Any]],
        backbone: Any = None,
        overrides: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> Self:
        """Check the names and the settings. Without a backbone, the method takes its last and strongest."""
        name = method if isinstance(method, str) else METHODS.name_of(method)
        kind = METHODS.named(name)
        backbone = backbone or kind.backbones[-1]
        require_known(backbone, kind.backbones, f"{name} backbone")
        if not isinstance(seed, int) or seed < 0:
            raise SettingError(f"must be a whole number, 0 or more, not {seed!r}", "seed")
        return cls(name, backbone, kind.settings_type.parse(overrides or {}), seed)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        return cls.of(**values)

    @property
    def kind(self) -> type[Method[Any]]:
        return METHODS[self.method]

    def as_dict(self) -> dict[str, Any]:
        """Plain values that `parse` takes back."""
        return {
            "method": self.method,
            "backbone": self.backbone,
            "overrides": self.settings.as_dict(),
            "seed": self.seed,
        }
