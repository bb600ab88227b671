import shutil

import pytest

from llard.workflow import layout


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Snakemake writes to the current folder, and to the user's cache folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture
def finished(finished_folder, tmp_path):
    shutil.copytree(finished_folder, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def edit_source(tmp_path, monkeypatch):
    """Adds a line to a file, in a copy of the source that the plan then hashes."""
    for package in ("llard", "llard_kernels"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(layout.package_folder(package), tmp_path / "source" / package, ignore=ignore)
    monkeypatch.setattr(layout, "package_folder", (tmp_path / "source").joinpath)

    def edit(name):
        with (tmp_path / "source" / name).open("r+") as file:
            file.write(file.read() + "# changed\n")

    return edit
