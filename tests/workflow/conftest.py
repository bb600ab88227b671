import shutil

import pytest

from llard import provenance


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
    """Adds a line to a file, in a copy of the source that the workflow then hashes."""
    real, copies = provenance.package_path, {name: tmp_path / "source" / name for name in ("llard", "llard_kernels")}
    for package, copy in copies.items():
        shutil.copytree(real(package), copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(provenance, "package_path", lambda name: copies.get(name) or real(name))

    def edit(name, line="CHANGED = 1"):
        with (tmp_path / "source" / name).open("a") as file:
            file.write(f"{line}\n")

    return edit
