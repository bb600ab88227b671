"""The GPU path on a machine with no GPU: Triton's interpreter, and the CUDA source compiled as C++.

A test outside tests/kernels gets the `gpu_device` fixture by importing it into its conftest.py.
"""

import ctypes
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from llard_kernels import use_backend
from llard_kernels.gpu import _cuda


@pytest.fixture
def gpu_device():
    """Runs the test on the GPU kernels. Gives the device for its tensors, which is the CPU if they are emulated."""
    with use_backend("gpu"):
        if torch.cuda.is_available():
            yield torch.device("cuda", torch.cuda.current_device())
        else:
            with _triton_interpreter(), mock.patch.object(_cuda, "_enqueue", _run_as_cpp), _poisoned_buffers():
                yield torch.device("cpu")


@contextmanager
def _poisoned_buffers():
    """In deterministic mode torch fills empty tensors with NaN, which shows up anything read before it is written."""
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)


@contextmanager
def _triton_interpreter():
    """Interpret every kernel, and refuse any access outside its arguments.

    TRITON_INTERPRET would have to be set before anything imports Triton, which torch may do, and cannot be undone.
    """
    if find_spec("triton") is None:
        pytest.skip("Triton is not installed")
    import triton.language as tl
    from triton.runtime import JITFunction, interpreter

    interpreted = cache(interpreter.InterpretedFunction)
    builder, patch_tensor = interpreter.InterpreterBuilder, interpreter._patch_lang_tensor
    extents = []

    def launch(kernel, *arguments, **options):
        extents[:] = [_extent(argument) for argument in arguments if isinstance(argument, torch.Tensor)]
        # The interpreter would redirect Triton's own helpers at each call of one, which takes most of its time.
        scope = interpreter._patch_lang(tl.sum.fn)
        try:
            # Kernels compute infinities and NaN in lanes that they then discard.
            with np.errstate(all="ignore"):
                interpreted(kernel.fn).run(*arguments, **options)
        finally:
            scope.restore()

    def call(function, *arguments, **options):
        return interpreted(function.fn).rewrite()(*arguments, **options)

    def patch_tensor_and_index(tensor, scope):
        patch_tensor(tensor, scope)
        # Triton 3.6 calls int() on a loop's bound, an array of one element, which numpy 2.4 refuses.
        scope.set_attr(tensor, "__index__", lambda self: self.handle.data.item())

    def checked(access, mask_position):
        def checked_access(self, pointers, *rest):
            used = pointers.data[np.broadcast_to(rest[mask_position].data, pointers.data.shape)]
            if used.size and not any(start <= used.min() and used.max() < stop for start, stop in extents):
                raise IndexError("a kernel reached outside its arguments")
            return access(self, pointers, *rest)

        return checked_access

    patches = [
        (torch.cuda, "get_device_capability", lambda _=None: (9, 0)),
        (JITFunction, "run", launch),
        (JITFunction, "__call__", call),
        (interpreter, "_patch_lang_tensor", patch_tensor_and_index),
        (builder, "create_masked_load", checked(builder.create_masked_load, 0)),
        (builder, "create_masked_store", checked(builder.create_masked_store, 1)),
    ]
    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(mock.patch.object(*patch))
        yield


def _extent(tensor):
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()


def _run_as_cpp(code, name, grid, values, device):
    entry = getattr(_library(code), f"launch_{name}")
    entry.restype = ctypes.c_char_p
    cells = [np.array(value) for value in values]
    addresses = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
    codes = "".join(cell.dtype.char for cell in cells)
    if fault := entry(codes.encode(), addresses, *(*grid, 1)[:2], _cuda.THREADS):
        raise RuntimeError(f"{name}: {fault.decode()}")


@cache
def _library(code):
    if (compiler := shutil.which("c++")) is None:
        pytest.skip("no C++ compiler to run the CUDA source with")
    exports = [f"EXPORT({name})" for name in re.findall(r"^KERNEL (\w+)", code, re.MULTILINE)]
    program = "\n".join([Path(__file__).with_name("cuda_shim.h").read_text(), code, *exports])
    # Hidden, or the libraries for different widths would share one static array for their shared memory.
    flags = ["-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden"]
    # A GPU faults on a misaligned load, so this does too.
    flags += ["-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"]
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/kernels.so"
        subprocess.run([compiler, *flags, "-o", file, "-x", "c++", "-"], input=program.encode(), check=True)
        return ctypes.CDLL(file)
