"""Other ways to score noise, to measure the audit against pairs that are known to be false."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from llard.audit.scoring import THRESHOLD, audit_pairs
from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge
from llard.models import Run
from llard.models.llard import Llard
from llard.models.losses import bpr
from llard.models.normal import Normal
from llard.progress import say
from llard.training import choose_device
from llard.training.loop import problem_for
from llard.training.trainer import Trainer
from llard_kernels import tuned_for

_NEGATIVES = 8  # Averaged, so that a pair's loss is not the luck of one draw.


def compare(
    dataset: Dataset, knowledge: Knowledge, is_noise: np.ndarray, runs: Mapping[str, Run], epochs: int, device: str
) -> Iterator[dict[str, Any]]:
    """A record for each score. `runs` has `normal` and `llard`, which are shown at their best epoch of `epochs`."""
    noise = audit_pairs(dataset, knowledge, device=device).noise
    removed = {
        "noise_removed": (noise > THRESHOLD)[is_noise].mean(),
        "others_removed": (noise > THRESHOLD)[~is_noise].mean(),
    }
    yield {"score": "audit", "auc": roc_auc_score(is_noise, noise)} | removed
    degrees = dataset.train.groupby("item")["item"].transform("size")
    yield {"score": "popularity", "auc": roc_auc_score(is_noise, -degrees)}
    in_problem_order = is_noise[np.lexsort((dataset.train["item"], dataset.train["user"]))]
    rivals: dict[str, tuple[Run, Callable[[Trainer], torch.Tensor]]] = {
        "training loss": (runs["normal"], _loss),
        "gate": (runs["llard"], _closedness),
    }
    for name, (run, score) in rivals.items():
        say(f"Scoring by {name}.")
        problem, curve = problem_for(run, dataset, knowledge, choose_device(device)), []
        with tuned_for(problem.device):
            trainer = Trainer(run, problem)
            for epoch in range(1, epochs + 1):
                trainer.run_epoch(epoch)
                curve.append(roc_auc_score(in_problem_order, score(trainer).numpy(force=True)))
        yield {"score": name, "auc": max(curve), "best_epoch": int(np.argmax(curve)) + 1}


@torch.no_grad()
def _loss(trainer: Trainer) -> torch.Tensor:
    method, sampler = trainer.method, trainer.sampler
    assert isinstance(method, Normal)
    embeddings = method.encoder()
    losses = embeddings.new_zeros(method.problem.interactions.nnz)
    with torch.random.fork_rng([embeddings.device] if embeddings.is_cuda else []):
        torch.manual_seed(0)
        for pairs in sampler.usable.split(2**16) * _NEGATIVES:
            losses[pairs] += bpr(embeddings[sampler.nodes(pairs)])
    return losses


@torch.no_grad()
def _closedness(trainer: Trainer) -> torch.Tensor:
    """Minus the gate's logit, summed over an edge's two directions. The weights themselves all round to 1."""
    method = trainer.method
    assert isinstance(method, Llard) and method.gate is not None
    logits, pairs = method.gate.logits(method.encoder.table), method.problem.interactions.nnz
    return -(logits[:pairs] + logits[method.gate.graph.reverse[:pairs].long()])
