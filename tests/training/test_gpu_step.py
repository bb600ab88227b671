"""The training step on the GPU kernels. Without a GPU they are emulated, and only the replaying itself is skipped."""

from collections import defaultdict

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from llard.evaluation import evaluate
from llard.models import METHODS, Run
from llard.training import train
from llard.training.stepper import ReplayingStepper, Stepper
from llard_kernels import use_backend
from tests.building import LEARNERS, planted_knowledge, total, trainer_for
from tests.kernels.gpu.emulation import gpu_device  # noqa: F401
from tests.planted import planted_dataset

REPLAYABLE = [(method, backbone) for method, backbone in LEARNERS if METHODS[method].replayable]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA graphs need a GPU")


def quick_trainer(method, backbone, device, **settings):
    """SGDL reaches its second phase after one epoch."""
    settings |= {"memorising_epochs": 1, "window": 1} if method == "sgdl" else {}
    return trainer_for(method, backbone, device=device, **settings)


class Recording(TorchDispatchMode):
    """All that a CUDA graph would freeze: each operation, its tensors' shapes and its other arguments."""

    def __init__(self):
        super().__init__()
        self.calls, self.waits = [], []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        tags, name = set(operation.tags), str(operation)
        by_mask = "index" in name and any(getattr(i, "dtype", None) == torch.bool for i in _indices(arguments))
        if (
            torch.Tag.data_dependent_output in tags
            or by_mask
            or (torch.Tag.dynamic_output_shape in tags and "index" not in name)
        ):
            self.waits.append(name)
        self.calls.append((name, str(tree_map(_frozen, (arguments, keywords)))))
        return operation(*arguments, **keywords or {})


def _indices(arguments):
    return arguments[1] if len(arguments) > 1 and isinstance(arguments[1], list | tuple) else ()


def _frozen(argument):
    return (
        argument.shape
        if isinstance(argument, torch.Tensor)
        else len(argument)
        if isinstance(argument, torch.UntypedStorage)
        else argument
    )


def recorded_steps(trainer):
    """By kind of step, from two epochs after the first. Each ends in a padded batch."""
    stepper, kinds = Stepper(trainer.method), defaultdict(list)
    trainer.state()  # Makes a method's own optimisers, as a warm-up step would.
    for epoch in (1, 2, 3):
        trainer.method.start_epoch(epoch, trainer.sampler)
        for batch in trainer.sampler.epoch():
            kind, batch = trainer.method.start_step(), tree_map(torch.clone, batch)
            with Recording() as recording:
                stepper._descend(batch)
            if epoch > 1:
                kinds[kind].append(recording)
        trainer.method.end_epoch(epoch, trainer.sampler)
    return kinds.values()


@pytest.mark.parametrize(("method", "backbone"), REPLAYABLE)
def test_steps_of_one_kind_are_the_same_launches_and_never_wait(method, backbone, gpu_device):  # noqa: F811
    for first, *others in recorded_steps(quick_trainer(method, backbone, gpu_device, batch_size=64, layers=1)):
        assert first.waits == []
        assert others
        assert all(other.calls == first.calls for other in others)


def test_the_recording_notices_a_step_that_cannot_be_replayed():
    trainer = trainer_for("deca")
    start_step = trainer.method.start_step
    trainer.method.start_step = lambda: start_step() and False  # It alternates, and does not say so.
    ((first, second, *_),) = recorded_steps(trainer)
    assert first.calls != second.calls


@pytest.mark.parametrize("backbone", ["gmf", "lightgcn"])
def test_a_llard_step_on_the_gpu_kernels_equals_the_reference(backbone, gpu_device):  # noqa: F811
    trainer = trainer_for("llard", backbone, device=gpu_device, small_log=1)
    method, batch, found = trainer.method, list(trainer.sampler.epoch())[-1], []
    for backend in ("gpu", "reference"):
        torch.manual_seed(0)
        with use_backend(backend):
            terms = method.losses(batch)
            found.append((terms, torch.autograd.grad(total(terms), list(method.parameters()))))
    assert_close(*found, rtol=1e-3, atol=1e-6)


@needs_gpu
@pytest.mark.parametrize(
    ("method", "backbone", "settings"),
    [(*learner, {}) for learner in REPLAYABLE]
    + [("llard", "lightgcn", {"batch_size": size, "max_steps": 2}) for size in (1, 3, 20)],
)
def test_replayed_epochs_equal_launched_ones(method, backbone, settings):
    replayed, launched = (quick_trainer(method, backbone, "cuda:0", **settings) for _ in range(2))
    launched.stepper = Stepper(launched.method)
    assert isinstance(replayed.stepper, ReplayingStepper)
    for epoch in range(1, 7):
        assert replayed.run_epoch(epoch) == pytest.approx(launched.run_epoch(epoch), rel=1e-3)


@needs_gpu
def test_a_method_that_is_not_replayable_may_read_its_loss(monkeypatch):
    normal, read = METHODS["normal"], []
    losses = normal.losses

    def reading_losses(self, batch):
        terms = losses(self, batch)
        read.append(terms["ranking"].item())
        return terms

    monkeypatch.setattr(normal, "losses", reading_losses)
    monkeypatch.setattr(normal, "replayable", False)
    trainer = trainer_for("normal", device="cuda:0", batch_size=16)
    assert trainer.run_epoch(1)["ranking"] == pytest.approx(sum(read) / trainer.sampler.steps)


@needs_gpu
@pytest.mark.parametrize(("method", "backbone"), [*LEARNERS, ("ease", "none")])
def test_a_short_run_on_the_gpu_reaches_the_recall_of_the_cpu(method, backbone):
    dataset, test = planted_dataset(users=600, items=80)
    run = Run.of(method, backbone, {} if method == "ease" else {"learning_rate": 0.03, "dim": 16})
    models = (train(run, dataset, planted_knowledge(dataset), epochs=20, device=on) for on in ("cpu", "cuda"))
    on_cpu, on_gpu = (evaluate(model, dataset, test).means["recall@20"] for model in models)
    assert on_gpu > on_cpu - 0.03
