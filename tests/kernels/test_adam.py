from contextlib import nullcontext

import pytest
import torch
from torch.testing import assert_close

from llard_kernels import Adam, use_backend


@pytest.mark.parametrize("by_reference", [False, True], ids=["kernels", "reference"])
@pytest.mark.parametrize("epsilon", [1e-8, 1e-16])
@pytest.mark.parametrize("powers", [range(0, -12, -2), range(-10, 2, 2)], ids=["shrinking", "growing"])
def test_adam_equals_torchs(device, by_reference, epsilon, powers):
    torch.manual_seed(0)
    ours = [torch.randn(shape).to(device).requires_grad_() for shape in [(), (3, 5), (1031, 65)]]
    theirs = [parameter.detach().double().requires_grad_() for parameter in ours]
    optimiser, torchs = Adam(ours, 0.1, epsilon), torch.optim.Adam(theirs, 0.1, eps=epsilon, foreach=False)
    for step, power in enumerate(powers):
        torchs.zero_grad()
        for mine, other in list(zip(ours, theirs, strict=True))[step % 2 :]:  # One is idle at every other step.
            grad = torch.randn_like(mine) * 10.0**power
            mine.grad, other.grad = grad.to_sparse(1) if step == 3 else grad, grad.double()
        with use_backend("reference") if by_reference else nullcontext():
            optimiser.step()
        torchs.step()
    assert_close(ours, theirs, check_dtype=False, rtol=1e-5, atol=1e-5)
