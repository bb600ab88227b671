"""Each kernel, forward and backward, beside its rivals."""

from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from sys import stderr
from typing import Any

import torch
from scipy.sparse import csr_array
from torch import Tensor

from llard.benchmarks import rivals
from llard.benchmarks.measurement import OURS, Measurement, Options
from llard.benchmarks.timing import Call, peak_megabytes, race
from llard.benchmarks.workloads import dataset_named, generated_dataset
from llard.data.knowledge import Knowledge
from llard.models import Problem
from llard.training.replay import WARM_UPS, Replay
from llard_kernels import Graph, edge_gate, hsic, info_nce, propagate, reference

Contenders = dict[str, Callable[..., Tensor]]

LOSS_SHAPES = [(256, 64), (1000, 50), (1024, 64), (4096, 32), (4096, 64), (4096, 256), (4097, 128), (16384, 64)]
BANDWIDTH, TEMPERATURE, LAYERS, HIDDEN, BATCH = 0.5, 0.2, 3, 64, 1024


def run(options: Options) -> Iterator[Measurement]:
    torch.manual_seed(0)
    with redirect_stdout(stderr):  # KeOps prints as it compiles.
        for n, d in [(4096, 64)] if options.quick else LOSS_SHAPES:
            yield from time_losses(n, d, options.device)
        for name, graph, d in _graphs(options):
            size = f"{name}, {graph.edges} edges, d={d}"
            yield from time_propagation(size, graph, d)
            yield from time_gate(size, graph, d)


def _graphs(options: Options) -> Iterator[tuple[str, Graph, int]]:
    cases = [(name, dataset_named(name), 64) for name in options.datasets]
    if not options.quick:
        cases += [(*cases[0][:2], d) for d in (32, 256)]
        cases.append(("heavy-tailed", generated_dataset(60_000, 20_000, 500_000, tail=1.0), 64))
    for name, dataset, d in cases:
        yield name, Problem(dataset.train_matrix, Knowledge(), "lightgcn", options.device).graph, d


def time_losses(n: int, d: int, device: torch.device) -> Iterator[Measurement]:
    x = torch.randn(n, d, device=device)
    inputs, targets = [x, x + torch.randn_like(x)], torch.arange(n, device=device)
    eager_hsic = partial(reference.hsic, bandwidth=BANDWIDTH)
    eager_nce = partial(reference.info_nce, temperature=TEMPERATURE, targets=targets)
    hsics: Contenders = {
        OURS: partial(hsic, bandwidth=BANDWIDTH),
        "eager": eager_hsic,
        "compiled": rivals.compiled(eager_hsic),
    }
    nces: Contenders = {
        OURS: partial(info_nce, temperature=TEMPERATURE),
        "eager": eager_nce,
        "compiled": rivals.compiled(eager_nce),
    }
    # KeOps compiles anew for each width, and on a CPU a call on the largest batch would take minutes.
    if find_spec("pykeops") and d == 64 and (device.type == "cuda" or n <= 4096):
        hsics["KeOps"] = partial(rivals.keops_hsic, bandwidth=BANDWIDTH)
        nces["KeOps"] = partial(rivals.keops_info_nce, temperature=TEMPERATURE)
    if find_spec("cut_cross_entropy") and device.type == "cuda":
        nces["cut-cross-entropy"] = partial(rivals.cut_info_nce, temperature=TEMPERATURE)
    yield from compare("hsic", f"n={n}, d={d}", hsics, inputs)
    yield from compare("info_nce", f"n={n}, d={d}", nces, inputs)


def time_propagation(size: str, graph: Graph, d: int) -> Iterator[Measurement]:
    x, endpoints = torch.randn(graph.nodes, d, device=graph.values.device), graph.endpoints
    sparse, fused = "cuSPARSE" if x.is_cuda else "torch.sparse", rivals.compiled(rivals.gathered_propagate)
    fixed: Contenders = {
        OURS: lambda x: propagate(graph, x, LAYERS),
        sparse: lambda x: rivals.CsrPropagate.apply(graph, x, LAYERS, None),
        "compiled": lambda x: fused(endpoints, graph.values, x, LAYERS),
    }
    if not x.is_cuda:
        matrix = csr_array((graph.values.numpy(), graph.columns.numpy(), graph.offsets.numpy()), (graph.nodes,) * 2)
        fixed["SciPy"] = lambda x: rivals.ScipyPropagate.apply(matrix, x, LAYERS)
    yield from compare("propagate", size, fixed, [x])
    gated: Contenders = {
        OURS: lambda x, weights: propagate(graph, x, LAYERS, weights),
        sparse: lambda x, weights: rivals.CsrPropagate.apply(graph, x, LAYERS, weights),
        "eager": lambda x, weights: reference.propagate(graph, x, LAYERS, weights),
        "compiled": lambda x, weights: fused(endpoints, graph.values * weights, x, LAYERS),
    }
    inputs = [x, torch.rand_like(graph.values)]
    yield from compare("propagate with edge gradients", size, gated, inputs)
    # What training asks for: the ends of a batch of edges, and as many nodes drawn uniformly.
    ends = endpoints[:, torch.randint(graph.edges, [BATCH], device=x.device)]
    rows = torch.cat([*ends, torch.randint(graph.nodes, [BATCH], device=x.device)])
    at_rows: Contenders = {
        OURS: lambda x, weights: propagate(graph, x, LAYERS, weights, rows),
        sparse: lambda x, weights: gated[sparse](x, weights).index_select(0, rows),
    }
    yield from compare("propagate with edge gradients, at a batch", size, at_rows, inputs)


def time_gate(size: str, graph: Graph, d: int) -> Iterator[Measurement]:
    shapes = (graph.nodes, d), (HIDDEN, 2 * d), (HIDDEN,), (HIDDEN,), ()
    # Eighths are exact in float32, so no relu falls on different sides of zero in float32 and float64.
    inputs = [torch.randint(-4, 5, shape, device=graph.values.device) / 8 for shape in shapes]
    inputs[2] += 1 / 128
    contenders: Contenders = {
        OURS: partial(edge_gate, graph),
        "eager": partial(rivals.factored_gate, graph.endpoints),
        "compiled": partial(rivals.compiled(rivals.factored_gate), graph.endpoints),
    }
    yield from compare("edge_gate", size, contenders, inputs)


def compare(case: str, size: str, contenders: Contenders, inputs: list[Tensor]) -> Iterator[Measurement]:
    """The truth is our own function in float64, which takes the reference path."""
    torch.compiler.reset()  # Each case compiles afresh, and stays clear of the limit on recompiling.
    device, upstream = inputs[0].device, torch.rand_like(contenders[OURS](*inputs))
    truth = _both_ways(contenders[OURS], [tensor.double() for tensor in inputs], upstream.double())()
    calls, errors = {}, {}
    for name, function in contenders.items():
        call = _both_ways(function, inputs, upstream)
        try:
            pairs = list(zip(call(), truth, strict=True))
        except Exception as failure:  # A rival may lack a compiler or memory. That is reported, not fatal.
            if name == OURS:
                raise
            yield Measurement(case, size, name, note=f"did not run: {failure!r}"[:200])
        else:
            calls[name] = call
            errors[name] = max(((found - true).abs().max() / true.abs().max()).item() for found, true in pairs)
    seconds = 0.06 if device.type == "cuda" else 0.6
    for timed in race(case, size, calls, device, seconds):
        name = timed.implementation
        yield replace(timed, error=errors[name], peak_mb=peak_megabytes(calls[name], device))
    if device.type == "cuda":
        # Launched from Python, a call of under a millisecond mostly times the host. Training replays it.
        replays = {name: _replayed(call) for name, call in calls.items() if name not in rivals.UNRECORDABLE}
        for timed in race(f"{case}, replayed", size, replays, device, seconds):
            yield replace(timed, error=errors[timed.implementation])


def _replayed(call: Call) -> Call:
    replay = partial(Replay[Any](), call)
    for _ in range(WARM_UPS + 1):
        replay()
    return replay


def _both_ways(function: Callable[..., Tensor], inputs: list[Tensor], upstream: Tensor) -> Call:
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]

    def call() -> list[Tensor]:
        value = function(*leaves)
        return [value.detach(), *torch.autograd.grad(value, leaves, upstream)]

    return call
