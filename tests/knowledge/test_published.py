import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from llard.errors import LlardError
from llard.knowledge import KnowledgeSettings, build_relations, build_vectors
from tests.knowledge.fakes import pair_set
from tests.planted import planted_dataset

PUBLISHED = KnowledgeSettings(preference="published", relation="published")


@pytest.fixture
def dataset():
    train = pd.DataFrame({"user": [0, 0, 1, 1, 2], "item": [0, 1, 1, 2, 3]})
    return replace(planted_dataset(4, 48)[0], train=train, valid=pd.DataFrame({"user": [0, 2], "item": [5, 6]}))


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "traindata.npy", {0: [0, 1, 5], 1: [1, 2], 2: [3, 6]})
    np.save(tmp_path / "aug_traindata.npy", {0: [0, 5, 7], 1: [1, 2, 9999999], 2: [3, 48]})
    np.save(tmp_path / "uu_data.npy", {0: [1], 1: [9999999], 2: [-1]})
    return tmp_path


def test_relations_are_the_differences_without_held_out_pairs_or_bad_ids(dataset, folder, capsys):
    relations = build_relations(dataset, PUBLISHED, folder)
    assert pair_set(relations.noise) == {(0, 1)}
    assert pair_set(relations.interests) == {(0, 7)}
    assert pair_set(relations.similar_users) == {(0, 1)}
    said = capsys.readouterr().err
    assert "noise: kept 1, dropped 1" in said
    assert "interests: kept 1, dropped 2" in said


def test_files_of_another_split_or_shape_are_refused(dataset, folder):
    with pytest.raises(LlardError, match="another split"):
        build_relations(replace(dataset, train=dataset.train[1:]), PUBLISHED, folder)
    np.save(folder / "uu_data.npy", {0: 1})
    with pytest.raises(LlardError, match=r"uu_data\.npy"):
        build_relations(dataset, PUBLISHED, folder)


@pytest.mark.parametrize("origin", ["steam", None])
def test_there_are_no_published_relations_for_other_data(dataset, origin):
    with pytest.raises(LlardError, match="llm"):
        build_relations(dataset, PUBLISHED, origin)


def test_an_rlmrec_folder_brings_its_own_vectors_and_otherwise_the_profiles_are_encoded(dataset, folder, encoded):
    assert build_vectors(dataset, PUBLISHED, folder).source == "published"
    assert len(encoded) == 48
    (folder / "usr_emb_np.pkl").write_bytes(pickle.dumps(np.eye(48)[:4]))
    (folder / "itm_emb_np.pkl").write_bytes(pickle.dumps(np.eye(48)))
    assert build_vectors(dataset, PUBLISHED, folder).items.argmax(axis=1).tolist() == list(range(48))
    (folder / "itm_emb_np.pkl").write_bytes(pickle.dumps(np.eye(48)[:47]))
    with pytest.raises(LlardError, match="48 rows"):
        build_vectors(dataset, PUBLISHED, folder)
