import json
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from llard.benchmarks.loopback import Response, completion
from llard.errors import LlardError
from llard.files import cache_folder
from llard.knowledge import KnowledgeSettings, LLMSettings
from llard.knowledge.llm import check_settings
from llard.knowledge.llm.cache import open_cache
from llard.knowledge.llm.endpoint import Endpoint
from tests.knowledge.fakes import ask_for_profiles, error, right_profiles

KEY = "sk-test-0123456789abcdef"
PRICES = {"input_price": 100, "output_price": 300}


def spent(llm):
    with open_cache(llm.url) as cache:
        return cache.spent()


def about(body, number):
    return f"Book {number}." in body["messages"][1]["content"]


def test_after_a_kill_only_the_calls_in_flight_are_repeated(llm):
    halfway, killed = threading.Event(), threading.Event()

    def mischief(body, times):
        if len(llm.bodies) > 100 and not killed.is_set():
            halfway.set()
            killed.wait()
        if times == 1 and body["seed"] == 0 and any(about(body, number) for number in range(0, 200, 20)):
            return error(429, "rate_limit_exceeded")
        if body["seed"] == 0 and any(about(body, number) for number in range(1, 200, 20)):
            return Response(completion(body, "{not JSON"))

    llm.mischief, llm.longest_delay = mischief, 0.005
    script = "from tests.knowledge.fakes import *; ask_for_profiles(LLMSettings(**{!r}), 200)"
    job = subprocess.Popen([sys.executable, "-c", script.format(llm.settings().llm.as_dict())])
    while job.poll() is None and not halfway.wait(0.1):  # However long a busy machine takes to get there.
        pass
    job.send_signal(signal.SIGKILL)
    status = job.wait()
    killed.set()
    assert status == -signal.SIGKILL

    assert ask_for_profiles(llm.settings().llm, 200) == right_profiles(200)
    assert 220 <= len(llm.bodies) <= 220 + 8


def test_parallel_jobs_never_pay_twice(llm):
    with ThreadPoolExecutor(3) as jobs:
        results = list(jobs.map(ask_for_profiles, [llm.settings().llm] * 3, [30] * 3))
    assert results == [right_profiles(30)] * 3
    assert len(llm.requests) == 30
    assert not list(cache_folder().glob("*-wal"))


def test_what_shapes_a_reply_is_in_its_key_and_nothing_else_is(llm, tmp_path):
    (tmp_path / "item_profile.txt").write_text("\ufeffDescribe these $domain in JSON, for $5.\r\n")
    ask_for_profiles(llm.settings().llm, 1)
    ask_for_profiles(llm.settings(concurrency=1, retries=1, max_spend=0, **PRICES).llm, 1)
    assert len(llm.requests) == 1
    changes = [{"model": "other"}, {"domain": "games"}, {"json_mode": "object"}, {"server_name": "other"}]
    for count, change in enumerate([*changes, {"thinking_tokens": 9}, {"prompts": str(tmp_path)}], start=2):
        ask_for_profiles(llm.settings(**change).llm, 1)
        assert len(llm.requests) == count
    assert llm.bodies[-1]["messages"][0]["content"] == "Describe these products in JSON, for $5."


@pytest.mark.parametrize(
    ("settings", "response_format", "limit"),
    [
        ({}, "json_schema", "max_tokens"),
        ({"provider": "openai"}, "json_schema", "max_completion_tokens"),
        ({"provider": "dashscope"}, "json_object", "max_tokens"),
        ({"provider": "ollama", "json_mode": "prompt"}, None, "max_tokens"),
    ],
)
def test_each_provider_is_asked_in_its_own_way(llm, monkeypatch, settings, response_format, limit):
    monkeypatch.setenv("OPENAI_BASE_URL", llm.url + "/")
    assert ask_for_profiles(llm.settings(base_url=None, **settings).llm, 1) == right_profiles(1)
    (body,) = llm.bodies
    assert body.get("response_format", {}).get("type") == response_format
    assert [field for field in body if field.startswith("max_")] == [limit]


def test_a_bad_reply_is_retried_a_bounded_number_of_times_and_stays_failed(llm, capsys):
    llm.mischief = lambda body, times: Response(completion(body, "No.")) if about(body, 3) else None
    for _ in range(2):
        assert ask_for_profiles(llm.settings().llm, 20) == [*right_profiles(3), None, *right_profiles(20)[4:]]
        assert len(llm.requests) == 22
    assert "20 prompts, 1 failed (5.0%); 0 calls, 22 cache hits" in capsys.readouterr().err
    with pytest.raises(LlardError, match=r"1 of 20 prompts failed \(1 because it was not a JSON object"):
        ask_for_profiles(llm.settings(max_failed=0.01).llm, 20)


def test_a_hopeless_model_is_stopped_after_a_trial(llm, monkeypatch):
    monkeypatch.setattr("llard.knowledge.llm.asking._TRIAL_PROMPTS", 10)
    llm.mischief = lambda body, times: Response(completion(body, "No."))
    with pytest.raises(LlardError, match="10 of 10 prompts failed"):
        ask_for_profiles(llm.settings().llm, 500)
    assert len(llm.requests) == 30


@pytest.mark.parametrize(
    ("fault", "first_run", "second_run"),
    [
        (error(400, "data_inspection_failed"), 1, 0),
        (error(500, "exceed_context_size_error"), 1, 1),
        (error(400, "context_length_exceeded"), 1, 1),
        (error(503, "overloaded"), 3, 3),
    ],
)
def test_a_fault_of_one_prompt_does_not_stop_the_others(llm, fault, first_run, second_run):
    llm.mischief = lambda body, times: fault if about(body, 0) else None
    for calls in (9 + first_run, 9 + first_run + second_run):
        assert ask_for_profiles(llm.settings(retries=2).llm, 10) == [None, *right_profiles(10)[1:]]
        assert len(llm.requests) == calls


@pytest.mark.parametrize(
    ("fault", "message", "most_calls"),
    [
        (error(401, "invalid_api_key", f"Wrong key {KEY}"), "Check OPENAI_API_KEY", 8),
        (error(429, "insufficient_quota", f"Key {KEY} is empty"), "no credit", 8),
        (error(400, "Arrearage"), "no credit", 8),
        (error(404, "model_not_found", f"Not for {KEY}"), "the model", 8),
        (error(400, "invalid_parameter", "response_format is unsupported"), "llm.json_mode", 8),
        (error(400, "invalid_parameter", f"Unknown field, {KEY}"), "Unknown field", 40),
        (error(429, "rate_limit_exceeded"), "keeps failing", 16),
        (error(502, "bad_gateway"), "keeps failing", 32),
    ],
)
def test_a_fault_of_all_prompts_stops_the_run_at_once_and_shows_no_key(llm, monkeypatch, fault, message, most_calls):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    llm.mischief = lambda body, times: fault
    with pytest.raises(LlardError, match=message) as stop:
        ask_for_profiles(llm.settings(retries=1, max_spend=10, **PRICES).llm, 40)
    assert len(llm.requests) <= most_calls
    assert KEY not in str(stop.value)
    assert spent(llm) == pytest.approx(0, abs=1e-9)


def test_prompts_that_always_fail_do_not_look_like_an_outage_when_only_they_are_left(llm):
    llm.mischief = lambda body, times: error(500, "server_error") if "0." in body["messages"][1]["content"] else None
    for _ in range(2):
        assert ask_for_profiles(llm.settings(retries=1).llm, 90).count(None) == 9


def test_dashscopes_quota_error_is_only_a_throttle(llm):
    llm.mischief = lambda body, times: error(429, "insufficient_quota") if times == 1 else None
    assert ask_for_profiles(llm.settings(provider="dashscope").llm, 5) == right_profiles(5)


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        with pytest.raises(LlardError, match=f"{url} keeps failing .no connection"):
            ask_for_profiles(LLMSettings(model="fake", base_url=url, backoff_seconds=0.001), 5)


def test_a_prompt_that_ollama_cut_is_not_believed(llm, tmp_path):
    (tmp_path / "item_profile.txt").write_text("Reply in JSON. " * 1000)
    llm.mischief = lambda body, times: Response(completion({"messages": [{"content": "x" * 6000}]}, "{}"))
    with pytest.raises(LlardError, match="OLLAMA_CONTEXT_LENGTH"):
        ask_for_profiles(llm.settings(provider="ollama", prompts=str(tmp_path), prompt_tokens=8000).llm, 1)


def test_the_key_is_sent_but_never_shown_or_stored(llm, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
    llm.mischief = lambda body, times: Response(completion(body, json.dumps({"profile": f"Sent {KEY}"})))
    assert ask_for_profiles(llm.settings().llm, 1) == ["Sent [key]"]
    assert llm.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in capsys.readouterr().err
    assert KEY.encode() not in (cache_folder() / "llm.sqlite").read_bytes()


def test_the_cap_holds_across_concurrent_jobs_and_restarts_and_can_be_raised(llm):
    def until_stopped(stage):
        with pytest.raises(LlardError, match="spending cap"):
            ask_for_profiles(llm.settings(max_spend=1, domain=stage, **PRICES).llm, 60, stage)

    llm.longest_delay = 0.005
    with ThreadPoolExecutor(2) as jobs:
        list(jobs.map(until_stopped, ["books", "games"]))
    until_stopped("books")
    assert 0.8 < llm.bill(**PRICES) == pytest.approx(spent(llm))
    assert spent(llm) <= 1

    assert ask_for_profiles(llm.settings(max_spend=5, domain="books", **PRICES).llm, 60) == right_profiles(60)
    assert len({str(body) for body in llm.bodies}) == len(llm.bodies)


def test_a_reply_of_unknown_usage_is_charged_at_its_worst_case(llm):
    llm.mischief = lambda body, times: Response({"choices": completion(body, '{"profile": "A"}')["choices"]})
    ask_for_profiles(llm.settings(max_spend=1, input_price=0, output_price=100).llm, 1)
    assert spent(llm) == pytest.approx(llm.bodies[0]["max_tokens"] * 100 / 1e6)


def test_a_server_elsewhere_needs_a_cap_and_prices_before_any_call(llm, monkeypatch):
    monkeypatch.setattr("llard.knowledge.llm.endpoint._is_loopback", lambda host: False)
    with pytest.raises(LlardError, match=r"Set llm\.max_spend, llm\.input_price, llm\.output_price"):
        ask_for_profiles(llm.settings().llm, 1)
    with pytest.raises(LlardError, match=r"Set llm\.embedding_price"):
        check_settings(llm.settings(max_spend=1, embedding_model="embedder", **PRICES))
    with pytest.raises(LlardError, match="Set OPENAI_API_KEY"):
        ask_for_profiles(llm.settings(max_spend=1, **PRICES).llm, 1)
    assert not llm.requests


@pytest.mark.parametrize(
    ("url", "is_local"),
    [("http://LOCALHOST:1/v1", True), ("http://[::1]/v1", True), ("http://localhost.example/v1", False), (None, False)],
)
def test_only_loopback_addresses_are_local(url, is_local):
    assert Endpoint(LLMSettings(base_url=url)).is_local == is_local  # This only reads the address.


def test_bad_settings_are_refused_by_name(llm, tmp_path):
    with pytest.raises(LlardError, match=r"llm\.model: is required"):
        KnowledgeSettings(relation="llm")
    for url in ("localhost:8000", llm.url.replace("//", "//me:secret@"), "http://localhost:port"):
        with pytest.raises(LlardError, match="must look like"):
            check_settings(llm.settings(base_url=url))
    with pytest.raises(LlardError, match=r"no \.txt file"):
        check_settings(llm.settings(prompts=str(tmp_path)))
    (tmp_path / "rating.txt").write_text("JSON")
    with pytest.raises(LlardError, match="Did you mean 'ratings'"):
        check_settings(llm.settings(prompts=str(tmp_path)))


def test_a_call_that_gets_no_reply_in_time_is_sent_again(llm):
    answered = threading.Event()
    llm.mischief = lambda body, times: answered.wait() and None if times == 1 else None
    profiles = ask_for_profiles(llm.settings(timeout_seconds=0.2, retries=10**6).llm, 1)
    answered.set()
    assert (profiles, len(llm.bodies) > 1) == (right_profiles(1), True)
