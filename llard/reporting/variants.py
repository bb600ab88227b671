"""Runs that depart from a row of Table 1. A variant's name is also its folder among the published runs."""

from typing import NamedTuple

PLAIN = ""
FALSE_PAIRS = "false_pairs"  # The key of their share among a result's data settings.
_NOISE = "noise-"


class Ablation(NamedTuple):
    """LLaRD with `setting` at 0."""

    setting: str
    label: str


ABLATIONS = {
    "no-compression": Ablation("beta", "Without compression"),
    "no-knowledge": Ablation("alpha", "Without any knowledge"),
    "no-preference": Ablation("preference_weight", "Without preference knowledge"),
    "no-relation": Ablation("relation_weight", "Without relation knowledge"),
}


def noise_variant(share: float) -> str:
    """A point of Figure 3."""
    return f"{_NOISE}{share:g}"


def noise_share(variant: str) -> float | None:
    return float(variant.removeprefix(_NOISE)) if variant.startswith(_NOISE) else None
