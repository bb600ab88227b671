"""Runs that depart from a row of Table 1. A variant's name is also its folder among the published runs."""

from typing import NamedTuple

PLAIN = ""
FALSE_PAIRS = "false_pairs"  # The key of their share among a result's data settings.
_NOISE = "noise-"


class Ablation(NamedTuple):
    """A method with `setting` at `off`."""

    setting: str
    label: str
    method: str = "llard"
    off: float | bool = 0


ABLATIONS = {
    "no-compression": Ablation("beta", "Without compression"),
    "no-knowledge": Ablation("alpha", "Without any knowledge"),
    "no-preference": Ablation("preference_weight", "Without preference knowledge"),
    "no-relation": Ablation("relation_weight", "Without relation knowledge"),
    "no-judge": Ablation("rerank", "Without the re-ranker", "llard-plus", False),
    "no-text-evidence": Ablation("text_features", "Without text among the features", "llard-plus", False),
    "no-text-input": Ablation("text_input", "Without text as input", "llard-plus", False),
    "no-popularity": Ablation("popularity", "Without the popularity prior", "llard-plus"),
    "no-propagation": Ablation("layers", "Without propagation", "llard-plus"),
}


def ablations_of(method: str) -> dict[str, Ablation]:
    return {name: ablation for name, ablation in ABLATIONS.items() if ablation.method == method}


def noise_variant(share: float) -> str:
    """A point of Figure 3."""
    return f"{_NOISE}{share:g}"


def noise_share(variant: str) -> float | None:
    return float(variant.removeprefix(_NOISE)) if variant.startswith(_NOISE) else None
