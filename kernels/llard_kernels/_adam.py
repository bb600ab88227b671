"""Adam, with each parameter updated in one pass over memory."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

from llard_kernels._backends import kernels_for

BETAS = 0.9, 0.999
_LEAST_FOR_A_LAUNCH = 2**16  # On a GPU, smaller parameters share one launch of torch's kernel.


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
        left_to_torch = []
        for tensors in due:
            parameter = tensors[1]
            parameter.grad = None
            is_suited = parameter.is_contiguous() and (
                not parameter.is_cuda or parameter.numel() >= _LEAST_FOR_A_LAUNCH
            )
            if is_suited and (kernels := kernels_for("adam", parameter)):
                kernels.update(*tensors, self.learning_rate, BETAS, self.epsilon)
            else:
                left_to_torch.append(tensors)
        if left_to_torch:
            grads, parameters, means, squares, steps = map(list, zip(*left_to_torch, strict=True))
            options = {"beta1": BETAS[0], "beta2": BETAS[1], "lr": self.learning_rate, "eps": self.epsilon}
            plain = {"amsgrad": False, "weight_decay": 0.0, "maximize": False}
            adam(parameters, grads, means, squares, [], steps, fused=True, **options, **plain)  # type: ignore[arg-type]
