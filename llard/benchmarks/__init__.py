"""Kernels and whole jobs, timed side by side with their alternatives. See docs/performance.md."""

from llard.benchmarks.command import main

__all__ = ["main"]
