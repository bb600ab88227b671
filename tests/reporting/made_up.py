"""Results that no training made."""

from dataclasses import replace

import numpy as np
import pandas as pd

from llard.reporting.details import Details, by_history
from llard.reporting.findings import Findings
from llard.reporting.results import Result
from llard.reporting.table1 import METRICS
from llard.reporting.variants import PLAIN

LABELS = {"normal": "Normal", "rlmrec": "RLMRec", "bod": "BOD", "llard": "LLaRD", "ease": "EASE"}
HISTORY = np.arange(1, 21)
RESULT = Result(
    dataset="books",
    backbone="lightgcn",
    method="llard",
    protocol="strict",
    seed=0,
    paper_dataset="amazon",
    settings={"data": {}, "knowledge": {}, "method": {"beta": 5, "dim": 8}},
    sources=["published", "encoder"],
    epochs=7,
    stopped_by="patience",
    validation_recall=0.2,
    seconds_per_epoch=1.0,
    code="",
    environment={
        "system": "Linux",
        "cpu": "Some CPU",
        "cores": 2,
        "threads": 1,
        "gpu": None,
        "versions": {"torch": "2"},
    },
    metrics=dict.fromkeys(METRICS, 0.1),
    proposed_test_pairs=3,
)


def scored(score, **changes):
    return replace(RESULT, metrics=dict.fromkeys(METRICS, score), **changes)


def findings_of(*entries, variants=None):
    """Users score a row's figure on average, and more the longer their history is."""
    findings = Findings(LABELS, {PLAIN: list(entries), **(variants or {})})
    for row, seeds in findings.results().items():
        scores = np.mean([seed.metrics["recall@20"] for seed in seeds]) * HISTORY / HISTORY.mean()
        per_user = pd.DataFrame({"history": HISTORY, "recall@20": scores, "ndcg@20": scores})
        findings.details[row] = Details(scores, "the same users", by_history(per_user), [0.1] * seeds[0].epochs)
    return findings
