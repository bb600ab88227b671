"""The rules that hold for the four steps, whoever judges them."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.data.knowledge import HIGH, MEDIUM, PICKS, RATINGS, Relations, Source, step_frame
from llard.knowledge.candidates import find_candidates, shuffled_rank

# From each step's candidates to its picks, with reasons.
Pick = Callable[[Mapping[str, pd.DataFrame]], Mapping[str, pd.DataFrame]]
FEWEST_HIGH = 2
NO_RATING = "No rating was given."
_START_OF_TEXT = 70


def complete_ratings(dataset: Dataset, given: pd.DataFrame) -> pd.DataFrame:
    """Step 1's result: one rating for every training pair, and two High for each user who has two items."""
    ratings = dataset.train[["user", "item"]].merge(given, how="left", validate="one_to_one")
    ratings = ratings.fillna({"rating": MEDIUM, "reason": NO_RATING})
    level = pd.Index(RATINGS).get_indexer(ratings["rating"])
    best_first = np.lexsort((shuffled_rank(dataset.items["id"])[ratings["item"]], level, ratings["user"]))
    ratings = ratings.iloc[best_first]
    raised = (ratings.groupby("user").cumcount() < FEWEST_HIGH) & (ratings["rating"] != HIGH)
    ratings.loc[raised, "reason"] = "Raised, as every user needs two High items. " + ratings.loc[raised, "reason"]
    ratings.loc[raised, "rating"] = HIGH
    return step_frame("ratings", ratings["user"], ratings["item"], rating=ratings["rating"], reason=ratings["reason"])


def reason_about(source: Source, dataset: Dataset, ratings: pd.DataFrame, limit: int, pick: Pick) -> Relations:
    """Steps 2 to 4. Only a pick that was on offer becomes an edge."""
    candidates = find_candidates(dataset, ratings, limit)
    picks = pick(candidates)

    def checked(step: str) -> pd.DataFrame:
        pair = ["user", PICKS[step]]
        return picks[step].drop_duplicates(pair).merge(candidates[step], on=pair).sort_values(pair, ignore_index=True)

    return Relations(source, ratings, *map(checked, PICKS))


def item_names(dataset: Dataset) -> pd.Series:
    """What people are shown: an item's title, or else its id and the start of its text."""
    items = dataset.items
    start = (": " + items["text"].str[:_START_OF_TEXT] + "…").where(items["text"] != "", "")
    return items["title"].where(items["title"] != "", items["id"] + start)
