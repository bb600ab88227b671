"""The commands at their defaults, on generated logs of 1, 10 and 100 times Amazon's size."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from llard.benchmarks.commands import time_command
from llard.benchmarks.measurement import Measurement, Options
from llard.recommender.folder import load_folder

USERS, ITEMS, PAIRS = 10_000, 2_000, 120_000  # At 1×. A hundred times as many are a large shop's.
_ITEMS_PER_TASTE, _OFF_TASTE, _TESTED_USERS = 100, 0.1, 5000


def run(options: Options) -> Iterator[Measurement]:
    for scale in options.scales or ((1, 10) if options.quick else (1, 10, 100)):
        with tempfile.TemporaryDirectory() as folder:
            yield from time_commands(scale, Path(folder), str(options.device))


def time_commands(scale: float, folder: Path, device: str) -> Iterator[Measurement]:
    log, test, model, out = (folder / name for name in ("log.csv", "test.csv", "model", "out"))
    size = f"{write_logs(scale, log, test):,} interactions"
    fit = time_command("fit", size, ["fit", log, "--out", model, "--device", device], out)
    if fit.seconds is None:
        yield fit
        return
    if time_command("evaluate", size, ["evaluate", model, test], out).seconds:
        fit = replace(fit, note=f"Recall@20 {json.loads(out.read_text())['recall@20']:.3f}")
    yield fit
    yield Measurement("its last epoch", size, seconds=load_folder(model).trained.history[-1]["seconds"])
    yield time_command("recommend, all users", size, ["recommend", model], out)
    yield time_command("audit", size, ["audit", model], out)


def write_logs(scale: float, log: Path, test: Path) -> int:
    """A log to fit on, and one more pair for each of some users. Returns the size of the first."""
    pairs = planted_log(*(round(scale * count) for count in (USERS, ITEMS, PAIRS)))
    is_test = pairs["user"].duplicated() & ~pairs["user"].duplicated(keep="last") & (pairs["user"] < _TESTED_USERS)
    for path, rows in ((log, pairs[~is_test]), (test, pairs[is_test])):
        pyarrow.csv.write_csv(pa.Table.from_pandas(rows, preserve_index=False), path)
    return int((~is_test).sum())


def planted_log(users: int, items: int, pairs: int) -> pd.DataFrame:
    """Each user takes most items from two tastes, and both activity and popularity have heavy tails.

    Half of the users have item 0, and user 0 has a quarter of the items.
    """
    random, tastes = np.random.default_rng(0), max(items // _ITEMS_PER_TASTE, 1)

    def heavy_tailed(count: int, size: int, tail: float) -> np.ndarray:
        """Number r comes with a chance of about r^−tail."""
        return (count * random.random(size) ** (1 / (1 - tail))).astype(np.int64)

    drawn = 3 * pairs // 2
    user = np.append(random.permutation(users)[heavy_tailed(users, drawn - users, 0.5)], np.arange(users))[::-1]
    taste = heavy_tailed(tastes, 2 * users, 0.4)[2 * user + random.integers(2, size=drawn)]
    own = taste + tastes * heavy_tailed(items // tastes, drawn, 0.5)
    item = np.where(random.random(drawn) < _OFF_TASTE, heavy_tailed(items, drawn, 0.7), own)
    hubs = np.append(random.permutation(users)[: users // 2] * items, random.permutation(items)[: items // 4])
    cells = random.permutation(pd.unique(np.append(hubs, user * items + item))[:pairs])
    return pd.DataFrame({"user": cells // items, "item": cells % items})
