import math
import tracemalloc

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from llard.data.dataset import Dataset
from llard.data.knowledge import RATINGS
from llard.knowledge import candidates
from llard.knowledge.candidates import find_candidates, shuffled_rank


def rated_dataset(users, items, ratings):
    pairs = pd.DataFrame({"user": users, "item": items})
    user_ids, item_ids = (pd.DataFrame({"id": np.arange(max(rows) + 1).astype(str)}) for rows in (users, items))
    return Dataset(user_ids, item_ids, pairs, pairs[:0]), pairs.assign(rating=ratings)


def best(scores, rank, limit):
    return sorted((key for key in scores if scores[key]), key=lambda key: (-scores[key], rank[key]))[:limit]


@given(
    st.dictionaries(st.tuples(st.integers(0, 7), st.integers(0, 7)), st.sampled_from(RATINGS), min_size=1, max_size=40),
    st.integers(1, 4),
)
def test_candidates_match_a_walk_over_the_graph(monkeypatch, log, limit):
    monkeypatch.setattr(candidates, "_ENTRIES_PER_CHUNK", 7)
    dataset, ratings = rated_dataset(*zip(*log, strict=True), list(log.values()))
    found = find_candidates(dataset, ratings, limit)
    users, items = map(range, dataset.shape)
    history = [{item for item in items if (user, item) in log} for user in users]
    high = [{item for item in items if log.get((user, item)) == "High"} for user in users]
    weight = [math.ceil(256 / math.sqrt(len(own) or 1)) for own in history]
    for user in users:
        noise, similar, interests = (frame[frame["user"] == user].iloc[:, 1].tolist() for frame in found.values())
        near = {other: len(high[user] & history[other]) * weight[other] for other in users if other != user}
        votes = {item: sum(near[o] for o in similar if item in high[o]) for item in set(items) - history[user]}
        assert sorted(noise) == [item for item in items if log.get((user, item)) == "Low"]
        assert similar == best(near, shuffled_rank(dataset.users["id"]), limit)
        assert interests == best(votes, shuffled_rank(dataset.items["id"]), limit)


def test_a_hub_item_and_a_huge_history_take_bounded_memory():
    size = 20_000  # All pairs of these users would take gigabytes.
    users, items = np.r_[np.arange(size), np.zeros(size - 1, int)], np.r_[np.zeros(size, int), np.arange(1, size)]
    dataset, ratings = rated_dataset(users, items, "High")
    tracemalloc.start()
    found = find_candidates(dataset, ratings, 5)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6
    assert found["similar_users"].groupby("user").size().loc[1:].tolist() == [5] * (size - 1)
