"""The four steps without an LLM: the similarity of text vectors decides."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.data.knowledge import HIGH, LOW, MEDIUM, Relations, TextVectors, step_frame
from llard.knowledge.steps import FEWEST_HIGH, complete_ratings, item_names, reason_about
from llard.vectors import known_rows, row_dots

SHORTEST_HISTORY_WITH_NOISE = 5
_EMPTY_SQUARED_LENGTH = 1e-4


def relations_by_similarity(dataset: Dataset, vectors: TextVectors, limit: int) -> Relations:
    """Each user's row in `vectors` must be made from their items."""
    reasoner = _Reasoner(dataset, vectors)
    return reason_about("encoder", dataset, complete_ratings(dataset, reasoner.rate()), limit, reasoner.pick)


class _Reasoner:
    """Whatever has no text is never rated, called noise or proposed."""

    def __init__(self, dataset: Dataset, vectors: TextVectors) -> None:
        self.users, self.items = vectors.users, vectors.items
        self.user_known, self.item_known = known_rows(self.users), known_rows(self.items)
        self.titles = item_names(dataset)
        self.history = dataset.train.loc[self.item_known[dataset.train["item"]], ["user", "item"]]
        self.fits = _fits(self.history, dataset.train_matrix @ self.items, self.items)

    def rate(self) -> pd.DataFrame:
        """The top third of a history by fit is High, and the bottom third Low."""
        by_user = self.fits.groupby("user")["fit"]
        place, size = by_user.rank(method="first", ascending=False), by_user.transform("size")
        high = place <= np.maximum(np.ceil(size / 3), FEWEST_HIGH)
        rating = np.select([high, place > size - size // 3], [HIGH, LOW], MEDIUM)
        codes, hundredths = pd.factorize((self.fits["fit"] * 100).round().astype(int))
        reasons = pd.Series([f"Its fit with the rest of the history is {fit / 100:.2f}." for fit in hundredths])
        return step_frame("ratings", self.fits["user"], self.fits["item"], rating=rating, reason=reasons.take(codes))

    def pick(self, candidates: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        return {
            "noise": self._noise(candidates["noise"]),
            "similar_users": self._similar_users(candidates["similar_users"]),
            "interests": self._interests(candidates["interests"]),
        }

    def _noise(self, low: pd.DataFrame) -> pd.DataFrame:
        long_enough = self.fits.groupby("user")["fit"].transform("size") >= SHORTEST_HISTORY_WITH_NOISE
        worst = low.merge(self.fits[long_enough]).sort_values("fit", kind="stable").drop_duplicates("user")
        noise = worst.loc[worst["fit"] < worst["random_fit"], ["user", "item"]]
        others = self.history[self.history["item"] != self.history["user"].map(noise.set_index("user")["item"])]
        nearest = self._nearest_titles(noise, others, self.items)
        reasons = [f"It fits the history worse than a random item. The nearest is “{title}”." for title in nearest]
        return step_frame("noise", noise["user"], noise["item"], reason=reasons)

    def _similar_users(self, offered: pd.DataFrame) -> pd.DataFrame:
        known = self.user_known[offered["user"]] & self.user_known[offered["other"]]
        best = _nearest(offered[known], self.users, self.users)
        nearest = self._nearest_titles(best, self.history, self.users)
        reasons = [f"The nearest in taste of those who share items, above all for “{title}”." for title in nearest]
        return step_frame("similar_users", best["user"], best["other"], reason=reasons)

    def _interests(self, offered: pd.DataFrame) -> pd.DataFrame:
        known = self.user_known[offered["user"]] & self.item_known[offered["item"]]
        best = _nearest(offered[known], self.users, self.items)
        nearest = self._nearest_titles(best, self.history, self.items)
        reasons = [f"Users with the same items rate it High, and it is close to “{title}”." for title in nearest]
        return step_frame("interests", best["user"], best["item"], reason=reasons)

    def _nearest_titles(self, picks: pd.DataFrame, history: pd.DataFrame, vectors: np.ndarray) -> list[str]:
        """For each (user, target) of `picks`, the title in that user's history which is nearest to the target."""
        pairs = picks.set_axis(["user", "target"], axis=1).merge(history)
        pairs["cosine"] = row_dots(vectors, pairs["target"], self.items, pairs["item"])
        nearest = pairs.loc[pairs.groupby("user")["cosine"].idxmax()].set_index("user")["item"]
        return self.titles.take(nearest[picks["user"]]).tolist()


def _fits(history: pd.DataFrame, sums: np.ndarray, items: np.ndarray) -> pd.DataFrame:
    """Add `fit`, the cosine of an item v with the sum s − v of its user's other items, and that of a random item."""
    user, item = history["user"].to_numpy(), history["item"].to_numpy()
    v_dot_s = row_dots(items, item, sums, user)
    squared_length = np.einsum("nd,nd->n", sums, sums)[user] - 2 * v_dot_s + 1
    length = np.sqrt(np.where(squared_length > _EMPTY_SQUARED_LENGTH, squared_length, np.inf))
    mean_item = items.sum(axis=0) / max(known_rows(items).sum(), 1)
    random_fit = ((sums @ mean_item)[user] - (items @ mean_item)[item]) / length
    return history.assign(fit=(v_dot_s - 1) / length, random_fit=random_fit)


def _nearest(offered: pd.DataFrame, users: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    cosines = pd.Series(row_dots(users, offered["user"], targets, offered.iloc[:, 1]), offered.index)
    return offered.loc[cosines.groupby(offered["user"]).idxmax()]
