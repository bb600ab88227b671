import numpy as np
import pandas as pd
import pytest

from llard.data.dataset import TABLES
from llard.data.splits import build_dataset, given, hold_out, split
from llard.errors import LlardError

STRATEGIES = ["random", "time", "leave-last-out"]


def random_log(rows=6000):
    random = np.random.default_rng(0)
    log = pd.DataFrame({"user": random.integers(200, size=rows), "item": random.integers(300, size=rows)})
    log = log.drop_duplicates().astype(str)
    return log.assign(time=random.integers(100, size=len(log)), review=log["user"] + " on " + log["item"])


def log_of(*pairs):
    return pd.DataFrame([pair.split() for pair in pairs], columns=["user", "item"])


def id_pairs(frame):
    return set(zip(frame["user"], frame["item"], strict=True))


def parts(dataset, test):
    """The training, validation and test pairs, as sets of ids."""
    users, items = dataset.users["id"], dataset.items["id"]
    numbered = [id_pairs(dataset.train), id_pairs(dataset.valid)]
    return [*({(users[user], items[item]) for user, item in part} for part in numbered), id_pairs(test)]


def assert_same(first, second):
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_pair_is_in_exactly_one_part_even_if_repeated(strategy):
    log = random_log()
    found = parts(*split(pd.concat([log, log.assign(time=log["time"] + 50)]), strategy))
    assert set.union(*found) == id_pairs(log)
    assert sum(map(len, found)) == len(log)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_row_order_and_dtype_do_not_matter(strategy):
    log = random_log()
    shuffled = log.sample(frac=1, random_state=0)
    shuffled["user"] = pd.Categorical(shuffled["user"], categories=[*shuffled["user"].unique(), "unused"])
    (first, first_test), (second, second_test) = split(log, strategy), split(shuffled, strategy)
    assert_same(first, second)
    pd.testing.assert_frame_equal(first_test, second_test)


@pytest.mark.parametrize("strategy", ["random", "time"])
def test_shares_are_three_one_one(strategy):
    log = random_log()
    assert [len(part) / len(log) for part in parts(*split(log, strategy))] == pytest.approx([0.6, 0.2, 0.2], abs=0.02)


def test_the_random_split_is_fixed_by_seed_and_ids_in_any_process():
    log = log_of(*(f"u {item}" for item in "abcdefghijklmnopqrst"))
    assert "".join(split(log, seed=0)[1]["item"]) == "egim"
    assert "".join(split(log, seed=1)[1]["item"]) != "egim"


def test_a_new_user_moves_nobody_else():
    log = random_log()
    after = parts(*split(pd.concat([log_of(*(f"0new {item}" for item in range(290, 310))), log])))
    assert [{pair for pair in part if pair[0] != "0new"} for part in after] == parts(*split(log))


@pytest.mark.parametrize("strategy", ["random", "leave-last-out"])
def test_every_user_keeps_a_training_pair(strategy):
    log = random_log(300)
    assert split(log, strategy)[0].train["user"].nunique() == log["user"].nunique()


def test_a_split_by_time_never_trains_on_the_future():
    log = random_log()
    times = log.set_index(["user", "item"])["time"]
    train, valid, test = (times[sorted(part)] for part in parts(*split(log, "time")))
    assert train.max() < valid.min() <= valid.max() < test.min()


def test_leave_last_out():
    log = log_of("a w", "a x", "a y", "a z", "b x", "b y", "c x").assign(time=[4, 1, 3, 2, 9, 8, 1])
    train, valid, test = parts(*split(log, "leave-last-out"))
    assert (valid, test) == ({("a", "y")}, {("a", "w"), ("b", "x")})
    assert len(train) == 4


def test_splits_by_time_need_times():
    with pytest.raises(LlardError, match="needs a time"):
        split(log_of("a x"), "time")


def test_reviews_stay_with_their_own_pairs():
    dataset, test = split(random_log())
    assert list(test.columns) == ["user", "item"]
    assert (dataset.users["text"] == "").all()
    for part in (dataset.train, dataset.valid):
        own = dataset.users["id"].array[part["user"]] + " on " + dataset.items["id"].array[part["item"]]
        assert part["review"].tolist() == own.tolist()


def test_a_hold_out_loses_nothing():
    log = random_log()
    train, valid, _ = parts(hold_out(log), log_of())
    assert train | valid == id_pairs(log)
    assert len(valid) / len(log) == pytest.approx(0.2, abs=0.02)


def test_given_logs_ignore_the_test_log_and_overlaps():
    train, valid = log_of("a x", "b y"), log_of("a x", "a y")
    dataset, test = given(train, valid, log_of("a x", "a y", "b x", "b x", "0 x", "a 0"))
    assert parts(dataset, test) == [id_pairs(train), {("a", "y")}, {("b", "x"), ("0", "x"), ("a", "0")}]
    assert_same(dataset, given(train, valid, log_of())[0])


def test_ids_stay_distinct_and_find_their_text():
    ids = ["007", "7", "0", "NA", "1e3", "9007199254740993", "书"]
    catalogue = pd.DataFrame({"id": ["7", "unused", "7", "NA"], "text": ["seven", "none", "again", None]})
    items = build_dataset(pd.DataFrame({"user": "u", "item": ids}), items=catalogue).items
    assert dict(zip(items["id"], items["text"], strict=True)) == dict.fromkeys(ids, "") | {"7": "seven"}
    assert (items["title"] == "").all()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_empty_log_is_refused(strategy):
    with pytest.raises(LlardError, match="no interactions"):
        split(random_log().iloc[:0], strategy)
