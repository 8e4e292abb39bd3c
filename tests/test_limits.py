"""Each limit stops what it should, and lets through what it should. The inputs are in extremes.py."""

import os
import subprocess
import sys
from dataclasses import fields

import pytest
from paths import ROOT, TESTS

import mlirlab

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps on a process are Linux's")


LIMITS = ["text", "nesting", "aliases", "calls", "tensors", "passes"]
SOME_LINES = ["lines/' ' in an", "lines/'a' in resources", "lines/'\\\\\"'"]


@pytest.mark.parametrize("prefixes", [LIMITS, SOME_LINES])
def test_extreme_inputs_end_calmly_under_a_cap_on_memory_and_time(prefixes):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, TESTS / "support" / "extremes.py", *prefixes], capture_output=True, text=True, env=environment
    )
    assert [line for line in done.stdout.splitlines() if not line.startswith("ok")] == []
    assert done.stdout and done.returncode == 0, done.stderr


def test_raising_a_limit_frees_a_module_that_it_stopped(monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "tensor_bytes", 100)
    module = mlirlab.parse("""func.func @main() -> tensor<99xf32> {
      %r = arith.constant dense<1.0> : tensor<99xf32>
      return %r : tensor<99xf32>
    }""")
    with pytest.raises(mlirlab.MLIRError, match="line 2.*tensor_bytes = 100"):
        module.main()
    monkeypatch.undo()
    assert module.main().sum() == 99


def test_a_kernel_survives_endless_recursion():
    from extremes import COUNT_DOWN
    from jupyter_client.manager import run_kernel

    code = f"""
import sys; sys.path.insert(0, {str(ROOT)!r})
import mlirlab
module = mlirlab.parse({COUNT_DOWN!r})
for run in (module.run, lambda *call: module.record(*call).results):
    try:
        run("main", -1)
    except mlirlab.MLIRError as error:
        print("call_depth" in str(error), run("main", 1500))
"""
    messages = []
    with run_kernel() as client:
        client.execute_interactive(code, timeout=120, output_hook=messages.append)
    assert "".join(message["content"].get("text", "") for message in messages) == "True 1500\n" * 2


def test_the_manual_lists_every_limit():
    manual = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(mlirlab.limits) if f"| `{field.name}` |" not in manual] == []
