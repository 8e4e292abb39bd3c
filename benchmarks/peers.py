"""From text to answer, against xDSL and against MLIR's own tools."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import mlirlab
from benchmarks import programs
from benchmarks.measure import race

LLVM = Path("/usr/lib/llvm-22")
SMALL = "func.func @main() -> f32 { %a = arith.constant 1.5 : f32  %b = arith.addf %a, %a : f32  func.return %b : f32 }"
OUR_START = f"import mlirlab; assert mlirlab.parse({SMALL!r}).run('main') == 3"
XDSL_START = f"""
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, linalg, tensor
from xdsl.interpreter import Interpreter
from xdsl.interpreters.arith import ArithFunctions
from xdsl.interpreters.func import FuncFunctions
from xdsl.parser import Parser
context = Context()
for dialect in (arith.Arith, builtin.Builtin, func.Func, linalg.Linalg, tensor.Tensor):
    context.load_dialect(dialect)
interpreter = Interpreter(Parser(context, {SMALL!r}).parse_module())
interpreter.register_implementations(ArithFunctions())
interpreter.register_implementations(FuncFunctions())
"""
MATMUL = """func.func @main() -> f32 {
  %c1 = arith.constant 1 : index
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %b = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %c = arith.constant dense<0.0> : tensor<2x2xf32>
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  %x = tensor.extract %r[%c1, %c1] : tensor<2x2xf32>
  return %x : f32
}"""
LOWERING = (
    "--one-shot-bufferize --convert-linalg-to-loops --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts"
)


def parsing():
    from xdsl.context import Context
    from xdsl.dialects import get_all_dialects
    from xdsl.parser import Parser

    text, context = programs.chain(1430), Context()
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    work = f"parse and verify {len(text.splitlines()):,} lines, against xDSL"
    return race(work, lambda: mlirlab.parse(text), lambda: Parser(context, text).parse_module().verify(), 1 / 3)


def starting():
    with tempfile.TemporaryDirectory() as bytecode:  # both sides run from bytecode, as installed packages do
        variables = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}

        def start(code):
            return lambda: subprocess.run([sys.executable, "-c", code], check=True, env=variables)

        return race("a new process and a small program, against xDSL", start(OUR_START), start(XDSL_START), 0.7)


def small_matmul():
    def compiled():
        lower = subprocess.Popen(
            [LLVM / "bin/mlir-opt", *LOWERING.split()], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        run = subprocess.Popen([LLVM / "bin/mlir-runner"], stdin=lower.stdout, stdout=subprocess.PIPE)
        lower.stdin.write(MATMUL.encode())
        lower.stdin.close()
        answer = float(run.communicate()[0])
        lower.wait()
        return answer

    def ours():
        return mlirlab.parse(MATMUL).run("main")

    np.testing.assert_equal(ours(), compiled())
    return race("a small matmul from text, against mlir-opt | mlir-runner", ours, compiled, 1 / 20)


def rows(options):
    if find_spec("xdsl"):
        yield parsing()
        yield starting()
    else:
        print("skipped: pip install xdsl to compare with it")
    if (LLVM / "bin/mlir-runner").exists():
        yield small_matmul()
    else:
        print("skipped: install Debian's mlir-22-tools to compare with mlir-runner")
