"""Adam, with each parameter updated in one pass over memory."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

from llard_kernels._backends import cpu_kernels_for

BETAS = 0.9, 0.999


class Adam:
    """The update of `torch.optim.Adam`, with all state made up front and on the parameters' device.

    That lets a CUDA graph record it and a checkpoint fill it, and spares the second or more that a torch
    optimiser takes to import the compiler. A sparse gradient counts as the dense one that it stands for.
    """

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, epsilon: float = 1e-8) -> None:
        self.learning_rate, self.epsilon = learning_rate, epsilon
        self._slots = [
            (parameter, torch.zeros_like(parameter), torch.zeros_like(parameter), parameter.new_zeros(()))
            for parameter in parameters
        ]

    def state(self) -> dict[str, Tensor]:
        """The live moments and step counts."""
        return {
            f"{index}.{name}": tensor
            for index, (_, *tensors) in enumerate(self._slots)
            for name, tensor in zip(("mean", "square", "steps"), tensors, strict=True)
        }

    @torch.no_grad()
    def step(self) -> None:
        """Update each parameter that has a gradient, and clear the gradient."""
        due = [(slot[0].grad.to_dense(), *slot) for slot in self._slots if slot[0].grad is not None]
        if not due:
            return
        grads, parameters, means, squares, steps = map(list, zip(*due, strict=True))
        kernels = cpu_kernels_for("adam", parameters[0])
        if kernels is None or not all(p.is_contiguous() and p.dtype == torch.float32 for p in parameters):
            options = {"beta1": BETAS[0], "beta2": BETAS[1], "lr": self.learning_rate, "eps": self.epsilon}
            plain = {"amsgrad": False, "weight_decay": 0.0, "maximize": False}
            adam(parameters, grads, means, squares, [], steps, fused=True, **options, **plain)  # type: ignore[arg-type]
        else:
            for tensors in due:
                kernels.update(*tensors, self.learning_rate, BETAS, self.epsilon)
        for parameter in parameters:
            parameter.grad = None
