import numpy as np
import pytest
import torch

from llard_kernels import use_backend
from tests.kernels.gpu.emulation import gpu_device  # noqa: F401


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cpu_device():
    with use_backend("cpu"):
        yield torch.device("cpu")


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    """Runs the test once on each backend's kernels, and gives the device for its tensors."""
    return request.getfixturevalue(f"{request.param}_device")
