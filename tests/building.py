"""Methods built on small problems, for tests that look inside a step."""

import numpy as np
import pandas as pd
import torch

from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge, Relations, TextVectors
from llard.models import METHODS, Learner, Run
from llard.training.loop import problem_for
from llard.training.trainer import Trainer
from tests.planted import planted_dataset

LEARNERS = [
    (name, backbone)
    for name, kind in METHODS.items()
    if issubclass(kind, Learner) and not kind.needs_order
    for backbone in kind.backbones
]


def dataset_of(rows, valid=()):
    """From a 0/1 matrix."""
    users, items = np.nonzero(rows)
    return Dataset(
        users=pd.DataFrame({"id": [f"u{u}" for u in range(len(rows))], "text": ""}),
        items=pd.DataFrame({"id": [f"i{i}" for i in range(len(rows[0]))], "title": "", "text": ""}),
        train=pd.DataFrame({"user": users, "item": items}),
        valid=pd.DataFrame(list(valid), columns=["user", "item"], dtype=int),
    )


def relations_of(noise=(), similar_users=(), interests=()):
    def frame(pairs, second):
        return pd.DataFrame(list(pairs), columns=["user", second], dtype=int).assign(reason="")

    ratings = frame((), "item").assign(rating="")
    return Relations("encoder", ratings, frame(noise, "item"), frame(similar_users, "other"), frame(interests, "item"))


def planted_knowledge(dataset, topics=4):
    """Text vectors that point to the planted topic, and one edge of each kind."""
    random = np.random.default_rng(1)
    users, items = (
        (np.eye(8)[np.arange(count) % topics] + random.normal(0, 0.1, (count, 8))).astype(np.float32)
        for count in dataset.shape
    )
    relations = relations_of(dataset.train[["user", "item"]].to_numpy()[:1], [(0, 2)], [(1, 0)])
    return Knowledge(TextVectors("encoder", users, items), relations)


def trainer_for(method, backbone=None, dataset=None, knowledge=None, seed=0, device="cpu", **settings):
    """Its 120 pairs leave the last batch of 50 padded. Embeddings start large, so that every term matters."""
    dataset = dataset or planted_dataset(users=30, items=40, history=4)[0]
    run = Run.of(method, backbone, {"batch_size": 50, "spread": 0.5, "dim": 8} | settings, seed)
    trainer = Trainer(run, problem_for(run, dataset, knowledge or planted_knowledge(dataset), torch.device(device)))
    torch.manual_seed(seed)
    trainer.method.start_epoch(1, trainer.sampler)
    return trainer


def method_and_batch(*arguments, **settings):
    """A method at the start of its first epoch, and that epoch's last batch."""
    trainer = trainer_for(*arguments, **settings)
    trainer.method.start_step()
    return trainer.method, list(trainer.sampler.epoch())[-1]


def total(terms):
    return sum(terms.values())


def table_gradient(method, loss):
    return torch.autograd.grad(loss, method.encoder.table)[0].to_dense()
