import functools
import http.server
import threading

import pytest

from llard.data import downloads
from llard.errors import LlardError
from llard.files import cache_folder

NAME = "amazon/trn_mat.pkl"
CONTENT = b"hello\n"
GIT_HASH_OF_CONTENT = "ce013625030ba8dba906f756967f9e9ca394464a"


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The path of the file that a loopback server gives for NAME."""
    root = tmp_path / "served"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(downloads.CHECKSUMS, NAME, GIT_HASH_OF_CONTENT)
        path = root / downloads.address(NAME).removeprefix(downloads.HOST + "/")
        path.parent.mkdir(parents=True)
        path.write_bytes(CONTENT)
        yield path
        server.shutdown()


def assert_refused(cause, place):
    with pytest.raises(LlardError, match=cause) as caught:
        downloads.fetch(NAME)
    assert all(str(fact) in str(caught.value) for fact in (NAME, downloads.address(NAME), place))


def test_a_file_is_downloaded_once(served):
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    served.unlink()
    assert downloads.fetch(NAME).read_bytes() == CONTENT


def test_a_failed_download_says_where_to_put_the_file(served):
    served.unlink()
    assert_refused("404", cache_folder() / "downloads" / NAME)


def test_a_wrong_download_is_not_kept(served):
    served.write_bytes(b"hell")
    assert_refused("checksum", cache_folder() / "downloads" / NAME)
    assert not any(path.is_file() for path in cache_folder().rglob("*"))


def test_a_mirror_takes_the_place_of_downloads_and_is_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("LLARD_MIRROR", str(tmp_path))
    path = tmp_path / NAME
    assert_refused("LLARD_MIRROR", path)
    path.parent.mkdir()
    path.write_bytes(b"other")
    assert_refused("checksum", path)
    path.write_bytes(CONTENT)
    assert downloads.fetch(NAME) == path


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("steam/val_mat.pkl", "/data/steam/val_mat.pkl"),
        ("yelp/user_profiles.csv", "/data/exports/yelp_user_profiles.csv"),
        ("amazon/traindata.npy", "/data/amazon_book/traindata.npy"),
        ("yelp/uu_data.npy", "/data/yelp/rel_k/uu_data.npy"),
    ],
)
def test_addresses_follow_each_publishers_layout(name, ending):
    assert downloads.address(name).endswith(ending)
