"""Recording a function's GPU work as a CUDA graph."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch

WARM_UPS = 3

T = TypeVar("T")


class Replay(Generic[T]):
    """Called again and again with one function, which reads fixed tensors. Its result is overwritten by the next call.

    The first calls run as usual, which compiles the kernels and plans the graphs. Every call does the work exactly
    once, so the outcome does not depend on the recording.
    """

    def __init__(self) -> None:
        self._warm_ups_left = WARM_UPS
        self._stream = torch.cuda.Stream()
        self._recording: tuple[torch.cuda.CUDAGraph, T] | None = None

    def __call__(self, function: Callable[[], T]) -> T:
        if self._warm_ups_left:
            return self._warm_up(function)
        graph, result = self._recording = self._recording or self._record(function)
        graph.replay()
        return result

    def _warm_up(self, function: Callable[[], T]) -> T:
        """On the stream that will record, as torch asks."""
        self._warm_ups_left -= 1
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = function()
        torch.cuda.current_stream().wait_stream(self._stream)
        return result

    def _record(self, function: Callable[[], T]) -> tuple[torch.cuda.CUDAGraph, T]:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream):
            return graph, function()
