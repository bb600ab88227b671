"""Store small files in every format of this checkout, for later versions to open: python -m tests.stored.make NAME.

Each model comes with the lists that it gave when it was made.
"""

import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import pandas as pd

from llard import Recommender
from llard.benchmarks.loopback import serving
from tests.knowledge.fakes import FakeLLM, topic_vectors
from tests.planted import planted_dataset

LLM = {"knowledge": "llm", "llm_model": "fake", "llm.server_name": "stored", "method": "llard", "dim": 4, "epochs": 1}
METHODS = {"llard-plus": {"dim": 4, "epochs": 3}, "llard": {"dim": 4, "epochs": 3}, "ease": {"neighbours": 5}}


def inputs():
    """Ratings whose users are spelled as pandas writes a column with gaps, and a catalogue."""
    dataset, disliked = planted_dataset(users=40, items=48, history=6)
    pairs = dataset.merged().train.astype(str)
    liked = pd.DataFrame({"user": "u" + pairs["user"], "item": "i" + pairs["item"], "rating": 5})
    unliked = pd.DataFrame({"user": ["u0"], "item": ["unliked"], "rating": 1})
    log = pd.concat([liked, disliked.assign(rating=1), unliked], ignore_index=True)
    return log.assign(user=log["user"].str[1:] + ".0"), dataset.items[["id", "title"]]


def few_users():
    log, items = inputs()
    return log[log["user"].isin(["0.0", "4.0", "8.0"])].assign(user=lambda log: "u" + log["user"]), items


def main(folder):
    os.environ["LLARD_CACHE"] = str(folder / "cache")
    log, items = inputs()
    for method, settings in METHODS.items():
        Recommender(method, **settings).fit(log, items=items).save(folder / method)
        model = Recommender.load(folder / method)
        model.recommend(k=3).to_csv(folder / f"{method}.csv", index=False)
    Recommender.load(folder / "llard-plus").audit(top=5).to_csv(folder / "audit.csv", index=False)
    with serving(FakeLLM()) as url:
        log, items = few_users()
        Recommender(**LLM, llm_base_url=url).fit(log, items=items)
    shutil.rmtree(folder / "cache/locks", ignore_errors=True)
    for journal in folder.glob("cache/*-journal"):
        journal.unlink()


if __name__ == "__main__":
    with mock.patch("llard.knowledge.encoder._load", lambda model: topic_vectors):
        main(Path(__file__).with_name(sys.argv[1]))
