"""The simple methods that a model must beat on a log with times: what is popular now, buying again, and item kNN.

They forget: an event counts half after `half_life`. Age is in hundredths of the log, so it suits any pace. In a history
on a log without a clock, it is the number of that user's later events. A log without times forgets nothing.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from llard.data.cut_offs import WINDOW_SHARE, has_own_counters, horizon_of
from llard.data.histories import Histories
from llard.models.method import Method
from llard.models.neighbours import largest_of_product, latest
from llard.models.ranker import HistoryRanker, Ranker
from llard.settings import Settings, setting

HALF_LIFE = "The age at which an event counts half, in hundredths of the log. At 0 nothing is forgotten."
HALF_LIVES = (0.0, 1.0, 3.0, 10.0, 30.0)
_TIE_BREAK = 1e-6


def faded(log: Histories, half_life: float) -> np.ndarray:
    """What each event still counts, by its place in the whole log."""
    if not half_life or not log.is_ordered:
        return np.ones(len(log.items))
    if has_own_counters(log):
        return 0.5 ** (log.steps_back() / half_life)
    _, moment, counts = np.unique(log.times, return_inverse=True, return_counts=True)
    return 0.5 ** (100 * (1 - counts.cumsum() / len(moment))[moment] / half_life)


def recent_shares(log: Histories, half_life: float = 3.0, *, repeats: bool = False) -> np.ndarray:
    """(items, 1): each item's part in the recent likes, on the scale of the share of users who have it."""
    likes = log.likes
    events = slice(None) if repeats else likes.first_events
    counts = np.bincount(likes.items[events], faded(likes, half_life)[events], log.item_count)
    return (counts * likes.pairs.nnz / (counts.sum() * log.shape[0]))[:, None].astype(np.float32)


@dataclass(frozen=True)
class FadingRanker(HistoryRanker):
    """A history's items count by their weight and their age. Every user's vector is 1.

    Attributes:
        fading: The half-life, the time at which ages are taken, the time that a hundredth of the log spans (0 without a
            clock), and the power to which each item's sum over its events is raised.
    """

    fading: np.ndarray | None = None

    @classmethod
    def of(cls, log: Histories, neighbours: csr_array, half_life: float, power: float, prior: np.ndarray) -> Self:
        fading = [half_life * log.is_ordered, log.times.max(), horizon_of(log) / (100 * WINDOW_SHARE), power]
        return cls(prior[:0], prior, prior, neighbours, log=log.likes, fading=np.array(fading))

    def vectors_for(self, histories: Histories) -> np.ndarray:
        return np.ones((histories.shape[0], 1), np.float32)

    def pairs_for(self, histories: Histories) -> csr_array:
        if self.fading is None:
            return super().pairs_for(histories)
        (half_life, now, hundredth, power), likes = self.fading, histories.likes
        ages = (now - likes.times).clip(0) / hundredth if hundredth else likes.steps_back()
        # From the user's last event, or the history of one who has long been away would fade to nothing.
        ages = ages - np.repeat(likes.at_last(ages), likes.lengths)
        return likes.matrix(likes.summed(likes.weights * (0.5 ** (ages / half_life) if half_life else 1)) ** power)

    def as_arrays(self) -> dict[str, np.ndarray]:
        return super().as_arrays() | ({} if self.fading is None else {"fading": self.fading})

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return replace(super().from_arrays(arrays), fading=arrays.get("fading"))


@dataclass(frozen=True, kw_only=True)
class RecentSettings(Settings):
    half_life: float = setting(3.0, HALF_LIFE, at_least=0)
    count_repeats: bool = setting(False, "Count every event, and not only each user's first with an item.")


class RecentPopular(Method[RecentSettings]):
    label = "Recently popular"
    settings_type = RecentSettings
    search_space: ClassVar = {"half_life": (0.3, 1.0, 3.0, 10.0, 30.0), "count_repeats": (False, True)}
    reads_events, is_in_table = True, False

    def ranker(self) -> Ranker:
        shares = recent_shares(self.problem.histories, self.settings.half_life, repeats=self.settings.count_repeats)
        return Ranker(np.ones((self.problem.users, 1), np.float32), shares, np.ones_like(shares))


@dataclass(frozen=True, kw_only=True)
class BuyAgainSettings(Settings):
    half_life: float = setting(30.0, HALF_LIFE, at_least=0)
    popularity: float = setting(0.25, "Counts are multiplied by recent popularity to this power.", at_least=0)


class BuyAgain(Method[BuyAgainSettings]):
    """The user's own items, by how often and how lately they took them, and after those the recently popular."""

    label = "Buy again"
    settings_type = BuyAgainSettings
    ranker_type = FadingRanker
    search_space: ClassVar = {"half_life": (0.0, 3.0, 10.0, 30.0, 100.0), "popularity": (0.0, 0.25, 0.5)}
    reads_events, is_in_table = True, False

    def ranker(self) -> Ranker:
        log = self.problem.histories
        shares = recent_shares(log, repeats=True)
        own = diags_array((shares[:, 0] + _TIE_BREAK) ** self.settings.popularity).tocsr()
        return FadingRanker.of(log, own, self.settings.half_life, 1, _TIE_BREAK * shares)


@dataclass(frozen=True, kw_only=True)
class KnnSettings(Settings):
    half_life: float = setting(10.0, f"Of the user's history. {HALF_LIFE}", at_least=0)
    log_half_life: float = setting(30.0, "The same for the counts of which items go together.", at_least=0)
    neighbours: int = setting(200, "How many of each item's nearest are kept.", at_least=1)
    item_exponent: float = setting(0.4, "A count is divided by the candidate's degree to this power.", at_least=0)
    user_exponent: float = setting(0.5, "A user counts 1 over their number of items to this power.", at_least=0)


class ItemKnn(Method[KnnSettings]):
    """Cosines between the items' sets of users, summed over the history (Deshpande and Karypis, 2004)."""

    label = "Item kNN"
    settings_type = KnnSettings
    ranker_type = FadingRanker
    search_space: ClassVar = {"neighbours": (50, 200, 800), "item_exponent": (0.0, 0.2, 0.4, 0.6)}
    search_space_with_times: ClassVar = {"half_life": HALF_LIVES, "log_half_life": (0.0, 3.0, 10.0, 30.0)}
    reads_events, is_in_table = True, False

    def ranker(self) -> Ranker:
        log, settings = self.problem.histories, self.settings
        pairs = faded_pairs(latest(log.likes), settings.log_half_life)
        degrees = (pairs * pairs).sum(axis=0) + 1
        users = diags_array(np.diff(pairs.indptr).clip(1) ** -settings.user_exponent)
        left, right = pairs @ diags_array(degrees**-0.5), users @ pairs @ diags_array(degrees**-settings.item_exponent)
        neighbours = largest_of_product(left.T, right, settings.neighbours)
        # An item is its own nearest, which counts only where repeats are listed.
        neighbours += eye_array(log.item_count).multiply((left * right).sum(axis=0)).tocsr()
        return FadingRanker.of(
            log, neighbours.astype(np.float32), settings.half_life, 0.5, _TIE_BREAK * recent_shares(log)
        )


def faded_pairs(likes: Histories, half_life: float) -> csr_array:
    """Each pair counts the root of what is left of its last event, since a product of two is what is summed."""
    return likes.matrix(likes.strengths * np.sqrt(faded(likes, half_life))[likes.last_events])
