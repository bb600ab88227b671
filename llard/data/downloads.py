"""The public files of the paper's experiments, each pinned to a commit and checked by its git blob hash."""

import hashlib
import os
from pathlib import Path

from llard.errors import LlardError
from llard.files import cache_folder, replacing
from llard.progress import say
from llard.settings import require_known

HOST = "https://raw.githubusercontent.com"
_SPLITS = "BlueGhostYi/DMRec/b9022c2e56cae13cd80dd173eceee7f489eb076f/data"
_PROFILES = "allynee/LLM-UserEmbedding/61c8751ab563b8557fdf31ab5179259134683bc8/data/exports"
_RELATIONS = "shuyao-wang/LLaRD/936fe15d11d332054d8485833a56e02159d67994/data"
_TIMEOUT_SECONDS = 60

CHECKSUMS = {
    "amazon/aug_traindata.npy": "c04277fdf438b4c3b8ccf25d4762072e57fcb5aa",
    "amazon/item_profiles.csv": "888f5a488f2bc30ba40225cb1d53805b5ef4df5c",
    "amazon/traindata.npy": "baef15f8246db93eeeee37659cb8e49d2839ac6e",
    "amazon/trn_mat.pkl": "ec59df677040eacd02d935500f54ef464e4a627d",
    "amazon/tst_mat.pkl": "e9de4a9d0b88063c2ef1423be45fc319ac2975b4",
    "amazon/user_profiles.csv": "668e77657b3acccddd3bbfcc8a5738603f5e2635",
    "amazon/uu_data.npy": "c9904145991e91c52595942814d778c2f86233e4",
    "amazon/val_mat.pkl": "f4e5299e680901aeac8febbdd430217f3b976fb0",
    "steam/item_profiles.csv": "775150cd7082525ccc7038b4b21bc1197ce2c13d",
    "steam/trn_mat.pkl": "712f64a4b77af99ece18fc9adc5b0756451112d2",
    "steam/tst_mat.pkl": "c8460b43185e5483ca09f781a5d663e36b8792dd",
    "steam/user_profiles.csv": "7a2a3cc43d96b0ebdb3e793fb81c9638be89c1e6",
    "steam/val_mat.pkl": "4f0af1d40701be377c2eda4f3e7836c6fe579879",
    "yelp/aug_traindata.npy": "25763f543c2a834474b56dcee316db1aa88c5d35",
    "yelp/item_profiles.csv": "5672a0e6f5717b09e0e131c4431044859b238509",
    "yelp/traindata.npy": "56875fdd4d1f615c0ea88deff29a8b1b5d696212",
    "yelp/trn_mat.pkl": "cde7fb95e9a492c854fc6d77bccd657de16e7b55",
    "yelp/tst_mat.pkl": "918a5874d16feb7f5ccc645f6af050388a465075",
    "yelp/user_profiles.csv": "a8d369daf99b51eee09c39e15a7cd5b1a85baebb",
    "yelp/uu_data.npy": "fdc4c33eeff571f02e415a38d10dee65b0f361ea",
    "yelp/val_mat.pkl": "fa02ceac7f2074bbd94c75e030ea17fa9a9167af",
}


def fetch(name: str) -> Path:
    """The checked copy of a file such as "amazon/trn_mat.pkl".

    With LLARD_MIRROR set it is read from that folder and nothing is downloaded. Otherwise it is downloaded once.
    """
    require_known(name, CHECKSUMS, "published file")
    mirror = os.environ.get("LLARD_MIRROR")
    path = (Path(mirror).expanduser() if mirror else cache_folder() / "downloads") / name
    if path.is_file():
        if blob_hash(path) != CHECKSUMS[name]:
            raise _unavailable(name, path, "the copy on disk has the wrong checksum")
    elif mirror:
        raise _unavailable(name, path, "it is not in the folder that LLARD_MIRROR names")
    else:
        _download(name, path)
    return path


def address(name: str) -> str:
    dataset, file = name.split("/")
    if file.endswith(".pkl"):
        return f"{HOST}/{_SPLITS}/{name}"
    if file.endswith(".csv"):
        return f"{HOST}/{_PROFILES}/{dataset}_{file}"
    folder = "amazon_book" if dataset == "amazon" else dataset
    return f"{HOST}/{_RELATIONS}/{folder}/{file if file == 'traindata.npy' else f'rel_k/{file}'}"


def blob_hash(path: Path) -> str:
    """What `git hash-object` prints for the file."""
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()


def _download(name: str, path: Path) -> None:
    import pooch

    say(f"Downloading {address(name)}")
    try:
        with replacing(path) as scratch:  # pooch knows no git hashes, so only its downloader is used.
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(address(name), str(scratch), None)
            if blob_hash(scratch) != CHECKSUMS[name]:
                raise _unavailable(name, path, "what was downloaded has the wrong checksum")
    except OSError as error:
        raise _unavailable(name, path, f"the download failed ({error})") from error


def _unavailable(name: str, path: Path, cause: str) -> LlardError:
    return LlardError(f"Cannot get {name}: {cause}. Download it from {address(name)} and save it as {path.absolute()}")
