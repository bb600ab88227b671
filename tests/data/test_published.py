import pickle

import numpy as np
import pytest
from scipy.sparse import coo_matrix

from llard.data import downloads
from llard.data.movielens import read_movielens
from llard.data.published import MATRICES, load_published, load_rlmrec
from llard.errors import LlardError


@pytest.fixture
def folder(tmp_path):
    """Two users and three items. The pair (0, 0) is in all three matrices."""
    folder = tmp_path / "yelp"
    folder.mkdir()
    parts = [[[1, 0, 0], [0, 0, 1]], [[1, 1, 0], [0, 0, 0]], [[1, 0, 0], [0, 1, 0]]]
    for name, part in zip(MATRICES, parts, strict=True):
        (folder / name).write_bytes(pickle.dumps(coo_matrix(np.array(part, float))))
    return folder


def mirror(folder, monkeypatch):
    monkeypatch.setenv("LLARD_MIRROR", str(folder.parent))
    for path in folder.iterdir():
        monkeypatch.setitem(downloads.CHECKSUMS, f"yelp/{path.name}", downloads.blob_hash(path))


def test_profiles_give_text_and_original_ids(folder, monkeypatch):
    (folder / "user_profiles.csv").write_text('int,raw,text\n1,NA,"likes, y"\n0,007,likes x\n')
    (folder / "item_profiles.csv").write_text("int,raw,text\n2,03,z\n0,01,x\n1,02,y\n")
    mirror(folder, monkeypatch)
    dataset, test = load_published("yelp")
    assert dataset.users.to_numpy().tolist() == [["007", "likes x"], ["NA", "likes, y"]]
    assert dataset.items["text"].tolist() == ["x", "y", "z"]
    assert dataset.train.to_numpy().tolist() == [[0, 0], [1, 2]]
    assert dataset.valid.to_numpy().tolist() == [[0, 1]]
    assert test.to_numpy().tolist() == [["NA", "02"]]


def test_a_split_loads_without_profiles(folder, monkeypatch):
    mirror(folder, monkeypatch)
    dataset, test = load_published("yelp", profiles=False)
    assert dataset.items.to_numpy().tolist() == [["0", "", ""], ["1", "", ""], ["2", "", ""]]
    assert test.to_numpy().tolist() == [["1", "1"]]


def test_an_rlmrec_folder_loads_with_the_profiles_it_has(folder):
    (folder / "itm_prf.pkl").write_bytes(pickle.dumps({2: {"profile": "z", "reasoning": ""}, 0: {"profile": "x"}}))
    dataset, _ = load_rlmrec(folder)
    assert dataset.items["text"].tolist() == ["x", "", "z"]
    assert dataset.users["text"].tolist() == ["", ""]


@pytest.mark.parametrize(("name", "content"), [("val_mat.pkl", coo_matrix(np.eye(2))), ("usr_prf.pkl", {0: "text"})])
def test_a_file_that_does_not_fit_is_named(folder, name, content):
    (folder / name).write_bytes(pickle.dumps(content))
    with pytest.raises(LlardError, match=name):
        load_rlmrec(folder)


def test_movielens():
    log, items = read_movielens()
    assert (len(log), log["user"].nunique()) == (100_004, 671)
    assert set(items["id"]) == set(log["item"])
    assert items.set_index("id")["text"]["1"] == "Toy Story (1995). Adventure, Animation, Children, Comedy, Fantasy"
    assert not items["text"].isna().any()
