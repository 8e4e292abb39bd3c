"""Real compilers run the observed examples, many in one process.

Each of the three functions takes programs and returns, by op name, an `Outcome` or the reason why there is none.
"""

import json
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
from observed_examples import Outcome
from oracles import FROM_TOSA, LLVM, RUNNER_LIBRARIES, TO_LLVM, tool

from mlirlab.ir import FloatType, IndexType, MemRefType, ScalarType, VectorType, element_of, f32, shape_of
from mlirlab.ir.types import ComplexType

ORACLES = Path(os.environ.get("ORACLES_BIN", "/opt/oracles/bin"))  # of a venv with IREE's two packages and jax
WORKER = Path(__file__).with_name("example_worker.py")

# Not math-expand-ops: in LLVM 22 it swaps the bounds of math.clampf.
BEFORE_LLVM = f"""
    {FROM_TOSA},
    func.func(test-linalg-transform-patterns{{test-decompose-winograd-ops}}, test-vector-scan-lowering,
    shape-to-shape-lowering, convert-shape-constraints), convert-shape-to-std, func.func(affine-expand-index-ops),
    arith-expand{{include-f4e2m1 include-f8e8m0}}, convert-math-to-funcs,
"""
# By default, bufferization would change the type of a function that returns a memref.cast.
PASSES = BEFORE_LLVM + TO_LLVM.replace("boundaries", "boundaries function-boundary-type-conversion=identity-layout-map")
PIPELINE = "--pass-pipeline=builtin.module({})".format(re.sub(r",\s+", ",", PASSES).strip())
VALUE, END = "<value>", "<end>"


def by_mlir_runner(programs):
    """A first pass lowers each program apart, so that one which cannot be lowered does not spoil the batch."""
    texts = {program: _renamed(program, number) + _printer(program, number) for number, program in enumerate(programs)}
    command = [tool("mlir-opt"), "--split-input-file", "--mlir-disable-threading", PIPELINE]
    done = subprocess.run(command, input="// -----\n".join(texts.values()), capture_output=True, text=True)
    outcomes, lowerable = {}, {}
    for program, lowered in zip(programs, done.stdout.split("// -----"), strict=True):
        left = re.findall(r"^ +(?:%\S+ = )?\"?(?!llvm\.)(\w+\.[\w.]+)", lowered, re.MULTILINE)
        if left or "llvm.func" not in lowered:
            outcomes[program.op_name] = f"mlir-opt does not lower {left[0] if left else 'it'}"
        else:
            lowerable[program] = texts[program]
    return outcomes | _in_batches(lowerable)


def by_iree(programs):
    """Some ops compile only where IREE cannot see that their operands are constants."""
    outcomes = _by_worker("iree", programs)
    failed = [program for program in programs if not isinstance(outcomes[program.op_name], Outcome)]
    hidden = [replace(p, text=p.text.replace("arith.constant dense", "util.unfoldable_constant dense")) for p in failed]
    return outcomes | _by_worker("iree", hidden)


def by_xla(programs):
    return _by_worker("xla", programs)


def _by_worker(compiler, programs):
    """One process compiles them all. If a program crashes it, another takes those that are left."""
    texts = list(dict.fromkeys(program.text for program in programs))
    answers = []
    while len(answers) < len(texts):
        left = json.dumps(texts[len(answers) :])
        done = subprocess.run([ORACLES / "python", WORKER, compiler], input=left, capture_output=True, text=True)
        ready, *lines = done.stdout.splitlines() or [""]
        assert ready == "ready", done.stderr
        answers += map(json.loads, lines)
        if len(answers) < len(texts):
            answers.append("it crashes")
    by_text = dict(zip(texts, answers))
    return {program.op_name: _outcome(by_text[program.text], program.types) for program in programs}


def _outcome(answer, types):
    if isinstance(answer, str):
        return answer
    arrays = [np.frombuffer(bytes.fromhex(data), dtype).reshape(shape) for shape, dtype, data in answer]
    return Outcome([array.astype(type.dtype) for array, type in zip(arrays, types, strict=True)])


def _in_batches(texts):
    """All at once, and after a failure each half by itself."""
    programs = list(texts)
    try:
        return {program.op_name: outcome for program, outcome in zip(programs, _run_on_llvm(texts), strict=True)}
    except subprocess.CalledProcessError as failure:
        if len(programs) == 1:
            return {programs[0].op_name: f"it fails: {failure.stderr[:200]}"}
    middle = len(programs) // 2
    first, second = ({program: texts[program] for program in half} for half in (programs[:middle], programs[middle:]))
    return _in_batches(first) | _in_batches(second)


def _renamed(program, number):
    """Programs that share a module need symbols of their own."""
    return re.sub(r"@(\w+)", rf"@\1_{number}", program.text)


def _output(command, text):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def _run_on_llvm(texts):
    source = "".join(texts.values())
    calls = "".join(f"func.call {name}() : () -> ()\n" for name in re.findall(r"func\.func (@print_\d+)", source))
    lowered = _output([tool("mlir-opt"), PIPELINE], f"{source}func.func @main() {{\n{calls}return\n}}\n")
    libraries = [f"-shared-libs={next(LLVM.glob(f'lib/libmlir_{name}.so*'))}" for name in RUNNER_LIBRARIES]
    printed = _output([tool("mlir-runner"), "-entry-point-result=void", *libraries], lowered)
    outcomes = []
    for program, part in zip(texts, printed.split(END)):
        own, *values = part.split(VALUE)
        outcomes.append(Outcome([_read(*pair) for pair in zip(values, program.types, strict=True)], own))
    return outcomes


def _printer(program, number):
    """A function that prints each result's sizes and then its elements, as 64 bits each, so no digit is lost."""
    results = f"%r:{len(program.types)} = " if program.types else ""
    lines = [f"{results}func.call @main_{number}() : () -> ({', '.join(map(str, program.types))})"]
    for position, type in enumerate(program.types):
        lines += [f'vector.print str "{VALUE}"', "scf.execute_region {", *_print(f"%r#{position}", type), "scf.yield }"]
    return "\n".join([f"func.func @print_{number}() {{", *lines, f'vector.print str "{END}"', "return }\n"])


def _print(value, type):
    if isinstance(type, ScalarType):
        return _print_number(value, type)
    lines = ["%zero = arith.constant 0 : index", "%one = arith.constant 1 : index"]
    dialect = "memref" if isinstance(type, MemRefType) else "tensor"
    for axis, size in enumerate(type.shape):
        if type.is_static:
            lines.append(f"%size{axis} = arith.constant {size} : index")
        else:
            lines.append(f"%axis{axis} = arith.constant {axis} : index")
            lines.append(f"%size{axis} = {dialect}.dim {value}, %axis{axis} : {type}")
        lines.append(f"vector.print %size{axis} : index")
    if isinstance(type, VectorType):
        lines.append(f"%e:{type.size} = vector.to_elements {value} : {type}")
        for lane in range(type.size):
            lines += ["scf.execute_region {", *_print_number(f"%e#{lane}", type.element), "scf.yield }"]
        return lines
    lines += [f"scf.for %i{axis} = %zero to %size{axis} step %one {{" for axis in range(type.rank)]
    read = "memref.load" if isinstance(type, MemRefType) else "tensor.extract"
    lines.append(f"%e = {read} {value}[{', '.join(f'%i{axis}' for axis in range(type.rank))}] : {type}")
    return [*lines, *_print_number("%e", type.element), "}" * type.rank]


def _print_number(value, type, name="%n"):
    if isinstance(type, ComplexType):
        parts = [f"%re = complex.re {value} : {type}", f"%im = complex.im {value} : {type}"]
        return [*parts, *_print_number("%re", type.part, "%re"), *_print_number("%im", type.part, "%im")]
    if isinstance(type, FloatType) and type.width < 32:  # arith-expand widens the smallest floats only to f32
        return [f"{name}.single = arith.extf {value} : {type} to f32", *_print_number(f"{name}.single", f32, name)]
    if isinstance(type, FloatType):
        widen = "arith.bitcast" if type.width == 64 else "arith.extf"
        return [
            f"{name}.wide = {widen} {value} : {type} to f64",
            f"{name}.bits = arith.bitcast {name}.wide : f64 to i64",
            f"vector.print {name}.bits : i64",
        ]
    if isinstance(type, IndexType):
        return [f"{name} = arith.index_cast {value} : index to i64", f"vector.print {name} : i64"]
    return [f"vector.print {value} : {type}"]


def _read(printed, type):
    numbers = [int(word) for word in printed.split()]
    rank, element = len(shape_of(type)), element_of(type)
    shape, elements = numbers[:rank], np.array(numbers[rank:])
    if isinstance(element, FloatType):
        elements = elements.view(np.float64)
    elif isinstance(element, ComplexType):
        elements = elements.view(np.complex128)
    return elements.astype(element.dtype).reshape(shape)
