"""What steps 2 to 4 may pick from. The encoder and the LLM get the same candidates.

A user's candidates depend on ids and on the log near that user, never on row numbers or on a mean over everybody.
So a change to the log leaves the prompts of unrelated users as they were.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from llard.data.dataset import Dataset, pair_matrix
from llard.data.knowledge import HIGH, LOW, step_frame

# A hop follows at most this many edges from a node, so that a hub costs no more than an ordinary node.
USERS_PER_ITEM = 200
ITEMS_PER_USER = 50
_ENTRIES_PER_CHUNK = 1 << 20
# Scores are whole numbers, so that their sums are the same in any order.
_SCORE_UNIT = 256
_COLUMN_BITS, _SCORE_BITS, _ROW_BITS = 31, 20, 12


def shuffled_rank(ids: pd.Series) -> np.ndarray:
    """Each id's place in an order that looks random, and in which two ids keep their order whoever else is there."""
    hashes = pd.util.hash_array(ids.to_numpy(object), categorize=False)
    return np.argsort(np.argsort(hashes, kind="stable"))


def find_candidates(dataset: Dataset, ratings: pd.DataFrame, limit: int) -> dict[str, pd.DataFrame]:
    """The pairs on offer in each of steps 2 to 4, grouped by user, with the most promising first.

    - noise: all of the user's Low items.
    - similar_users: the `limit` other users who have most of the user's High items, for the size of their history.
    - interests: the `limit` untouched items that those users rated High most often, nearer users counting more.
    """
    user_rank, item_rank = shuffled_rank(dataset.users["id"]), shuffled_rank(dataset.items["id"])
    user_at, item_at = np.argsort(user_rank), np.argsort(item_rank)

    # From here on users and items go by rank, which makes "the first few" a fair and stable sample.
    def by_rank(pairs: pd.DataFrame) -> csr_array:
        ranked = pd.DataFrame({"user": user_rank[pairs["user"]], "item": item_rank[pairs["item"]]})
        return pair_matrix(ranked, dataset.shape).astype(np.int32)

    train, low = by_rank(dataset.train), by_rank(ratings[ratings["rating"] == LOW]).tocoo()
    high = _first_in_rows(by_rank(ratings[ratings["rating"] == HIGH]), ITEMS_PER_USER)
    users_of_item = _first_in_rows(train.T.tocsr(), USERS_PER_ITEM)
    users_of_item.data = np.ceil(_SCORE_UNIT / np.sqrt(np.diff(train.indptr)[users_of_item.indices])).astype(np.int32)

    everybody = np.arange(len(user_rank) + 1)
    themselves = csr_array((np.ones(len(user_rank), np.int32), everybody[:-1], everybody))
    similar = _best_of_product(high, users_of_item, themselves, limit)
    interests = _best_of_product(similar, high, train, limit)

    def offered(step: str, best: csr_array, target_at: np.ndarray) -> pd.DataFrame:
        return step_frame(step, np.repeat(user_at, np.diff(best.indptr)), target_at[best.indices])

    return {
        "noise": step_frame("noise", user_at[low.row], item_at[low.col]),
        "similar_users": offered("similar_users", similar, user_at),
        "interests": offered("interests", interests, item_at),
    }


def _first_in_rows(matrix: csr_array, limit: int) -> csr_array:
    """Keep the first `limit` stored entries of each row, in their order."""
    sizes = np.diff(matrix.indptr)
    kept = np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], sizes) < limit
    starts = np.append(0, np.cumsum(np.minimum(sizes, limit)))
    return csr_array((matrix.data[kept], matrix.indices[kept], starts), shape=matrix.shape)


def _best_of_product(left: csr_array, right: csr_array, excluded: csr_array, limit: int) -> csr_array:
    """The `limit` largest entries of each row of left @ right, outside `excluded`, stored largest first."""
    chunks = []
    for rows in _chunks(left, right):
        scores = left[rows] @ right
        chunks.append(_first_in_rows(_largest_first(scores - scores.multiply(excluded[rows])), limit))
    return vstack(chunks, format="csr")


def _chunks(left: csr_array, right: csr_array) -> Iterator[slice]:
    """Runs of rows whose part of left @ right has a bounded number of entries."""
    entries_before_row = np.append(0, np.cumsum(np.diff(right.indptr)[left.indices]))[left.indptr]
    start = 0
    while start < left.shape[0]:
        filled = int(np.searchsorted(entries_before_row, entries_before_row[start] + _ENTRIES_PER_CHUNK))
        stop = min(filled, start + (1 << _ROW_BITS), left.shape[0])
        yield slice(start, stop)
        start = stop


def _largest_first(scores: csr_array) -> csr_array:
    """Order each row by falling score, then by column. One sort of packed integers is far quicker than `lexsort`."""
    top = (1 << _SCORE_BITS) - 1
    rows = np.repeat(np.arange(scores.shape[0]), np.diff(scores.indptr))
    packed = np.sort((rows << _SCORE_BITS | top - scores.data.clip(max=top)) << _COLUMN_BITS | scores.indices)
    values, columns = top - (packed >> _COLUMN_BITS & top), packed & (1 << _COLUMN_BITS) - 1
    return csr_array((values, columns, scores.indptr), shape=scores.shape)
