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
# What a block may have. sm_80's forms also run on sm_86 and sm_89, which have the least of any GPU since.
SHARED_BYTES = {"sm_80": 99 * 1024, "sm_90": 227 * 1024}
WIDTHS = {"sm_80": ["64", "256"], "sm_90": ["64", "128", "256"]}
# In bytes, for wide rows on Hopper, where these forms were timed faster than the smaller ones that fit.
SPILLS = {
    (f"sm_90, d={width}", kernel): most
    for width in (128, 256)
    for kernel, most in {"_sweep_centred": 768, "_sweep_rows": 128, "_sweep_columns": 128}.items()
}


@pytest.fixture(scope="module")
def compilers():
    """One process for each architecture, side by side."""
    for package in ("triton", "nvidia-cuda-nvrtc"):
        if not any(metadata.distributions(name=package)):
            pytest.skip(f"{package} is not installed")
    command = [sys.executable, Path(__file__).with_name("resources.py"), "--json", "--quick", "--widths"]
    with (
        subprocess.Popen([*command, *WIDTHS["sm_80"], "--architectures", "80"], stdout=subprocess.PIPE) as ampere,
        subprocess.Popen([*command, *WIDTHS["sm_90"], "--architectures", "90"], stdout=subprocess.PIPE) as hopper,
    ):
        yield {"sm_80": ampere, "sm_90": hopper}


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_every_kernel_compiles_and_fits(compilers, architecture):
    output, _ = compilers[architecture].communicate()
    assert compilers[architecture].returncode == 0
    results = json.loads(output)
    assert len(results) == len(WIDTHS[architecture])
    for case, needs in results.items():
        assert set(needs) == KERNELS
        for kernel, need in needs.items():
            assert need["registers"] > 0
            assert need["stack"] <= SPILLS.get((case, kernel), 0), f"{kernel} spills on {case}"
            assert need["shared"] <= SHARED_BYTES[architecture], f"{kernel} needs too much shared memory on {case}"
