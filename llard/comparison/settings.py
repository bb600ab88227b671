"""What can be asked of a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from llard.comparison.parts import Split
from llard.evaluation.metrics import parse_metrics
from llard.models import METHODS
from llard.recommender.options import Options
from llard.settings import SettingError, Settings, setting

BASELINES = ("popular", "recent-popular", "buy-again", "item-knn", "ease", "als")


@dataclass(frozen=True, kw_only=True)
class CompareSettings(Settings):
    split: Split | None = setting(
        None, "time, leave-last-out or random. Unset, the first of these that the log allows."
    )
    test_from: str | None = setting(None, "The start of the test period. Unset, it holds a tenth of the events.")
    repeats: bool = setting(False, "A user's own items may be listed, and count if the user takes them again.")
    targets: tuple[str, ...] = setting((), "Only these event types are to be predicted, such as purchase.")
    methods: tuple[str, ...] = setting((), "Further methods to run, such as sasrec.")
    baselines: bool = setting(True, f"Run {', '.join(BASELINES)}.")
    metrics: tuple[str, ...] = setting(("ndcg@10", "recall@10"), "The first decides.")
    trials: int = setting(12, "The settings that each baseline tries on the validation part.", at_least=1)
    seeds: int = setting(1, "A method that is trained is scored by its mean over so many seeds.", at_least=1)
    refit: bool = setting(True, "If false, models do not train on the validation part, which only joins the histories.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.test_from is not None and self.split not in (None, "time"):
            raise SettingError(f"goes with a split by time, not {self.split}", "test_from")
        if not self.metrics:
            raise SettingError("must name one or more", "metrics")
        parse_metrics(self.metrics)
        for method in self.methods:
            METHODS.named(method)

    def entrants(self, subject: str) -> list[str]:
        """The method under test, and then the others. Without repeats, `buy-again` has nothing of its own to list."""
        baselines = [name for name in BASELINES if self.baselines and (self.repeats or name != "buy-again")]
        return list(dict.fromkeys([subject, *baselines, *self.methods]))


def split_settings(values: Mapping[str, Any]) -> tuple[CompareSettings, Options]:
    """Those that are not the comparison's own are as for `fit`, and set the method under test."""
    own = {key: value for key, value in values.items() if key in CompareSettings.spellings()}
    if not isinstance(own.get("test_from"), str | None):
        own["test_from"] = str(own["test_from"])  # YAML and Python have dates and numbers of their own.
    return CompareSettings.parse(own), Options.parse({key: values[key] for key in values.keys() - own.keys()})
