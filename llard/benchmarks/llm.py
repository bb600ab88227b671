"""The LLM client against a server on this host: calls a second, and a pass in which every reply is cached."""

import json
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing.connection import Connection
from unittest import mock

from llard.benchmarks.loopback import Request, Response, invented_completion, serving
from llard.benchmarks.measurement import Measurement, Options
from llard.benchmarks.workloads import dataset_named
from llard.data.dataset import Dataset
from llard.knowledge import KnowledgeSettings, LLMSettings
from llard.knowledge.llm import llm_knowledge
from llard.knowledge.llm.asking import Asker
from llard.knowledge.llm.profiles import item_profiles

_REPLY_SECONDS, _AT_ONCE = 0.1, 64
_DESCRIPTION = "A long-awaited novel about a family, a harbour town and the winter that changed them both. " * 4


def run(options: Options) -> Iterator[Measurement]:
    try:
        import openai  # noqa: F401  Loaded here, so that loading it is not timed.
    except ImportError as failure:
        yield Measurement("LLM stages", "", note=f"did not run: {failure}")
        return
    dataset = dataset_named("generated")
    dataset = replace(dataset, items=dataset.items.assign(text="Book " + dataset.items["id"] + ". " + _DESCRIPTION))
    yield time_calls(dataset)
    if not options.quick:
        yield time_cached_pass(dataset)


def time_calls(dataset: Dataset) -> Measurement:
    """The item profile stage, from prompts to checked answers, with every call held against a cap."""
    with _fresh_server_and_cache(_REPLY_SECONDS) as settings:
        ask, started = Asker(settings.llm), time.perf_counter()
        item_profiles(dataset, settings, ask)
        seconds = time.perf_counter() - started
    calls = ask.reports[0].calls
    size = f"{calls:,} calls of {_REPLY_SECONDS * 1000:.0f} ms, {_AT_ONCE} at once"
    note = f"{calls / seconds:,.0f} calls a second, of {_AT_ONCE / _REPLY_SECONDS:,.0f} possible"
    return Measurement("LLM stage", size, seconds=seconds, note=note)


def time_cached_pass(dataset: Dataset) -> Measurement:
    """The estimate, profiles, keywords, ratings, candidates and steps 2 to 4. A first pass fills the cache."""
    with _fresh_server_and_cache(0) as settings:
        llm_knowledge(dataset, settings)
        ask, started = Asker(settings.llm), time.perf_counter()
        llm_knowledge(dataset, settings, ask)
        seconds = time.perf_counter() - started
    size = "{:,} users, {:,} items".format(*dataset.shape)
    note = f"{sum(r.prompts for r in ask.reports):,} prompts, {sum(r.calls for r in ask.reports)} calls"
    return Measurement("LLM stages, cached", size, seconds=seconds, note=note)


@contextmanager
def _fresh_server_and_cache(reply_seconds: float) -> Iterator[KnowledgeSettings]:
    """The server has a process of its own, as a real one would."""
    processes = multiprocessing.get_context("spawn")
    ours, theirs = processes.Pipe()
    server = processes.Process(target=_serve, args=(theirs, reply_seconds), daemon=True)
    server.start()
    theirs.close()
    try:
        money = {"max_spend": 1000, "input_price": 1, "output_price": 1}
        llm = LLMSettings.parse({"model": "stand-in", "base_url": ours.recv(), "concurrency": _AT_ONCE, **money})
        with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, LLARD_CACHE=cache, OPENAI_API_KEY=""):
            yield KnowledgeSettings(preference="none", relation="llm", llm=llm)
    finally:
        ours.close()
        server.join()


def _serve(parent: Connection, reply_seconds: float) -> None:
    def respond(request: Request) -> Response:
        time.sleep(reply_seconds)
        return Response(invented_completion(json.loads(request.content)))

    with serving(respond) as url:
        parent.send(url)
        parent.poll(None)  # Until the parent hangs up.
