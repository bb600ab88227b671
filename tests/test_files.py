import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from llard.errors import LlardError
from llard.files import Format, replacing, writing

KINDS = {
    "table": lambda form, path: form.write_table(path, pd.DataFrame({"id": ["007", "NA"]}), {"n": 1}),
    "arrays": lambda form, path: form.write_arrays(path, {"x": np.eye(3)}, {"n": 1}),
    "json": lambda form, path: form.write_json(path, {"n": 1}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_whole_file_of_a_known_format_opens(kind, tmp_path):
    path, read = tmp_path / "file", getattr(Format("model", 2), f"read_{kind}")
    with pytest.raises(LlardError, match="does not exist"):
        read(path)
    for written, message in [(Format("model", 3), "newer llard"), (Format("dataset", 1), "is a dataset file")]:
        KINDS[kind](written, path)
        with pytest.raises(LlardError, match=message):
            read(path)
    KINDS[kind](Format("model", 1), path)
    assert (read(path) if kind == "json" else read(path)[1]) == {"n": 1}
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(LlardError, match="damaged"):
        read(path)


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_gets_the_usual_permissions(kind, tmp_path):
    (tmp_path / "plain").touch()
    KINDS[kind](Format("model", 1), tmp_path / "file")
    assert (tmp_path / "file").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_writing_over_a_file_keeps_its_permissions_and_a_link_to_it(tmp_path, monkeypatch, has_unnamed_files):
    if not has_unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    target, link = tmp_path / "private.csv", tmp_path / "link.csv"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    with writing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o640)
    assert sorted(tmp_path.iterdir()) == [link, target]


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="needs Linux")
def test_a_killed_write_leaves_nothing(tmp_path):
    program = "import os, pathlib, llard.files\nwith llard.files.writing(pathlib.Path('a')) as file:\n"
    program += " file.write(b'half'); file.flush(); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=False).returncode == -9
    assert not list(tmp_path.iterdir())


def test_an_old_file_goes_through_each_migration_in_turn(tmp_path):
    steps = {version: lambda data, facts, version=version: (data, {"n": [*facts["n"], version]}) for version in (1, 3)}
    for version, taken in [(1, [1, 3]), (2, [3]), (4, [])]:
        Format("model", version).write_json(tmp_path / "file", {"n": []})
        assert Format("model", 4, steps).read_json(tmp_path / "file") == {"n": taken}
