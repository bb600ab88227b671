import pickle

import numpy as np
import pytest
from scipy import sparse

from llard.data.pickles import load_matrix, load_npy_object, load_pickle
from llard.errors import LlardError


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize("kind", [sparse.coo_matrix, sparse.csr_matrix, sparse.csc_array])
def test_matrices_load(tmp_path, kind, protocol):
    dense = np.array([[0, 1.0, 0], [1, 0, 1]])
    (tmp_path / "m").write_bytes(pickle.dumps(kind(dense), protocol))
    assert np.array_equal(load_matrix(tmp_path / "m").toarray(), dense)


def test_a_dict_in_an_npy_file_loads(tmp_path):
    np.save(tmp_path / "d.npy", {0: [1, np.int64(2)]})
    assert load_npy_object(tmp_path / "d.npy") == {0: [1, 2]}


def test_code_in_a_pickle_does_not_run(tmp_path):
    trap = Touches(tmp_path / "touched")
    (tmp_path / "t.pkl").write_bytes(pickle.dumps(trap))
    np.save(tmp_path / "t.npy", {0: trap})
    for load, name in [(load_pickle, "t.pkl"), (load_matrix, "t.pkl"), (load_npy_object, "t.npy")]:
        with pytest.raises(LlardError, match="not plain data"):
            load(tmp_path / name)
    assert not trap.path.exists()


def test_damaged_files_are_named(tmp_path):
    out_of_range = sparse.csr_matrix(np.eye(2))
    out_of_range.indices[0] = 9
    for content in [b"", pickle.dumps(sparse.eye(3).tocoo())[:-20], pickle.dumps([1]), pickle.dumps(out_of_range)]:
        (tmp_path / "bad.pkl").write_bytes(content)
        with pytest.raises(LlardError, match=r"bad\.pkl"):
            load_matrix(tmp_path / "bad.pkl")
