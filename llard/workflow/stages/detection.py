"""Measuring the audit and its rivals against pairs that are known to be noise."""

from pathlib import Path

import pandas as pd

from llard.audit.rivals import compare
from llard.csv_files import write_csv
from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge
from llard.data.noise import with_known_noise
from llard.knowledge import KnowledgeSettings, build_relations, build_vectors
from llard.models import Run

_COLUMNS = ["dataset", "noise", "score", "auc", "noise_removed", "others_removed", "best_epoch", "pairs", "noise_pairs"]


def detect_noise(
    dataset: Path,
    name: str,
    noise: str,
    share: float,
    seed: int,
    epochs: int,
    settings: KnowledgeSettings,
    rivals: tuple[Run, ...],
    device: str,
    scores: Path,
) -> None:
    noisy, is_noise = with_known_noise(Dataset.load(dataset), noise, share, seed)
    knowledge = Knowledge(build_vectors(noisy, settings), build_relations(noisy, settings))
    table = pd.DataFrame(compare(noisy, knowledge, is_noise, {run.method: run for run in rivals}, epochs, device))
    table = table.assign(dataset=name, noise=noise, pairs=len(is_noise), noise_pairs=is_noise.sum())[_COLUMNS]
    write_csv(scores, table.astype({"best_epoch": "Int64"}).assign(knowledge=knowledge.sources[0]))
