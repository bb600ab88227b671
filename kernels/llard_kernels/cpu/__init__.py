"""The CPU kernels: numba, with explicit SIMD vectors."""
