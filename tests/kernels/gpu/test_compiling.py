"""The interpreter and the C++ shim accept much that a GPU's compilers refuse, so those run too."""

import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

KERNELS = {
    *("_normalise", "_finish", "_sum_rows", "_find_centres", "_sweep_centred"),
    *("_sweep_rows", "_merge_rows", "_sweep_columns", "_update"),
    *("forward_layer", "backward_layer", "score_edges", "sum_passed", "add_overflow"),
}
# What a block may have on sm_86 and sm_89, the least of any GPU since sm_80.
SHARED_BYTES = 99 * 1024
# In bytes. On an H200 this one takes 0.6 times as long as the form that does not spill.
SPILLS = {("sm_90, d=256", "_sweep_centred"): 256}


@pytest.fixture(scope="module")
def compilers():
    """One process for each architecture, side by side."""
    for package in ("triton", "nvidia-cuda-nvrtc"):
        if not any(metadata.distributions(name=package)):
            pytest.skip(f"{package} is not installed")
    command = [sys.executable, Path(__file__).with_name("resources.py"), "--json", "--quick", "--widths", "64", "256"]
    with (
        subprocess.Popen([*command, "--architectures", "80"], stdout=subprocess.PIPE) as ampere,
        subprocess.Popen([*command, "--architectures", "90"], stdout=subprocess.PIPE) as hopper,
    ):
        yield {"sm_80": ampere, "sm_90": hopper}


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_every_kernel_compiles_and_fits(compilers, architecture):
    output, _ = compilers[architecture].communicate()
    assert compilers[architecture].returncode == 0
    results = json.loads(output)
    assert len(results) == 2
    for case, needs in results.items():
        assert set(needs) == KERNELS
        for kernel, need in needs.items():
            assert need["registers"] > 0
            assert need["stack"] <= SPILLS.get((case, kernel), 0), f"{kernel} spills on {case}"
            assert need["shared"] <= SHARED_BYTES, f"{kernel} needs too much shared memory on {case}"
