"""A small dataset whose right answers are obvious: each user likes one topic's items."""

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset

TOPICS = [
    "sailing boats on the ocean",
    "baking bread and cakes",
    "planets and telescopes",
    "football matches",
]


def planted_dataset(users=120, items=80, topics=4, history=8, seed=0):
    """Return a dataset and its test pairs. User u and item i belong to topics u % topics and i % topics."""
    random = np.random.default_rng(seed)
    liked = np.array(
        [random.choice(np.arange(u % topics, items, topics), history + 4, replace=False) for u in range(users)]
    )

    def pairs(chosen):
        return pd.DataFrame({"user": np.repeat(np.arange(users), chosen.shape[1]), "item": chosen.ravel()})

    titles = [f"Book {i} about {TOPICS[i % topics]}" for i in range(items)]
    dataset = Dataset(
        users=pd.DataFrame({"id": [f"u{u}" for u in range(users)], "text": ""}),
        items=pd.DataFrame({"id": [f"i{i}" for i in range(items)], "title": titles, "text": titles}),
        train=pairs(liked[:, 4:]),
        valid=pairs(liked[:, :2]),
    )
    test = pairs(liked[:, 2:4]).astype(str)
    return dataset, pd.DataFrame({"user": "u" + test["user"], "item": "i" + test["item"]})


def neighbourly_dataset(users=600, items=400, history=14, seed=0):
    """Items stand on a ring, and each user takes some near one spot. So there is more to learn than a topic."""
    random = np.random.default_rng(seed)
    steps = np.arange(-15, 16)
    chances = np.exp(-np.abs(steps) / 6)
    liked = np.array([random.choice(steps, history, False, chances / chances.sum()) for _ in range(users)])
    liked = (liked + random.integers(items, size=(users, 1))) % items
    pairs = pd.DataFrame({"user": np.repeat(np.arange(users), history), "item": liked.ravel()})
    is_valid = random.random(len(pairs)) < 0.25
    return Dataset(
        users=pd.DataFrame({"id": [f"u{u}" for u in range(users)], "text": ""}),
        items=pd.DataFrame({"id": [f"i{i}" for i in range(items)], "title": "", "text": ""}),
        train=pairs[~is_valid],
        valid=pairs[is_valid],
    )


def shop_events(users=300, items=120, days=100, seed=0):
    """A log in which time matters. Each visit has one of the user's two staples, and an item that is in fashion.

    Fashion moves along the first 100 items, one a day. The other items are the staples.
    """
    random = np.random.default_rng(seed)
    user, day = np.repeat(np.arange(users), 12), random.integers(days, size=12 * users)
    staple = 100 + random.integers(items - 100, size=(users, 2))[user, random.integers(2, size=len(user))]
    fashion = (day + random.integers(-12, 13, size=len(user))).clip(0, 99)
    table = pd.DataFrame({"user": np.tile(user, 2), "item": np.append(staple, fashion), "day": np.tile(day, 2)})
    table = table.sort_values("day", kind="stable", ignore_index=True)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(table["day"], "D")
    return pd.DataFrame(
        {"user": "u" + table["user"].astype(str), "item": "i" + table["item"].astype(str), "time": time}
    )


def walks(users=300, items=60, length=8, seed=0):
    """Each user steps up a ring of items by one or two, so only the order tells which end of the walk is the latest."""
    random = np.random.default_rng(seed)
    places = (random.integers(items, size=(users, 1)) + random.integers(1, 3, (users, length)).cumsum(1)) % items
    ids = {"user": np.repeat(np.arange(users), length), "item": places.ravel()}
    return pd.DataFrame(ids | {"time": np.tile(np.arange(length), users)})
