import math
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from llard.evaluation import evaluate
from llard.models import Run
from llard.training import TrainedModel, choose_device, fit_with_validation, train
from llard_kernels import use_backend
from tests.building import LEARNERS, planted_knowledge, trainer_for
from tests.planted import planted_dataset

DATASET, TEST = planted_dataset(users=40, items=40, history=4)
KNOWLEDGE = planted_knowledge(DATASET)


def assert_same_ranker(first, second):
    np.testing.assert_equal(first.ranker.as_arrays(), second.ranker.as_arrays())


def recall_on(dataset, test, run, epochs):
    model = train(run, dataset, planted_knowledge(dataset), epochs=epochs)
    return evaluate(model, dataset, test).means["recall@20"]


@pytest.mark.parametrize("method", ["normal", "llard"])
@pytest.mark.parametrize("backbone", ["gmf", "lightgcn"])
def test_default_settings_learn_two_planted_clusters(method, backbone):
    dataset, test = planted_dataset(users=60, items=60, topics=2, history=10)
    model = train(Run.of(method, backbone), dataset, planted_knowledge(dataset, topics=2), epochs=250)
    assert model.history[-1]["ranking"] < math.log(2) / 2
    assert evaluate(model, dataset, test).means["recall@20"] > recall_on(dataset, test, Run.of("popular"), 1) + 0.3


@pytest.mark.parametrize(("method", "backbone"), LEARNERS)
def test_every_method_beats_popularity_on_planted_topics(method, backbone):
    dataset, test = planted_dataset()
    run = Run.of(method, backbone, {"learning_rate": 0.03, "batch_size": 256, "dim": 16})
    assert recall_on(dataset, test, run, 15) > recall_on(dataset, test, Run.of("popular"), 1) + 0.3


@pytest.mark.parametrize(("method", "backbone"), LEARNERS)
def test_a_killed_run_resumes_to_the_result_of_an_unbroken_one(method, backbone, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("llard.training.checkpoint.SECONDS_BETWEEN_SAVES", 0)
    early_phase_two = {"window": 2, "memorising_epochs": 1} if method == "sgdl" else {}
    run = Run.of(method, backbone, {"batch_size": 64, "max_epochs": 4, "dim": 8} | early_phase_two)

    def fit(scores, checkpoint=None):
        remaining = iter(scores)
        return train(run, DATASET, KNOWLEDGE, validate=lambda _: next(remaining), checkpoint=checkpoint)

    with pytest.raises(StopIteration):
        fit([1, 2], tmp_path / "checkpoint")
    resumed, unbroken = fit([3, 4, 5], tmp_path / "checkpoint"), fit([1, 2, 3, 4, 5])  # 5 is for a finished ranker.
    assert "Resuming after epoch 2." in capsys.readouterr().err
    assert_same_ranker(resumed, unbroken)


def test_a_checkpoint_is_not_resumed_once_the_method_holds_other_state(tmp_path, monkeypatch):
    monkeypatch.setattr("llard.training.checkpoint.SECONDS_BETWEEN_SAVES", 0)
    run, checkpoint = Run.of("llard"), tmp_path / "checkpoint"
    train(run, DATASET, KNOWLEDGE, epochs=1, checkpoint=checkpoint)
    monkeypatch.setattr("llard.models.gate.HIDDEN", 8)
    again, afresh = (train(run, DATASET, KNOWLEDGE, epochs=1, checkpoint=file) for file in (checkpoint, None))
    assert (again.ranker.item_vectors == afresh.ranker.item_vectors).all()


def test_a_checkpoint_is_not_resumed_by_another_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("llard.training.checkpoint.SECONDS_BETWEEN_SAVES", 0)
    fewer_pairs = replace(DATASET, train=DATASET.train[1:])
    for seed, dataset, knowledge in [
        (0, DATASET, KNOWLEDGE),
        (1, DATASET, KNOWLEDGE),
        (1, DATASET, Knowledge()),
        (1, fewer_pairs, Knowledge()),
    ]:
        train(Run.of("llard", seed=seed), dataset, knowledge, epochs=1, checkpoint=tmp_path / "checkpoint")
    assert "Resuming" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("scores", "best", "stopped_by"), [([1, 3, 2, 3], 2, "patience"), ([1, 0, 2, 1, 3], 5, "max_epochs")]
)
def test_the_best_validation_epoch_is_kept(scores, best, stopped_by):
    run, remaining = Run.of("normal", None, {"patience": 2, "max_epochs": 5}), iter(scores)
    model = train(run, DATASET, KNOWLEDGE, validate=lambda _: next(remaining))
    assert (model.epochs, model.stopped_by, len(model.history)) == (best, stopped_by, len(scores))
    assert_same_ranker(model, train(run, DATASET, KNOWLEDGE, epochs=best))


def test_validation_pairs_change_no_weight():
    without = replace(DATASET, valid=DATASET.valid[:0])
    assert_same_ranker(*(train(Run.of("llard"), dataset, KNOWLEDGE, epochs=2) for dataset in (DATASET, without)))
    with pytest.raises(LlardError, match="no validation pairs"):
        fit_with_validation(Run.of("llard"), without, KNOWLEDGE)


def test_a_non_finite_loss_stops_the_run_and_names_the_term():
    spoilt = replace(KNOWLEDGE, vectors=replace(KNOWLEDGE.vectors, items=KNOWLEDGE.vectors.items * np.nan))
    with pytest.raises(LlardError, match=r"step 1 of epoch 1, in: preference\."):
        train(Run.of("llard", None, {"batch_size": 32}), DATASET, spoilt, epochs=3)


@pytest.mark.parametrize(("method", "backbone"), LEARNERS)
def test_the_kernels_train_as_the_reference_does(method, backbone):
    losses = {}
    for backend in ("cpu", "reference"):
        with use_backend(backend):
            trainer = trainer_for(method, backbone)
            losses[backend] = [trainer.run_epoch(epoch) for epoch in (1, 2)][-1]
    assert losses["cpu"] == pytest.approx(losses["reference"], rel=1e-3)


def test_a_seed_gives_the_same_model_in_another_process(tmp_path):
    script = "import sys, tests.training.test_loop as t; t.seeded_model(0).save(t.Path(sys.argv[1]))"
    environment = os.environ | {"PYTHONHASHSEED": "7", "OMP_NUM_THREADS": str(torch.get_num_threads())}
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "model"], env=environment, cwd=Path(__file__).parents[2], check=True
    )
    loaded, here = TrainedModel.load(tmp_path / "model"), seeded_model(0)
    assert_same_ranker(loaded, here)
    assert (loaded.run, loaded.sources) == (here.run, ("encoder", "encoder"))
    assert not np.allclose(seeded_model(1).ranker.user_vectors, here.ranker.user_vectors)


def seeded_model(seed):
    return train(Run.of("llard", seed=seed), DATASET, KNOWLEDGE, epochs=3, device="cpu")


def test_training_leaves_the_callers_random_state_and_denormals_alone():
    state = torch.get_rng_state()
    seeded_model(0)
    assert torch.equal(torch.get_rng_state(), state)
    assert (torch.full([100_000], 1e-20) * 1e-20 > 0).all()


@pytest.mark.parametrize("name", ["tpu", "cuda:x", "cuda:99"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(LlardError, match=name):
        choose_device(name)


@pytest.mark.parametrize(("capability", "chosen"), [((7, 5), "cpu"), ((8, 0), "cuda")])
def test_auto_takes_only_a_gpu_that_the_kernels_run_on(capability, chosen, monkeypatch):
    answers = {"is_available": True, "device_count": 1, "current_device": 0, "get_device_capability": capability}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr("llard.training.devices.find_spec", lambda _: True)
    assert choose_device("auto").type == chosen
