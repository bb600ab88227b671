"""One optimisation step. On a GPU it is recorded once and replayed as a CUDA graph."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor

from llard.models import Batch, Learner
from llard.models.streams import branching
from llard.training.replay import Replay
from llard_kernels import Adam


class Stepper:
    def __init__(self, method: Learner[Any]) -> None:
        self.method = method
        self.optimiser = Adam(method.parameters(), method.settings.learning_rate)
        self.term_names: list[str] = []

    def __call__(self, batch: Batch) -> Tensor:
        """Take a step, and return the loss terms, still on the device."""
        self.method.start_step()
        return self._descend(batch)

    def _descend(self, batch: Batch, *, hold_saved: bool = False) -> Tensor:
        terms = self.method.losses(batch)
        self.term_names = list(terms)
        values = torch.stack(list(terms.values()))
        values.sum().backward(retain_graph=hold_saved)
        self.optimiser.step()
        return values.detach()


class ReplayingStepper(Stepper):
    """Launches the whole step at once: a GPU runs its kernels faster than Python can launch them one by one."""

    def __init__(self, method: Learner[Any]) -> None:
        super().__init__(method)
        self._inputs: Batch | None = None
        self._replays: defaultdict[Hashable, Replay[Tensor]] = defaultdict(Replay)

    def __call__(self, batch: Batch) -> Tensor:
        # The warm-up reads these fixed buffers too, since Triton compiles anew for a pointer aligned otherwise.
        inputs = self._inputs = self._inputs or Batch(*map(torch.empty_like, batch))
        for fixed, fresh in zip(inputs, batch, strict=True):
            fixed.copy_(fresh)
        replay = self._replays[self.method.start_step(), self.optimiser.learning_rate]
        return replay(lambda: self._descend_on_branches(inputs)).clone()

    @branching()
    def _descend_on_branches(self, batch: Batch) -> Tensor:
        # A saved tensor that autograd let go could be reused on its own stream while another stream still reads it.
        return self._descend(batch, hold_saved=True)
