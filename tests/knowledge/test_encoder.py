import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from llard.errors import LlardError
from llard.files import cache_folder
from llard.knowledge import KnowledgeSettings
from llard.knowledge.encoder import encode_locally, encode_shard
from llard.knowledge.shards import Shard
from tests.knowledge.fakes import topic_vectors


def test_the_real_model_puts_like_with_like_and_is_not_imported_on_a_cache_hit():
    model, texts = KnowledgeSettings().encoder, ["A sailing voyage", "Yachts at sea", "How to bake bread"]
    sailing, yachts, bread = encode_locally(model, texts)
    assert sailing @ yachts > sailing @ bread + 0.2

    script = f"""
import sys
from llard.knowledge.encoder import encode_locally
assert encode_locally({model!r}, {texts!r}).shape == (3, 384)
assert not {{"sentence_transformers", "torch", "openai"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_text_is_encoded_once_and_a_blank_one_never(encoded):
    encode_locally("model", ["sailing", " ", "baking", "sailing "])
    vectors = encode_locally("model", ["planets", "", "sailing"])
    assert sorted(encoded) == ["baking", "planets", "sailing"]
    np.testing.assert_array_equal(vectors[[0, 2]], topic_vectors(["planets", "sailing"]))
    assert not vectors[1].any()


def test_parallel_jobs_share_the_work(encoded):
    texts = [f"sailing {number}" for number in range(600)]
    with ThreadPoolExecutor(3) as jobs:
        results = list(jobs.map(encode_locally, ["model"] * 3, [texts] * 3))
    assert len(encoded) == 600
    np.testing.assert_array_equal(results[0], results[2])


def test_shards_encode_side_by_side_and_in_the_groups_of_one_job(monkeypatch):
    texts, groups = [f"sailing {number**2 % 1009} " * (number % 3) for number in range(3000)], {"one": [], "three": []}
    together = threading.Barrier(3)

    def load(model):
        if model == "three":
            together.wait()
        return lambda some: groups[model].append(some) or topic_vectors(some)

    monkeypatch.setattr("llard.knowledge.encoder._load", load)
    with ThreadPoolExecutor(3) as jobs:
        list(jobs.map(lambda number: encode_shard("three", texts, Shard(number, 3)), (1, 2, 3)))
    np.testing.assert_array_equal(encode_locally("three", texts), encode_locally("one", texts))
    assert sorted(groups["three"]) == sorted(groups["one"])


def test_another_model_or_a_changed_folder_encodes_again(encoded, tmp_path):
    for weights in ("old", "newer"):
        (tmp_path / "weights").write_text(weights)
        encode_locally(str(tmp_path), ["sailing"])
        encode_locally("model", ["sailing"])
    assert len(encoded) == 3


def test_a_damaged_cache_is_named(encoded):
    (cache_folder() / "text-vectors.sqlite").write_text("Not a database, but long enough to be read as one." * 9)
    with pytest.raises(LlardError, match=r"text-vectors\.sqlite"):
        encode_locally("model", ["sailing"])
