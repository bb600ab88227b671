from collections import Counter

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from llard.data.filtering import k_core, merge_repeats


@given(st.sets(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef")), max_size=30), st.integers(1, 4))
def test_k_core_matches_removing_one_pair_at_a_time(pairs, k):
    kept = k_core(pd.DataFrame(sorted(pairs), columns=["user", "item"]), k)
    while True:
        users, items = Counter(user for user, _ in pairs), Counter(item for _, item in pairs)
        weak = [pair for pair in pairs if min(users[pair[0]], items[pair[1]]) < k]
        if not weak:
            break
        pairs = pairs - {weak[0]}
    assert set(kept.itertuples(index=False, name=None)) == pairs


def test_a_repeated_pair_keeps_its_earliest_row():
    log = pd.DataFrame({"user": list("aaba"), "item": "x", "time": [3, 1, 5, None]}, index=[7, 7, 2, 0])
    assert merge_repeats(log)["time"].tolist() == [1, 5]
    assert merge_repeats(log.rename(columns={"time": "other"}))["other"].tolist() == [3, 5]
