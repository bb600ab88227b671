"""The planted dataset as a user would bring it: a log and a catalogue with ids."""

import pandas as pd

from tests.planted import planted_dataset

QUICK = {"learning_rate": 0.02, "dim": 16}


def shop():
    """The log, the catalogue and the test log."""
    dataset, test = planted_dataset()
    pairs = dataset.merged().train.astype(str)
    log = pd.DataFrame({"user": "u" + pairs["user"], "item": "i" + pairs["item"]})
    return log, dataset.items[["id", "title"]], test


def topics(ids):
    return ids.str[1:].astype(int) % 4


def write_as_movielens(folder):
    """ratings.csv, test.csv and movies.csv, with numbers for ids."""
    log, items, test = shop()
    for name, pairs in (("ratings.csv", log), ("test.csv", test)):
        ids = {"userId": pairs["user"].str[1:], "movieId": pairs["item"].str[1:]}
        pd.DataFrame(ids | {"rating": 4.0, "timestamp": 10**9}).to_csv(folder / name, index=False)
    pd.DataFrame({"movieId": items["id"].str[1:], "title": items["title"]}).to_csv(folder / "movies.csv", index=False)
