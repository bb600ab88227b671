import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from llard import LlardError, Recommender
from llard.data.dataset import Dataset
from llard.recommender.folder import checkpoint_folder
from tests.shop import shop


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_saved_model_keeps_its_titles_and_knowledge(encoded, tmp_path):
    log, items, _ = shop()
    fitted = Recommender(epochs=1).fit(log, items=items)
    fitted.save(tmp_path / "new" / "model")
    loaded = Recommender.load(tmp_path / "new" / "model")
    pd.testing.assert_frame_equal(loaded.recommend(), fitted.recommend())
    assert loaded.explain("u0") == fitted.explain("u0")
    assert "sailing boats" in loaded.explain("u0")
    assert {path.suffix for path in contents(tmp_path)} == {".json", ".parquet", ".safetensors"}


def test_any_truncated_file_gives_a_clear_error(model, tmp_path):
    model.save(tmp_path)
    for path, whole in contents(tmp_path).items():
        path.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(LlardError, match=f"{path.name} is damaged"):
            Recommender.load(tmp_path)
        path.write_bytes(whole)


def test_a_newer_format_is_refused(model, tmp_path):
    model.save(tmp_path)
    index = tmp_path / "model.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"version": 99}))
    with pytest.raises(LlardError, match="newer llard"):
        Recommender.load(tmp_path)


def test_saving_again_replaces_the_model_and_nothing_else(model, tmp_path):
    Recommender("popular").fit(shop()[0]).save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    model.save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 3
    pd.testing.assert_frame_equal(Recommender.load(tmp_path).recommend(), model.recommend())


@pytest.mark.parametrize("name", ["thesis.tex", "model.json"])
@pytest.mark.parametrize("target", [".", "{name}", "{name}/model"])
def test_what_is_not_a_model_is_never_written_over(model, tmp_path, name, target):
    (tmp_path / name).write_text('{"mine": true}')
    before = contents(tmp_path)
    with pytest.raises(LlardError):
        model.save(tmp_path / target.format(name=name))
    assert contents(tmp_path) == before


def test_a_save_that_fails_leaves_what_was_there(model, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    model.save(tmp_path / "old")
    before = contents(tmp_path)
    monkeypatch.setattr(Dataset, "save", fail)
    for name in ("old", "new"):
        with pytest.raises(OSError, match="No space"):
            model.save(tmp_path / name)
    assert contents(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["run-05:55", "~/model"])
def test_folder_names_with_a_colon_or_a_tilde(model, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    model.save(name)
    model.save(name)
    assert Recommender.load(name).recommend().equals(model.recommend())
    assert [path.name for path in tmp_path.iterdir()] == [name.removeprefix("~/")]


def test_a_loaded_model_fits_again_with_the_threshold_that_it_had(tmp_path):
    log = shop()[0][:4].assign(rating=[5, 5, 4, 3])
    Recommender("popular", min_rating=5).fit(log).save(tmp_path)
    assert len(Recommender.load(tmp_path).fit(log).items) == 2


def test_checkpoints_stay_inside_a_folder_that_exists(model, tmp_path):
    checkpoint_folder(tmp_path).mkdir()
    model.save(tmp_path)
    assert checkpoint_folder(tmp_path).parent == tmp_path.resolve()


def test_a_model_that_is_being_saved_always_loads_as_the_old_or_the_new(tmp_path):
    models = [Recommender("popular").fit(shop()[0][:rows]) for rows in (30, 60)]
    models[0].save(tmp_path)

    def save_often(model):
        for _ in range(15):
            model.save(tmp_path)

    with ThreadPoolExecutor(2) as savers:
        saving, found = [savers.submit(save_often, model) for model in models], set()
        while not found or not all(saver.done() for saver in saving):
            loaded = Recommender.load(tmp_path)
            found.add((len(loaded.users), len(loaded.events)))
    assert [saver.result() for saver in saving] == [None, None]
    assert found <= {(len(model.users), len(model.events)) for model in models}
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("is_first", [True, False])
def test_a_save_takes_the_place_of_killed_ones_and_clears_what_they_left(model, tmp_path, is_first):
    folder, scratch = tmp_path / "model", "." + "0a" * 16
    if not is_first:
        model.save(folder)
    for left in (
        folder / f"files-{'0' * 12}/half",
        folder / f"{scratch}-model.json",
        tmp_path / f"{scratch}-model/half",
    ):
        left.parent.mkdir(parents=True, exist_ok=True)
        left.touch()
    model.save(folder)
    assert (list(tmp_path.iterdir()), len(list(folder.iterdir()))) == ([folder], 2)
    assert Recommender.load(folder).recommend().equals(model.recommend())
