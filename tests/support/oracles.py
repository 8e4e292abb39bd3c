"""Real MLIR tools, for tests only. A test that needs one is skipped where it is missing, except in CI."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mlirlab.api.module import definition_of
from mlirlab.ir import FloatType, MemRefType, ScalarType, TensorType, element_of, f64, i1, i64, index, shape_of
from mlirlab.ir.attributes import attribute_text, constant_attribute

LLVM = Path("/usr/lib/llvm-22")
RUNNER_LIBRARIES = ("runner_utils", "c_runner_utils")


def tool(name):
    path = shutil.which(name, path=LLVM / "bin") or shutil.which(f"{name}-22")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} 22 is not installed (Debian: mlir-22-tools)")
    return path


def _missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed (the extra `compilers`)")


def package(name):
    """A compiler's Python package, such as jax, torch or triton."""
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        _missing(name)
    return importlib.import_module(name)


def packages_needed_by(cell):
    """Those that its `%%needs` names."""
    first_line = cell.partition("\n")[0].split()
    return [package(name) for name in first_line[1:]] if first_line[:1] == ["%%needs"] else []


def iree_tool(name):
    path = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if path is None:
        _missing(name)
    return path


def mlir_opt(text, *flags):
    """What mlir-opt prints for `text`. The test fails with its message if it objects."""
    done = subprocess.run([tool("mlir-opt"), *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


FROM_TOSA = """
    func.func(tosa-optional-decompositions, tosa-to-scf, tosa-to-linalg-named, tosa-to-linalg,
    tosa-to-arith{include-apply-rescale}, tosa-to-tensor)
""".strip()
TO_LLVM = """
    convert-elementwise-to-linalg, func.func(lower-vector-mask), one-shot-bufferize{bufferize-function-boundaries},
    convert-bufferization-to-memref, convert-linalg-to-loops, scf-forall-to-for,
    func.func(lower-vector-multi-reduction), convert-vector-to-scf, expand-realloc, memref-expand,
    expand-strided-metadata, lower-affine, convert-scf-to-cf, convert-vector-to-llvm, convert-complex-to-standard,
    arith-expand, convert-math-to-llvm, convert-math-to-libm, convert-to-llvm, reconcile-unrealized-casts
"""


def mlir_runner(text):
    """What `@main` prints when MLIR compiles and runs it. Addresses are replaced by 0x0."""
    lowered = mlir_opt(text, f"--pass-pipeline=builtin.module({''.join(TO_LLVM.split())})")
    runner = tool("mlir-runner")
    libraries = [f"-shared-libs={next(LLVM.glob(f'lib/libmlir_{name}.so*'))}" for name in RUNNER_LIBRARIES]
    command = [runner, "-e", "main", "-entry-point-result=void", *libraries]
    done = subprocess.run(command, input=lowered, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return without_addresses(done.stdout)


def without_addresses(printed):
    return re.sub(r"base@ = \w+", "base@ = 0x0", printed)


def runner_results(module, entry, *arguments):
    """The list of results that mlir-runner gets from a function of a Module, to the six digits that it prints."""
    signature = definition_of(module[entry]).function_type
    lines = [line for k, pair in enumerate(zip(signature.inputs, arguments)) for line in _argument(f"%a{k}", *pair)]
    passed, count = ", ".join(f"%a{k}" for k in range(len(arguments))), len(signature.results)
    lines.append(f"%r:{count} = func.call @under_test({passed}) : {signature}")
    lines += [line for k, type in enumerate(signature.results) for line in _print(f"%r#{k}", f"%p{k}", type)]
    harness = [
        "func.func private @printMemrefF64(tensor<*xf64>)",
        "func.func private @printMemrefI64(tensor<*xi64>)",
        "func.func @main() {",
        *lines,
        "return\n}\n}\n",
    ]
    text = re.sub(rf"@{re.escape(entry)}\b", "@under_test", str(module))
    printed = mlir_runner(re.sub(r"^\}$", lambda _: "\n".join(harness), text, count=1, flags=re.MULTILINE))
    tables = re.findall(r"sizes = (\[.*?\]).*\n([^U]*)", printed)
    return [
        np.array(re.findall(r"[^\s,\[\]]+", numbers), float if _is_float(type) else np.int64).reshape(json.loads(sizes))
        for (sizes, numbers), type in zip(tables, signature.results, strict=True)
    ]


def _is_float(type):
    return isinstance(element_of(type), FloatType)


def _argument(name, type, value):
    if isinstance(type, ScalarType):
        return [f"{name} = arith.constant {attribute_text(constant_attribute(value, type))}"]
    exact, tensor = TensorType(np.shape(value), type.element), TensorType(type.shape, type.element)
    lines = [
        f"{name}.c = arith.constant {constant_attribute(value, exact)}",
        f"{name}.own = bufferization.alloc_tensor() copy({name}.c) : {exact}",
    ]
    if isinstance(type, TensorType):
        return [*lines, f"{name} = tensor.cast {name}.own : {exact} to {tensor}"]
    buffer = MemRefType(exact.shape, type.element)
    return [
        *lines,
        f"{name}.m = bufferization.to_buffer {name}.own : {exact} to {buffer}",
        f"{name} = memref.cast {name}.m : {buffer} to {type}",
    ]


def _print(value, name, type):
    element, wide = element_of(type), f64 if _is_float(type) else i64
    tensor = TensorType(shape_of(type), element)
    if isinstance(type, MemRefType):
        lines = [f"{name} = bufferization.to_tensor {value} restrict : {type} to {tensor}"]
    elif isinstance(type, ScalarType):
        lines = [f"{name} = tensor.from_elements {value} : {tensor}"]
    else:
        lines = [f"{name} = tensor.cast {value} : {tensor} to {tensor}"]
    widen = {wide: "tensor.cast", i1: "arith.extui", index: "arith.index_cast"}
    widen = widen.get(element, "arith.extf" if wide == f64 else "arith.extsi")
    return [
        *lines,
        f"{name}.w = {widen} {name} : {tensor} to {tensor.with_element(wide)}",
        f"{name}.u = tensor.cast {name}.w : {tensor.with_element(wide)} to tensor<*x{wide}>",
        f"func.call @printMemref{str(wide).upper()}({name}.u) : (tensor<*x{wide}>) -> ()",
    ]
