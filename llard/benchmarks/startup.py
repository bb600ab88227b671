"""What a user waits for before any training: starting Python, and encoding text."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np

from llard.benchmarks.measurement import OURS, Measurement, Options
from llard.benchmarks.timing import race
from llard.errors import LlardError
from llard.knowledge import KnowledgeSettings
from llard.knowledge.encoder import encode_locally

_COMMANDS = {"llard --help": ["-m", "llard", "--help"], "import for training": ["-c", "import llard.training"]}
_SENTENCE = "a reader who likes quiet mystery novels about old families and long journeys by sea in winter"
_TEXTS, _WORDS_PER_TEXT = 500, 60


def run(options: Options) -> Iterator[Measurement]:
    for name, arguments in _COMMANDS.items():
        start = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
        start()
        yield from race("start-up", name, {OURS: start}, seconds=3)
    yield from time_encoding()


def time_encoding() -> Iterator[Measurement]:
    """Into an empty cache, with loading the model, and then again from the cache."""
    random, size = np.random.default_rng(0), f"{_TEXTS} texts of {_WORDS_PER_TEXT} words"
    texts = [" ".join(random.choice(_SENTENCE.split(), _WORDS_PER_TEXT)) for _ in range(_TEXTS)]
    encode = partial(encode_locally, KnowledgeSettings().encoder)
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, LLARD_CACHE=cache):
        try:
            encode(["This downloads the model, and imports its libraries."])
        except (LlardError, ImportError) as failure:
            yield Measurement("text encoding", size, note=f"did not run: {failure}"[:200])
            return
        for case in ("text encoding", "text encoding, cached"):
            (timed,) = race(case, size, {OURS: partial(encode, texts)}, seconds=1e-9)
            yield replace(timed, note=f"{_TEXTS / (timed.seconds or 1):,.0f} texts a second")
