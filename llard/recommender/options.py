"""One flat set of options, sorted into the settings classes that declare them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from llard.data.reading import ReadingSettings
from llard.knowledge import KnowledgeSettings
from llard.models import METHODS, Run
from llard.settings import Settings, setting, spelled_out

DEFAULT_METHOD = "llard-plus"


@dataclass(frozen=True, kw_only=True)
class FitSettings(Settings):
    method: str = setting(DEFAULT_METHOD, "How to train.")
    backbone: str | None = setting(None, "gmf or lightgcn. Unset, it is the method's strongest.")
    knowledge: str | None = setting(None, "The source of both `preference` and `relation`.")
    epochs: int | None = setting(None, "Train exactly this many, or with a validation log at most.", at_least=1)
    seed: int = setting(0, "Seed of the held-out pairs and of training.", at_least=0)
    device: str = setting("auto", "auto, cpu, cuda or cuda:N.")
    new_items: int = setting(
        10_000, "Catalogue items that the log lacks are ranked by their text, unless there are more.", at_least=0
    )


@dataclass(frozen=True)
class Options:
    fit: FitSettings
    reading: ReadingSettings
    knowledge: KnowledgeSettings
    run: Run

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        kinds = settings_classes(values.get("method", DEFAULT_METHOD))
        homes = {name: group for group, kind in kinds.items() for name in kind.spellings()}
        spellings = {name: key for kind in kinds.values() for name, key in kind.spellings().items()}
        sorted_values: dict[str, dict[str, Any]] = {group: {} for group in kinds}
        for name, value in values.items():
            sorted_values[homes[key := spelled_out(name, spellings)]][key] = value
        fit = FitSettings.parse(sorted_values["fit"])
        both = dict.fromkeys(("preference", "relation"), fit.knowledge) if fit.knowledge else {}
        return cls(
            fit,
            ReadingSettings.parse(sorted_values["reading"]),
            KnowledgeSettings.parse(both | sorted_values["knowledge"]),
            Run.of(fit.method, fit.backbone, sorted_values["method"], fit.seed),
        )


def settings_classes(method: str) -> dict[str, type[Settings]]:
    own = METHODS.named(method).settings_type
    return {"fit": FitSettings, "reading": ReadingSettings, "knowledge": KnowledgeSettings, "method": own}
