"""Adam's update of one parameter."""

import numpy as np
from numba import prange
from torch import Tensor

from llard_kernels.cpu.compiling import array, parallel, routine, threads

_LEAST_PER_TASK = 2**14


def update(
    grad: Tensor,
    parameter: Tensor,
    mean: Tensor,
    square: Tensor,
    steps: Tensor,
    learning_rate: float,
    betas: tuple[float, float],
    epsilon: float,
) -> None:
    count = steps.numpy()
    count += 1
    # Both bias corrections are folded into the rate and ε.
    first, second = 1 - betas[0] ** int(count), (1 - betas[1] ** int(count)) ** 0.5
    constants = np.array([1 - betas[0], 1 - betas[1], learning_rate * second / first, epsilon * second], np.float32)
    tasks = min(threads(), 1 + grad.numel() // _LEAST_PER_TASK)
    _update(*(array(tensor).reshape(-1) for tensor in (grad, parameter, mean, square)), constants, tasks)


@parallel
def _update(
    grad: np.ndarray, parameter: np.ndarray, mean: np.ndarray, square: np.ndarray, constants: np.ndarray, tasks: int
) -> None:
    for task in prange(tasks):
        share = slice(len(grad) * task // tasks, len(grad) * (task + 1) // tasks)
        _update_share(grad[share], parameter[share], mean[share], square[share], constants)


@routine
def _update_share(
    grad: np.ndarray, parameter: np.ndarray, mean: np.ndarray, square: np.ndarray, constants: np.ndarray
) -> None:
    mean_rate, square_rate, rate, epsilon = constants[0], constants[1], constants[2], constants[3]
    for i in range(len(grad)):
        mean[i] += mean_rate * (grad[i] - mean[i])
        square[i] += square_rate * (grad[i] * grad[i] - square[i])
        parameter[i] -= rate * mean[i] / (np.sqrt(square[i]) + epsilon)
