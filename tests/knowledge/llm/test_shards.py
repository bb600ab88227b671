"""Shards of the LLM stages. Where the cap is at stake they are separate processes, as they are in the workflow."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from llard.benchmarks.loopback import Response, completion
from llard.errors import LlardError
from llard.knowledge import llm as stages
from llard.knowledge.llm.cache import open_cache
from llard.knowledge.llm.money import CapReached
from llard.knowledge.shards import Shard
from tests.knowledge.fakes import ask_for_profiles, noisy_dataset, right_profiles

SHARDS = [Shard(number, 3) for number in (1, 2, 3)]
PRICES = {"input_price": 100, "output_price": 300, "embedding_price": 100}
ASK = """
import json, sys
from llard.knowledge import LLMSettings
from llard.knowledge.shards import Shard
from tests.knowledge.fakes import ask_for_profiles
ask_for_profiles(LLMSettings.parse(json.loads(sys.argv[1])), 300, shard=Shard(int(sys.argv[2]), 3))
"""


def ask_in_processes(settings):
    """What each shard wrote to standard error."""
    command = [sys.executable, "-c", ASK, json.dumps(settings.as_dict())]
    jobs = [subprocess.Popen([*command, str(shard.number)], stderr=subprocess.PIPE, text=True) for shard in SHARDS]
    return [job.communicate()[1] for job in jobs]


def spent(llm):
    with open_cache(llm.url) as cache:
        return cache.spent()


@pytest.mark.parametrize("embedding_model", [None, "embedder"])
def test_shards_make_the_calls_and_the_files_of_one_job(llm, encoded, tmp_path, monkeypatch, embedding_model):
    settings, data = llm.settings(embedding_model=embedding_model), tmp_path / "data"
    noisy_dataset()[0].save(data)

    def build(name, shards):
        monkeypatch.setenv("LLARD_CACHE", str(tmp_path / f"cache of {name}"))
        llm.bodies.clear()
        encoded.clear()
        files = items, users, keywords, vectors, ratings, relations = [tmp_path / name / str(n) for n in range(6)]
        for write, *inputs, out in [
            (stages.write_item_profiles, data, items),
            (stages.write_user_profiles, data, users),
            (stages.write_keywords, users, items, keywords),
            (stages.write_vectors, data, keywords, vectors),
            (stages.write_ratings, data, keywords, ratings),
            (stages.write_relations, data, keywords, ratings, relations),
        ]:
            for shard in shards:
                write(*inputs, settings, shard="{}-of-{}".format(*shard))
            by_shards = len(llm.bodies), len(encoded)
            write(*inputs, settings, out)
            assert ((len(llm.bodies), len(encoded)) == by_shards) == bool(shards)
        asked = [text for body in llm.bodies for text in body.get("input", [str(body)])]
        return sorted(asked + encoded), [file.read_bytes() for file in files]

    assert build("three", SHARDS) == build("one", [])


def test_shards_call_side_by_side_and_keep_one_account(llm):
    together = threading.Barrier(len(SHARDS))

    def mischief(body, times):
        if len(llm.bodies) <= len(SHARDS):
            together.wait()

    llm.mischief = mischief
    settings = llm.settings(concurrency=1, max_spend=1000, **PRICES).llm
    assert not any("Traceback" in log for log in ask_in_processes(settings))
    assert not together.broken
    assert ask_for_profiles(settings, 300) == right_profiles(300)
    assert len(llm.bodies) == 300
    assert spent(llm) == pytest.approx(llm.bill(100, 300))


def test_shards_stop_at_one_cap_and_go_on_when_it_is_raised(llm):
    llm.longest_delay = 0.02
    logs = ask_in_processes(llm.settings(max_spend=1.5, **PRICES).llm)
    assert any("Stopped at the spending cap" in log for log in logs)
    assert 1.2 < llm.bill(100, 300) <= 1.5
    assert spent(llm) == pytest.approx(llm.bill(100, 300))
    assert not any("Traceback" in log for log in ask_in_processes(llm.settings(max_spend=1000, **PRICES).llm))
    assert len(llm.bodies) == 300


def test_money_that_another_shard_only_holds_stops_no_shard(llm, monkeypatch):
    """The cap covers one call's worst case and not two, but it covers the true cost of all."""
    in_flight, waiting, held = threading.Event(), threading.Event(), []

    def mischief(body, times):
        held.append(spent(llm))
        in_flight.set()
        waiting.wait()
        return Response(completion(body, '{"profile": "A book."}') | {"usage": usage})

    usage = {"prompt_tokens": 1, "completion_tokens": 1}
    llm.mischief = mischief
    waiting.set()
    ask_for_profiles(llm.settings(model="gauge", max_spend=1000, **PRICES).llm, 1)
    settings = llm.settings(max_spend=1.5 * held[0], concurrency=1, **PRICES).llm
    in_flight.clear()
    waiting.clear()
    monkeypatch.setattr("llard.knowledge.database.say", lambda message: waiting.set())
    with ThreadPoolExecutor(1) as jobs:
        first = jobs.submit(ask_for_profiles, settings, 20, shard=Shard(1, 2))
        in_flight.wait()
        second = ask_for_profiles(settings, 20, shard=Shard(2, 2))
    assert waiting.is_set()
    assert [one or other for one, other in zip(first.result(), second, strict=True)] == ["A book."] * 20
    with pytest.raises(CapReached):
        ask_for_profiles(llm.settings(max_spend=held[0] / 2, **PRICES).llm, 40, shard=Shard(1, 2))


def test_the_share_of_failures_is_judged_over_the_whole_stage(llm):
    llm.mischief = lambda body, times: "Book 0." in str(body) and Response(completion(body, "No."))
    for shard in SHARDS:
        ask_for_profiles(llm.settings().llm, 10, shard=shard)
    assert ask_for_profiles(llm.settings().llm, 10)[1:] == right_profiles(10)[1:]
    with pytest.raises(LlardError, match="1 of 10 prompts failed"):
        ask_for_profiles(llm.settings(max_failed=0.05).llm, 10)
