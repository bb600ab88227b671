from llard.benchmarks.llm import time_cached_pass, time_calls
from tests.planted import planted_dataset


def test_the_benchmarks_time_real_calls_and_a_pass_without_any():
    dataset, _ = planted_dataset(users=4, items=32, history=4)
    calls = time_calls(dataset)
    assert calls.size.startswith("32 calls")
    assert calls.seconds > 0.1
    assert time_cached_pass(dataset).note.endswith(" 0 calls")
