"""The methods by name, and a run: one method on one backbone, with its settings and seed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from llard.models.llard import Llard
from llard.models.method import Backbone, Method, MethodSettings
from llard.models.normal import Normal
from llard.settings import SettingError, require_known

# In the order of Table 1.
METHODS: dict[str, type[Method[Any]]] = {
    "normal": Normal,
    "llard": Llard,
}


@dataclass(frozen=True)
class Run:
    method: str
    backbone: Backbone
    settings: MethodSettings
    seed: int

    @classmethod
    def of(cls, method: str, backbone: Any = None, overrides: Mapping[str, Any] | None = None, seed: int = 0) -> Self:
        """Check the names and the settings. Without a backbone, the method takes its last and strongest."""
        require_known(method, METHODS, "method")
        kind = METHODS[method]
        backbone = backbone or kind.backbones[-1]
        require_known(backbone, kind.backbones, f"{method} backbone")
        if not isinstance(seed, int) or seed < 0:
            raise SettingError(f"must be a whole number, 0 or more, not {seed!r}", "seed")
        return cls(method, backbone, kind.settings_type.parse(overrides or {}), seed)

    def as_dict(self) -> dict[str, Any]:
        """The arguments of `of` that give this run again."""
        return {
            "method": self.method,
            "backbone": self.backbone,
            "overrides": self.settings.as_dict(),
            "seed": self.seed,
        }
