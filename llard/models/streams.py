"""Independent parts of a step, side by side on a GPU. Most of a step's kernels are too small to fill one alone.

This acts only while a CUDA graph is being recorded. Autograd keeps to the same streams, so the backward pass
branches too.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import torch

T = TypeVar("T")


@contextmanager
def branches() -> Iterator[Callable[[], AbstractContextManager[Any]]]:
    """Gives `branch`. What a `with branch():` block computes may be read only once the outer block has ended."""
    if not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
        yield nullcontext
        return
    trunk, streams = torch.cuda.current_stream(), []

    def branch() -> AbstractContextManager[Any]:
        streams.append(torch.cuda.Stream())
        streams[-1].wait_stream(trunk)
        return torch.cuda.stream(streams[-1])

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
