"""Compile the GPU kernels without a GPU, and print what each needs of a multiprocessor.

The public functions are called on CPU tensors with every launch turned into a compilation, so the kernels are
specialised exactly as they are on a device. That changes Triton for good, hence a process of its own.
"""

import argparse
import ctypes
import json
import re
import subprocess
import tempfile
from functools import cache
from importlib import metadata
from types import SimpleNamespace
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction

import llard_kernels as kernels
from llard_kernels.gpu import _cuda


def usage(cubin):
    """Registers, stack bytes and static shared bytes, by kernel. A kernel that spills has a stack."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    found = re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", report)
    return {name: dict(zip(("registers", "stack", "shared"), map(int, sizes), strict=True)) for name, *sizes in found}


@cache
def nvrtc():
    libraries = {file.name: file.locate() for file in metadata.files("nvidia-cuda-nvrtc")}
    # NVRTC looks for its builtins by name, and finds them only if they are already loaded.
    loaded = [
        ctypes.CDLL(str(next(path for name, path in libraries.items() if name.startswith(prefix))))
        for prefix in ("libnvrtc-builtins.so", "libnvrtc.so")
    ]
    return loaded[1]


@cache
def compile_cuda(code, architecture):
    """With the options that CuPy gives NVRTC."""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()

    def fetch(what):
        getattr(nvrtc(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc(), f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    options = [b"--std=c++17", b"-ftz=true", b"-arch=sm_%d" % architecture]
    nvrtc().nvrtcCreateProgram(ctypes.byref(program), code.encode(), b"kernels.cu", 0, None, None)
    failed = nvrtc().nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    if (log := fetch("ProgramLog").rstrip(b"\0")) or failed:
        raise RuntimeError(f"NVRTC gave status {failed}:\n{log.decode()}")
    return fetch("CUBIN")


def call_everything(width, every_option):
    """Each operation with gradients and a mask, as a training step calls it, and then in its other forms."""
    x = torch.ones(1024, width, requires_grad=True)
    mask, bias = torch.ones(len(x), dtype=torch.bool), torch.ones(len(x), requires_grad=True)
    kernels.hsic(x, x, 0.5, mask)
    kernels.info_nce(x, x, 0.2, mask=mask)
    if every_option:
        kernels.hsic(x, x, 0.5)
        kernels.info_nce(x, x, 0.2)
        kernels.info_nce(x, x, 0.2, bias=bias)
        with torch.no_grad():
            kernels.hsic(x[:1], x[:1], 0.5)
            kernels.info_nce(x[:1], x[:1], 0.2)
    graph = kernels.Graph.from_edges(len(x), [0], [1])
    weights = kernels.edge_gate(graph, x, torch.ones(width, 2 * width), x[0], x[0], x[0, 0])
    kernels.propagate(graph, x, 1, weights)
    x.grad = torch.ones_like(x)
    kernels.Adam([x], 0.1).step()


def measure(architecture, width, every_option):
    """The most that any form of each kernel needs."""
    needs = {}

    def record(name, sizes):
        needs[name] = {key: max(size, needs.get(name, sizes)[key]) for key, size in sizes.items()}

    def compile_triton(kernel, *arguments, grid, warmup, run=JITFunction.run, **options):
        compiled = run(kernel, *arguments, grid=grid, warmup=True, **options)
        ((name, sizes),) = usage(compiled.asm["cubin"]).items()
        record(name, sizes | {"shared": compiled.metadata.shared})

    def compile_raw(code, *_):
        for name, sizes in usage(compile_cuda(code, architecture)).items():
            record(name, sizes)

    # Triton keeps kernels by device, so each architecture poses as a device of its own.
    driver = SimpleNamespace(
        get_current_device=lambda: architecture,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
    )
    triton.runtime.driver.set_active(driver)
    with (
        mock.patch.object(torch.cuda, "get_device_capability", lambda _: divmod(architecture, 10)),
        mock.patch.object(JITFunction, "run", compile_triton),
        mock.patch.object(_cuda, "_enqueue", compile_raw),
        kernels.use_backend("gpu"),
    ):
        call_everything(width, every_option)
    return needs


def print_table(results):
    print(f"Triton {triton.__version__}, NVRTC {metadata.version('nvidia-cuda-nvrtc')}\n")
    print("| kernel |", " | ".join(results), "|")
    print("|---" * (len(results) + 1) + "|")
    for name in next(iter(results.values())):
        cells = (
            f"{need['registers']} / {need['shared'] / 1024:.0f}"
            + (f" / spills {need['stack']} B" * (need["stack"] > 0))
            for need in (needs[name] for needs in results.values())
        )
        print(f"| `{name}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--architectures", type=int, nargs="+", default=[80, 90])
    parser.add_argument("--widths", type=int, nargs="+", default=[32, 64, 128, 256])
    parser.add_argument("--quick", action="store_true", help="only the forms that a training step uses")
    parser.add_argument("--json", action="store_true")
    asked = parser.parse_args()
    results = {
        f"sm_{architecture}, d={width}": measure(architecture, width, not asked.quick)
        for architecture in asked.architectures
        for width in asked.widths
    }
    print(json.dumps(results)) if asked.json else print_table(results)
