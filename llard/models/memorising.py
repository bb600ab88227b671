"""SGDL's two measures of how far memorising has come. Both take each pair's user, and its scores.

`scores` is (2, pairs): of the pair, and of one negative drawn for it.
"""

import torch
from torch import Tensor
from torch.nn import functional


def top_half_hits(users: Tensor, scores: Tensor) -> Tensor:
    """Whether each pair is in the better half of its user's positives and negatives together."""
    owners = users.repeat(2)
    by_score = scores.flatten().argsort(descending=True, stable=True)
    places = by_score[owners[by_score].argsort(stable=True)].argsort()[: len(users)]
    counts = torch.bincount(users)
    return places - 2 * (counts.cumsum(0) - counts)[users] < counts[users]


def estimate_noise_rate(users: Tensor, scores: Tensor) -> float:
    """The share of the higher of two Gaussians fitted to the BPR losses, once scaled to [0, 1] user by user."""
    from sklearn.mixture import GaussianMixture  # It takes a second to import, and only this needs it.

    losses = functional.softplus(scores[1] - scores[0])
    if len(losses) < 2:
        return 0.0
    per_user = losses.new_zeros(int(users.max()) + 1)
    low, high = (per_user.scatter_reduce(0, users, losses, how, include_self=False)[users] for how in ("amin", "amax"))
    scaled = torch.where(high > low, (losses - low) / (high - low), losses).numpy(force=True)[:, None]
    mixture = GaussianMixture(2, max_iter=100, tol=1e-2, reg_covar=5e-4, random_state=0).fit(scaled)
    return float(mixture.predict_proba(scaled)[:, mixture.means_.argmax()].mean())
