"""Kernels for narrower vectors than this processor's widest."""

from pathlib import Path

import pytest

NARROWER = "sse2", "avx2"


def compile_for(feature, monkeypatch):
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists() or feature not in cpuinfo.read_text().split():
        pytest.skip(f"this processor has no {feature}")
    monkeypatch.setenv("DISTSIM_CPU_FLAGS", f"-m{feature}")
