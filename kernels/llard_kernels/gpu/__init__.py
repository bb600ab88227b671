"""The GPU kernels: Triton for the losses, CuPy for the graph."""
