"""What the GPU path promises beyond its values: it repeats exactly, shares out hubs and can be captured in a graph."""

import gc
import weakref

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from llard_kernels import edge_gate, hsic, info_nce, propagate
from llard_kernels.gpu import _cuda, _rows
from tests.kernels import contract
from tests.kernels.contract import assert_near, normal, random_mask, run_both, vectors

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def make_step(rng, device, graph, batch, width):
    """A function that runs all four operations and gives a loss and its gradients, and the parameters that it reads."""
    shapes = (graph.nodes, width), (width, 2 * width), (width,), (width,), ()
    parameters = [(normal(rng, *shape) / 4).to(device).requires_grad_() for shape in shapes]
    # No row is repeated, since torch adds up the gradients of repeats in no fixed order.
    rows = torch.tensor(rng.permutation(graph.nodes)[:batch], device=device)
    graph, mask = graph.to(device), random_mask(rng, batch, 0.8).to(device)

    def step():
        table = parameters[0]
        gated = propagate(graph, table, 3, edge_gate(graph, *parameters), rows)
        plain = propagate(graph, table, 3, rows=rows)
        loss = info_nce(gated, plain, 0.2, mask=mask) + hsic(gated, plain, 0.5, mask)
        return [loss.detach(), *torch.autograd.grad(loss, parameters)]

    return step, parameters


class NoWaiting(TorchDispatchMode):
    """Refuses the operations that make the host wait for a GPU, or copy from the host to it."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags), operation
        assert operation != torch.ops.aten.lift_fresh.default, operation
        return operation(*arguments, **options or {})


def test_a_second_step_is_the_same_and_never_waits_for_the_host(gpu_device, rng, monkeypatch):
    step, _ = make_step(rng, gpu_device, contract.hub_graph((70, 9)), 70, 7)
    first = step()
    monkeypatch.delattr(_rows, "_make_plan")
    with NoWaiting():
        second = step()
    torch.testing.assert_close(second, first, rtol=0, atol=0)


def test_autocast_leaves_the_gate_in_float32(gpu_device, rng):
    graph = contract.random_graph(rng, 20, 60).to(gpu_device)
    inputs = [normal(rng, *shape).to(gpu_device) for shape in [(20, 7), (7, 14), (7,), (7,), ()]]
    with torch.autocast(gpu_device.type):
        weights = edge_gate(graph, *inputs)
    assert torch.equal(weights, edge_gate(graph, *inputs))


def test_no_task_is_long_however_long_a_row_is():
    graph = contract.hub_graph((500_000, 3000, 64))
    plan = _rows._plan_of(graph)
    rows, first, edges, _ = plan.tasks[plan.tasks[:, 1].argsort()].long().T
    assert torch.equal(rows.repeat_interleave(edges), graph.endpoints[0])
    assert torch.equal(first[edges > 0], (edges.cumsum(0) - edges)[edges > 0])
    assert plan.tasks[: plan.block_tasks, 2].max() == 1024
    assert plan.tasks[plan.block_tasks :, 2].max() == 64


def test_a_plan_goes_with_its_graph(rng):
    graph = contract.random_graph(rng, 10, 30)
    tasks = weakref.ref(_rows._plan_of(graph).tasks)
    assert tasks() is not None
    del graph
    gc.collect()
    assert tasks() is None


def test_tensors_that_the_kernels_can_read_are_not_copied():
    x = torch.ones(5, 4)
    assert _cuda.dense(x) is x


@needs_gpu
def test_a_step_replays_as_a_cuda_graph(gpu_device, rng):
    step, parameters = make_step(rng, gpu_device, contract.hub_graph(), 1024, 64)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        replayed = step()
    # New values show a kernel that ran during the capture instead of joining the graph.
    for _ in range(2):
        parameters[0].detach().copy_(normal(rng, *parameters[0].shape) / 4)
        graph.replay()
        for actual, expected in zip(replayed, step(), strict=True):
            assert_near(actual, expected.cpu().double())


@needs_gpu
@pytest.mark.parametrize("width", [16, 32, 64, 128, 256, 600])
@pytest.mark.parametrize(("n", "m"), [(4099, 4099), (100, 200_000), (200_000, 100)])
def test_info_nce_at_full_size(gpu_device, rng, n, m, width):
    inputs = [vectors(rng, n, width), vectors(rng, m, width), torch.tensor(rng.integers(0, m, n))]
    for pair in run_both(lambda x, y, targets: info_nce(x, y, 0.2, targets), inputs, (True, True), gpu_device):
        assert_near(*pair)


@needs_gpu
@pytest.mark.parametrize("width", [16, 32, 64, 128, 256, 600])
def test_hsic_at_full_size(gpu_device, rng, width):
    x = vectors(rng, 4099, 3) @ vectors(rng, 3, width)
    for pair in run_both(lambda x, y: hsic(x, y, 0.5), [x, x + vectors(rng, 4099, width)], (True, True), gpu_device):
        assert_near(*pair)


@needs_gpu
def test_propagation_with_half_a_million_edges_in_one_row(gpu_device, rng):
    graph = contract.hub_graph((500_000, 3000))
    inputs = [vectors(rng, graph.nodes, 64), normal(rng, graph.edges), graph]
    for pair in run_both(lambda x, weights, graph: propagate(graph, x, 2, weights), inputs, (True, True), gpu_device):
        assert_near(*pair, tolerance=1e-4)
