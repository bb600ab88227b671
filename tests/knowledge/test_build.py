from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from llard.data.knowledge import PICKS
from llard.errors import LlardError
from llard.knowledge import KnowledgeSettings, Relations, TextVectors, build_knowledge, build_relations, explain_user
from tests.knowledge.fakes import noisy_dataset, pair_set
from tests.planted import TOPICS, planted_dataset

pytestmark = pytest.mark.usefixtures("encoded")
DEFAULTS = KnowledgeSettings()


def assert_same(one, other):
    np.testing.assert_array_equal(one.vectors.users, other.vectors.users)
    for step in ("ratings", *PICKS):
        pd.testing.assert_frame_equal(getattr(one.relations, step), getattr(other.relations, step))


def test_the_items_vectors_are_the_same_without_the_users():
    dataset, _ = noisy_dataset()
    whole, lean = (build_knowledge(dataset, DEFAULTS, user_vectors=wanted) for wanted in (True, False))
    assert lean.vectors.users.shape == (len(dataset.users), 0)
    assert_same(whole, replace(lean, vectors=replace(lean.vectors, users=whole.vectors.users)))
    np.testing.assert_array_equal(lean.vectors.items, whole.vectors.items)
    np.testing.assert_array_equal(lean.vectors.item_centre, whole.vectors.item_centre)


@pytest.mark.parametrize("relation", ["llm", "none"])
def test_an_llms_vectors_for_users_are_not_kept_unless_wanted(llm, relation):
    dataset, _ = noisy_dataset()
    lean = build_knowledge(dataset, llm.settings({"relation": relation}), user_vectors=False)
    assert lean.sources == ("llm", relation)
    assert lean.vectors.users.shape == (len(dataset.users), 0)


def test_the_encoder_finds_the_planted_noise_neighbours_and_interests():
    dataset, noise = noisy_dataset()
    relations = build_knowledge(dataset, DEFAULTS).relations
    assert pair_set(relations.noise) == pair_set(noise)
    assert pair_set(relations.ratings) == pair_set(dataset.train)
    assert relations.ratings.query("user == 0")["rating"].tolist() == ["High"] * 2 + ["Medium"] * 2 + ["Low"] * 2
    assert len(relations.similar_users) == len(relations.interests) == 24
    assert all(user != other and user % 4 == other % 4 for user, other in pair_set(relations.similar_users))
    assert all(user % 4 == item % 4 for user, item in pair_set(relations.interests))
    assert not pair_set(relations.interests) & pair_set(dataset.train)


def test_a_short_history_has_no_noise():
    dataset, _ = noisy_dataset(history=3)
    assert build_knowledge(dataset, DEFAULTS).relations.noise.empty


def test_vectors_are_centred_unit_rows_and_a_user_is_the_mean_of_their_items(monkeypatch):
    dataset, _ = noisy_dataset()
    raw = np.random.default_rng(0).normal(1, 1, (48, 6))
    monkeypatch.setattr("llard.knowledge.build.encode_locally", lambda *_: np.vstack([np.zeros((24, 6)), raw]))

    def unit(rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    vectors = build_knowledge(dataset, DEFAULTS).vectors
    users = unit(dataset.train_matrix.toarray() @ unit(raw))
    np.testing.assert_allclose(vectors.items, unit(unit(raw) - unit(raw).mean(axis=0)), atol=1e-5)
    np.testing.assert_allclose(vectors.users, unit(users - users.mean(axis=0)), atol=1e-5)


def test_held_out_pairs_change_nothing():
    dataset, _ = noisy_dataset()
    assert_same(build_knowledge(dataset, DEFAULTS), build_knowledge(replace(dataset, valid=None), DEFAULTS))


def test_users_own_text_is_used_unless_it_is_turned_off():
    dataset, _ = noisy_dataset()
    described = replace(dataset, users=dataset.users.assign(text=["football"] + ["baking"] * 23))
    assert build_knowledge(described, DEFAULTS).vectors.users[0].argmax() == 3
    assert_same(build_knowledge(described, KnowledgeSettings(user_text=False)), build_knowledge(dataset, DEFAULTS))
    with pytest.raises(LlardError, match="user_text"):
        KnowledgeSettings(preference="published", user_text=False)


def test_reviews_alone_give_an_llm_users_to_describe_but_no_items_to_judge(llm):
    dataset, _ = noisy_dataset(users=4)
    items = dataset.items.assign(title="", text="")
    reviews = [TOPICS[user] for user in dataset.train["user"]]
    dataset = replace(dataset, items=items, train=dataset.train.assign(review=reviews))
    with pytest.raises(LlardError, match="text about items"):
        build_knowledge(dataset, llm.settings())
    assert not llm.requests
    vectors = build_knowledge(dataset, llm.settings({"relation": "none"})).vectors
    assert vectors.users.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_an_item_without_text_is_neither_noise_nor_an_interest():
    dataset, _ = noisy_dataset()
    dataset.items.loc[:11, "text"] = ""
    knowledge = build_knowledge(dataset, DEFAULTS)
    assert not knowledge.vectors.items[:12].any()
    assert min(knowledge.relations.noise["item"].min(), knowledge.relations.interests["item"].min()) >= 12
    assert pair_set(knowledge.relations.ratings) == pair_set(dataset.train)


def test_identical_texts_say_nothing():
    dataset, _ = noisy_dataset()
    knowledge = build_knowledge(replace(dataset, items=dataset.items.assign(text="A book")), DEFAULTS)
    assert not knowledge.vectors.items.any()
    assert all(getattr(knowledge.relations, step).empty for step in PICKS)


@pytest.mark.parametrize("source", ["encoder", "published", "llm"])
def test_without_text_the_default_is_no_knowledge_and_a_chosen_source_is_refused(llm, source):
    dataset, _ = noisy_dataset()
    dataset = replace(dataset, items=dataset.items.assign(text=" "))
    assert build_knowledge(dataset, DEFAULTS).sources == ("none", "none")
    with pytest.raises(LlardError, match="text"):
        build_knowledge(dataset, llm.settings({"preference": source, "relation": "none"}))


@pytest.mark.parametrize("history", [3, 5])
def test_files_give_the_knowledge_back(tmp_path, history):
    knowledge = build_knowledge(noisy_dataset(history=history)[0], DEFAULTS)
    knowledge.vectors.save(tmp_path / "vectors")
    knowledge.relations.save(tmp_path / "relations")
    loaded = type(knowledge)(TextVectors.load(tmp_path / "vectors"), Relations.load(tmp_path / "relations"))
    assert loaded.sources == ("encoder", "encoder")
    assert_same(loaded, knowledge)


def test_explain_shows_four_steps_with_titles_and_reasons():
    dataset, _ = noisy_dataset()
    dataset.items.loc[1, "title"] = "Cakes\n\x1b[2Jfor all"
    relations = build_knowledge(dataset, DEFAULTS).relations
    _, ratings, noise, similar, interests = explain_user(dataset, relations, "u0").split("\n\n")
    assert "  Low: Cakes [2Jfor all\n" in ratings
    assert noise.startswith("2. Noise\n  Cakes [2Jfor all\n      It fits the history worse than a random item.")
    assert similar.startswith("3. Similar users\n  u")
    assert interests.count("sailing") == 2
    assert "2. Noise\n  none" in explain_user(dataset, relations, "u1")
    with pytest.raises(LlardError, match="no user 'u99'"):
        explain_user(dataset, relations, "u99")


def test_an_explanation_lists_the_items_that_the_steps_did_not_see(encoded):
    dataset, _ = planted_dataset()
    relations = build_relations(dataset, KnowledgeSettings())
    held_out = dataset.items["title"][dataset.valid.query("user == 0")["item"]]
    assert "Also in the history" not in explain_user(dataset, relations, "u0")
    listed = explain_user(dataset.merged(), relations, "u0").partition("Also in the history")[2]
    assert [line.strip() for line in listed.splitlines()[1:]] == held_out.tolist()
