"""A method in training: its parameters, optimiser and sampler, advanced an epoch at a time."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from llard.errors import LlardError
from llard.models import Learner, Problem, Ranker, Run, StagedLearner
from llard.models.method import Triples
from llard.training.sampler import Sampler
from llard.training.stepper import ReplayingStepper, Stepper
from llard_kernels import backend_for


class Trainer:
    def __init__(self, run: Run, problem: Problem) -> None:
        self._seed, self._device = run.seed, problem.device
        with self._seeded(0):
            self.method = cast(Learner[Any], run.kind(problem, run.settings)).to(problem.device)
            own, size = self.method.triples(), self.method.pairs_per_step()
            self.sampler: Triples = own or Sampler(problem, size, self.method.negative_weights())
            on_gpu_kernels = self._device.type == "cuda" and backend_for(torch.empty(0, device=self._device)) == "gpu"
            self.stepper = (ReplayingStepper if on_gpu_kernels and self.method.replayable else Stepper)(self.method)

    def run_epoch(self, epoch: int, on_step: Callable[[], None] = lambda: None) -> dict[str, float]:
        """Train epoch number `epoch`, counted from 1, and return the mean of each loss term."""
        with self._seeded(epoch):
            self.method.start_epoch(epoch, self.sampler)
            terms = self._take_steps(self.sampler, epoch, on_step)
            self.method.end_epoch(epoch, self.sampler)
        return terms

    def finish(self, epoch: int, tuned: Callable[[], AbstractContextManager[None]]) -> Ranker:
        """The later stages of a `StagedLearner`, which count as one more epoch.

        Only the steps run `tuned`, so the memory that they keep is given back before the work between them.
        """
        method = self.method
        assert isinstance(method, StagedLearner)

        def train(triples: Triples) -> None:
            method.schedule(0, triples.steps)
            with tuned(), torch.enable_grad():
                self._take_steps(triples, epoch, lambda: None)

        with self._seeded(epoch):
            return _require_finite_ranker(method.finish(train))

    def _take_steps(self, triples: Triples, epoch: int, on_step: Callable[[], None]) -> dict[str, float]:
        steps = []
        for batch in triples.epoch():
            self.stepper.optimiser.learning_rate = self.method.learning_rate()
            steps.append(self.stepper(batch))
            on_step()
        values = torch.stack(steps).cpu()  # The epoch's only wait for a GPU.
        self._require_finite(values, epoch)
        return dict(zip(self.stepper.term_names, values.mean(0).tolist(), strict=True))

    @torch.no_grad()
    def ranker(self) -> Ranker:
        return _require_finite_ranker(self.method.ranker())

    def state(self) -> dict[str, Tensor]:
        """Every tensor that training changes. They are the live ones: copying into them restores a checkpoint."""
        state = self.method.state_dict(prefix="method.")
        for number, optimiser in enumerate([self.stepper.optimiser, *self.method.own_optimisers]):
            state |= {f"adam{number}.{name}": tensor for name, tensor in optimiser.state().items()}
        return state

    def _require_finite(self, values: Tensor, epoch: int) -> None:
        bad = ~values.isfinite()
        if bad.any():
            step = int(bad.any(1).nonzero()[0])  # Later steps are spoilt in every term.
            names = ", ".join(name for name, is_bad in zip(self.stepper.term_names, bad[step], strict=True) if is_bad)
            raise LlardError(
                f"The loss is not finite at step {step + 1} of epoch {epoch}, in: {names}. "
                "Try a lower learning_rate, or a lower weight for that term."
            )

    @contextmanager
    def _seeded(self, epoch: int) -> Iterator[None]:
        """Each epoch has a seed of its own, so a resumed run draws what an unbroken one would.

        The caller's random state is left as it was.
        """
        seed = int(np.random.SeedSequence([self._seed, epoch]).generate_state(1)[0])
        gpus = [self._device] if self._device.type == "cuda" else []
        with torch.random.fork_rng(gpus), torch.cuda.device(self._device if gpus else -1):
            torch.default_generator.manual_seed(seed)
            if gpus:
                torch.cuda.manual_seed(seed)
            yield


def _require_finite_ranker(ranker: Ranker) -> Ranker:
    if not all(np.isfinite(values).all() for values in ranker.as_arrays().values()):
        raise LlardError("The embeddings are no longer finite. Try a lower learning_rate.")
    return ranker
