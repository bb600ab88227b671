import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from llard import LlardError, Recommender
from llard.data.published import MATRICES
from llard.knowledge.published import VECTOR_FILES
from llard.models import METHODS
from llard.recommender.fitting import fit
from llard.recommender.options import Options, settings_classes
from tests.planted import planted_dataset
from tests.shop import QUICK, shop

LOG, ITEMS, TEST = shop()


def fitted(log=LOG, valid=None, items=None, **settings):
    return fit(Options.parse(QUICK | settings), log, valid, items, None, None)


def test_epochs_alone_trains_exactly_that_long_on_every_row():
    lonely = pd.concat([LOG, pd.DataFrame({"user": ["lonely"], "item": ["rare"]})])
    result = fitted(lonely, epochs=3)
    assert (len(result.trained.history), len(result.dataset.train), result.dataset.shape) == (3, len(lonely), (121, 81))


def test_with_a_validation_log_only_the_log_is_learned():
    valid = pd.concat([TEST, pd.DataFrame({"user": ["u0"], "item": ["only here"]})])
    result = fitted(valid=valid, epochs=4)
    assert ["validation" in epoch for epoch in result.trained.history] == [True] * 4
    assert (len(result.dataset.train), len(result.dataset.valid), result.dataset.shape) == (1200, 240, (120, 80))


def test_by_default_the_epochs_are_chosen_and_then_every_row_is_learned(encoded, capsys):
    result = fitted(items=ITEMS, patience=5, method="llard")
    assert f"at epoch {len(result.trained.history)}." in capsys.readouterr().err
    assert len(result.dataset.train) == len(result.knowledge.relations.ratings) == len(LOG)
    assert result.trained.sources == ("encoder", "encoder")


def test_the_default_method_builds_only_the_item_vectors_and_can_still_explain(encoded, tmp_path, capsys):
    users = pd.DataFrame({"user": ["u0"], "text": ["I like boats"]})
    Recommender(epochs=2, **QUICK).fit(LOG, items=ITEMS, users=users, checkpoints=tmp_path / "c").save(tmp_path / "m")
    assert sorted(encoded) == sorted(ITEMS["title"])
    assert "reads the items' text only" in capsys.readouterr().err
    assert not list(tmp_path.rglob("relations.parquet"))
    assert "High: Book" in Recommender.load(tmp_path / "m").explain("u0")


def test_a_log_too_small_to_validate_on_still_trains():
    log = pd.DataFrame({"user": list("uvw"), "item": list("abc")})
    assert fitted(log, max_epochs=12).trained.epochs == 12


def test_only_what_shapes_a_prompt_makes_llm_calls(llm, encoded):
    log = LOG[LOG["user"].isin([f"u{user}" for user in range(6)])].assign(review="It was fine.")
    settings = {"knowledge": "llm", "llm_model": "fake", "llm.base_url": llm.url, "epochs": 1}

    def calls(log, **changes):
        before = len(llm.requests)
        Recommender(**settings | changes).fit(log, items=ITEMS)
        return len(llm.requests) - before

    first = calls(log)
    assert "It was fine." in llm.prompts("user_profile")[0]
    assert calls(log, learning_rate=0.1) == calls(log, method="normal", llm_model="unused") == 0
    assert 0 < calls(log.assign(review=["Dull.", *log["review"][1:]])) < first
    assert calls(log, llm_model="another") == first


def test_an_rlmrec_folder_brings_its_split_and_vectors(tmp_path):
    dataset, _ = planted_dataset()
    vectors = [np.eye(4)[np.arange(count) % 4] for count in dataset.shape]
    matrices = [dataset.train_matrix, dataset.valid_matrix, dataset.valid_matrix]
    for name, content in zip(MATRICES + VECTOR_FILES, matrices + vectors, strict=True):
        (tmp_path / name).write_bytes(pickle.dumps(content))
    result = fitted(tmp_path, epochs=2)
    assert (result.trained.sources, len(result.dataset.train)) == (("published", "none"), len(dataset.train))


@pytest.mark.parametrize("method", METHODS)
def test_no_two_settings_share_a_key(method):
    keys = [key for kind in settings_classes(method).values() for key in kind.spellings()]
    assert len(set(keys)) == len(keys)


def test_each_setting_reaches_its_own_class():
    options = Options.parse({"dim": "8", "min_rating": "4", "knowledge": "none", "relation": "encoder", "llm.picks": 2})
    assert (options.run.settings.dim, options.reading.min_rating, options.knowledge.llm.picks) == (8, 4, 2)
    assert (options.knowledge.preference, options.knowledge.relation) == ("none", "encoder")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lerning_rate": 1}, "Did you mean 'learning_rate'"),
        ({"method": "lard"}, "Did you mean 'llard'"),
        ({"epochs": 0}, "epochs: must be at least 1"),
        ({"knowledge": "llm"}, "llm.model: is required"),
        ({"encoding": "klingon"}, "not a text encoding"),
    ],
)
def test_a_bad_setting_is_refused_at_once(settings, message):
    with pytest.raises(LlardError, match=message):
        Recommender(**settings)


@pytest.mark.parametrize("method", ["llard-plus", "llard", "ease"])
def test_a_fit_neither_minds_nor_changes_the_callers_torch_and_random_state(encoded, method):
    def results():
        model = Recommender(method, **{} if method == "ease" else QUICK | {"max_epochs": 3}).fit(LOG, items=ITEMS)
        return model.recommend(k=3), model.similar_items("i0"), model.recommend(history=["i0"])

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before, expected = states(), results()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            found = results()
            assert (torch.get_default_dtype(), torch.is_inference_mode_enabled()) == (torch.float64, True)
    finally:
        torch.set_default_dtype(torch.float32)
    assert all(map(pd.DataFrame.equals, found, expected))
    assert states() == before


def test_a_setting_may_be_unset_or_go_by_its_former_name():
    settings = Options.parse({"max_steps": "none", "judge": "false"}).run.settings
    assert (settings.max_steps, settings.rerank) == (None, False)


def test_importing_leaves_the_random_state_alone():
    program = (
        "import random; state = random.getstate(); from llard import Recommender; assert random.getstate() == state"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
