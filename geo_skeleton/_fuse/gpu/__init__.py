"""Compile a recorded formula for an NVIDIA GPU, and run it. Triton loads on first use."""

# ruff: noqa: F401

from ._launch import GpuLaunch
