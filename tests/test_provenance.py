"""What counts as the code of a function, on a made-up package."""

import sys
from importlib import import_module, invalidate_caches

import pytest

from llard import provenance
from llard.models import METHODS
from llard.provenance import Source

PACKAGE = {
    "made_up/__init__.py": "",
    "made_up/job.py": """
import numpy as np
import made_up.whole
from importlib import import_module
from . import by_attribute
from .gathered import renamed as used, unused
from .starred import *
try:
    from .tried import tried
except ImportError:
    tried = None

def job(name):
    from .local import local
    named = import_module(f"made_up.by_name.{name}")
    return np.sum([used(), local(), by_attribute.value, made_up.whole.value, starred, tried, named])

def other():
    return unused()
""",
    "made_up/gathered.py": "from made_up.first import first as renamed\nfrom made_up.second import unused",
    "made_up/first.py": 'import helper\ndef first():\n    """Words."""\n    return helper.value, open("table.csv")',
    "made_up/second.py": "def unused(): return 1",
    **{f"made_up/{name}.py": f"{name} = 1" for name in ("local", "starred", "tried")},
    **{f"made_up/{name}.py": "value = 1" for name in ("by_attribute", "whole", "by_name/one")},
    "made_up/by_name/__init__.py": "",
    "made_up/table.csv": "1",
    "made_up/data/unnamed.txt": "1",
    "helper.py": "value = 1",
}
UNREACHED = [
    "made_up/by_name/__init__.py",
    "made_up/__init__.py",
    "made_up/second.py",
    "made_up/gathered.py",
    "made_up/data/unnamed.txt",
]


@pytest.fixture
def job(tmp_path, monkeypatch):
    for name, text in PACKAGE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.syspath_prepend(tmp_path)
    invalidate_caches()
    yield import_module("made_up.job").job
    for name in [name for name in sys.modules if name.startswith(("made_up", "helper"))]:
        del sys.modules[name]


@pytest.mark.parametrize("file", PACKAGE)
@pytest.mark.parametrize("is_ours", [True, False])
def test_an_edit_counts_where_the_function_can_get_to(job, tmp_path, monkeypatch, file, is_ours):
    if is_ours:
        monkeypatch.setattr(provenance, "_OWN_PACKAGES", ("made_up",))
    before = Source().hash(job)
    (tmp_path / file).write_text(PACKAGE[file] + "\nCHANGED = 2\n")
    assert (Source().hash(job) == before) == (is_ours and file in UNREACHED)


def test_comments_docstrings_and_layout_do_not_count(job, tmp_path):
    before, file = Source().hash(job), tmp_path / "made_up/first.py"
    file.write_text(
        '"""About."""\n\n# Why.\n' + file.read_text().replace("Words.", "Others.").replace(", open", " ,  open")
    )
    assert Source().hash(job) == before


def test_which_function_of_a_module_counts_and_so_does_a_base_from_a_registry(job):
    assert Source().hash(job) != Source().hash(sys.modules["made_up.job"].other)
    assert "llard.models.ease" in Source().reached(type("Made", (METHODS["ease"],), {"__module__": "made_up.job"}))


def test_a_librarys_version_counts(job, monkeypatch):
    before, real = Source().hash(job), provenance._library_version
    monkeypatch.setattr(provenance, "_library_version", lambda name: "0" if name == "numpy" else real(name))
    assert Source().hash(job) != before


def test_cuda_source_counts_only_where_a_gpu_may_run_it():
    cuda = {gpu: {name.partition(":")[2] for name in Source(gpu).reached(METHODS["llard"])} for gpu in (True, False)}
    assert cuda[True] - cuda[False] == {"propagate.cu", "edge_gate.cu", "_rows.cuh"}
