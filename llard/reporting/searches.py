"""The trials of searches over settings, and the settings that they choose."""

import json
from pathlib import Path

import pandas as pd
import yaml

from llard.files import replacing

SEARCH = ["dataset", "backbone", "method"]
SCORE = "validation_recall@20"
_HEADING = "# The trial of each search with the best validation Recall@20. Copy these into config/tuned.yaml.\n"


def best_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """One per search, the earliest of equals, with the number of `trials`."""
    scores = trials[SCORE].astype(float).groupby([trials[name] for name in SEARCH], sort=False)
    return trials.loc[scores.idxmax()].assign(trials=scores.size().to_numpy())


def write_tuned(path: Path, trials: pd.DataFrame) -> None:
    best = best_trials(trials).to_dict("records")
    tuned = {"/".join(trial[name] for name in SEARCH): json.loads(trial["settings"]) for trial in best}
    with replacing(path) as scratch:
        text = yaml.safe_dump(tuned, default_flow_style=None, sort_keys=False, width=1000)
        scratch.write_text(_HEADING + text, encoding="utf-8")
