"""The Hilbert-Schmidt independence criterion between two views of the same rows."""

from functools import partial

import torch
from torch import Tensor

from llard_kernels import reference
from llard_kernels._backends import kernels_for
from llard_kernels._checks import require, require_positive, require_vectors
from llard_kernels._fused_loss import fused_loss


def hsic(x: Tensor, y: Tensor, bandwidth: float, mask: Tensor | None = None) -> Tensor:
    """tr(CKC · CMC) / (n − 1)², where K_ab = exp((x̄_a·x̄_b − 1) / bandwidth²) and M is the same of y.

    x̄ is x scaled to length 1, and C centres. The result is 0 for n < 2. No n × n matrix is stored.

    Args:
        x: (rows, d).
        y: (rows, d′).
        bandwidth: Of the Gaussian kernel.
        mask: (rows,) booleans. Only the n rows marked True count; the others need only be finite.
    """
    require_vectors("x", x)
    require("y", y, (len(x), None), x)
    require_vectors("y", y)
    require("mask", mask, (len(x),), x, torch.bool)
    require_positive("bandwidth", bandwidth)
    kernels = kernels_for("hsic", x)
    if kernels is None or len(x) == 0:
        return reference.hsic(x, y, bandwidth, mask)
    return fused_loss(partial(kernels.hsic, bandwidth=bandwidth, mask=mask), x, y)
