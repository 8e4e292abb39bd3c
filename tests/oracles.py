"""Real MLIR tools, for tests only. A test that needs one is skipped where it is missing, except in CI."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

LLVM = Path("/usr/lib/llvm-22")


def tool(name):
    path = shutil.which(name, path=LLVM / "bin") or shutil.which(f"{name}-22")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} 22 is not installed (Debian: mlir-22-tools)")
    return path


def mlir_opt(text, *flags):
    """What mlir-opt prints for `text`. The test fails with its message if it objects."""
    done = subprocess.run([tool("mlir-opt"), *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
