"""One optimisation step. On a GPU it is recorded once and replayed as a CUDA graph."""

from typing import Any

import torch
from torch import Tensor

from llard.models import Batch, Learner
from llard_kernels import Adam

_WARM_UP_STEPS = 3


class Stepper:
    def __init__(self, method: Learner[Any]) -> None:
        self.method = method
        self.optimiser = Adam(method.parameters(), method.settings.learning_rate)
        self.term_names: list[str] = []

    def __call__(self, batch: Batch) -> Tensor:
        """Take a step, and return the loss terms, still on the device."""
        terms = self.method.losses(batch)
        self.term_names = list(terms)
        values = torch.stack(list(terms.values()))
        values.sum().backward()
        self.optimiser.step()
        return values.detach()


class ReplayingStepper(Stepper):
    """Launches the whole step at once: a GPU runs its kernels faster than Python can launch them one by one.

    The first steps run as usual, which compiles the kernels and plans the graphs. They are real steps, so
    the result does not depend on the recording.
    """

    def __init__(self, method: Learner[Any]) -> None:
        super().__init__(method)
        self._warm_ups_left = _WARM_UP_STEPS
        self._stream = torch.cuda.Stream()
        self._inputs: Batch | None = None
        self._recording: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def __call__(self, batch: Batch) -> Tensor:
        # The warm-up reads these fixed buffers too, since Triton compiles anew for a pointer aligned otherwise.
        inputs = self._inputs = self._inputs or Batch(*map(torch.empty_like, batch))
        for fixed, fresh in zip(inputs, batch, strict=True):
            fixed.copy_(fresh)
        if self._warm_ups_left:
            return self._warm_up(inputs)
        graph, values = self._recording = self._recording or self._record(inputs)
        graph.replay()
        return values.clone()

    def _warm_up(self, inputs: Batch) -> Tensor:
        """On the stream that will record, as torch asks."""
        self._warm_ups_left -= 1
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            values = super().__call__(inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        return values

    def _record(self, inputs: Batch) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream):
            values = super().__call__(inputs)
        return graph, values
