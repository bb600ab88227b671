"""The InfoNCE contrastive loss on cosines."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from llard_kernels import reference
from llard_kernels._backends import kernels_for
from llard_kernels._checks import require, require_positive, require_vectors
from llard_kernels._fused_loss import fused_loss


def info_nce(
    x: Tensor,
    y: Tensor,
    temperature: float,
    targets: Tensor | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The mean over rows a of log Σ_b exp(s_ab) − s_a,target, where s_ab = x̄_a·ȳ_b / temperature + bias_b.

    x̄ is x scaled to length 1. The result is 0 if no row counts. No n × m matrix is stored.

    Args:
        x: (n, d).
        y: (m, d), the candidates.
        temperature: Any positive value.
        targets: (n,) int64, each row's positive in y. By default row a's is y_a.
        bias: (m,). A candidate whose bias is −inf is left out.
        mask: (n,) booleans. Only the rows marked True count; the others need only be finite. Without
            `targets` a row and its positive are one sample, so the positive is left out too.
    """
    require_vectors("x", x)
    require("y", y, (None, x.shape[1]), x)
    require("targets", targets, (len(x),), x, torch.int64)
    require("bias", bias, (len(y),), x)
    require("mask", mask, (len(x),), x, torch.bool)
    require_positive("temperature", temperature)
    if len(y) < (len(x) if targets is None else min(len(x), 1)):
        raise ValueError(f"y has {len(y)} rows, too few to give each of the {len(x)} rows of x a positive")
    if targets is None:
        targets = torch.arange(len(x), device=x.device)
        if mask is not None:
            candidates = mask if len(y) == len(x) else pad(mask, (0, len(y) - len(x)), value=True)
            bias = torch.where(candidates, x.new_zeros(()) if bias is None else bias, -torch.inf)
    kernels = kernels_for("info_nce", x)
    if kernels is None or len(x) == 0:
        return reference.info_nce(x, y, temperature, targets, bias, mask)
    return fused_loss(partial(kernels.info_nce, temperature=temperature, targets=targets, mask=mask), x, y, bias)
