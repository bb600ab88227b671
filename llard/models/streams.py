"""Independent parts of a step, side by side on a GPU. Most of a step's kernels are too small to fill one alone.

This acts only while a CUDA graph is being recorded. Autograd keeps to the same streams, so the backward pass
branches too.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

import torch

T = TypeVar("T")

_in_use: ContextVar[set[torch.cuda.Stream] | None] = ContextVar("streams", default=None)


@contextmanager
def branching() -> Iterator[None]:
    """Wraps a whole step, forward and backward."""
    token = _in_use.set({torch.cuda.current_stream()} if torch.cuda.is_current_stream_capturing() else None)
    try:
        with warnings.catch_warnings():
            # A parameter is meant to get gradients from several streams.
            warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")
            yield
    finally:
        _in_use.reset(token)


@contextmanager
def branches() -> Iterator[Callable[[], AbstractContextManager[Any]]]:
    """Gives `branch`. What a `with branch():` block computes may be read only once the outer block has ended."""
    if (in_use := _in_use.get()) is None:
        yield nullcontext
        return
    trunk, streams = torch.cuda.current_stream(), []

    def branch() -> AbstractContextManager[Any]:
        # torch hands out a few streams in turn. A second branch on one could be given memory that the first has
        # freed while its trunk still reads it, so once they run out the work stays on the trunk.
        if (stream := torch.cuda.Stream()) in in_use:
            return nullcontext()
        in_use.add(stream)
        streams.append(stream)
        stream.wait_stream(trunk)
        return torch.cuda.stream(stream)

    yield branch
    for stream in streams:
        trunk.wait_stream(stream)


def side_by_side(function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """As `map`, with each call on a branch."""
    calls, results = list(zip(*arguments, strict=True)), []
    with branches() as branch:
        for call in calls:
            with branch():
                results.append(function(*call))
    return results
