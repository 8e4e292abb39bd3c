"""Wrong meanings for an op's example: that of a sibling op, and its own with two operands swapped.

A mutant is the example's text with one change, so it runs exactly as the op would if it had that wrong meaning.
"""

import math
import re
import warnings
from functools import cache

from expected_values import dialect_of, difference
from observed_examples import OPS, main_of, program_of, run

import mlirlab
from mlirlab.ir import COMMUTATIVE, element_of, shape_of

# Ops that mean the same wherever both are allowed, so that no example can tell them apart.
ALIKE = [
    "arith.convertf arith.extf arith.truncf",
    "arith.fptosi arith.fptoui",  # where they differ, one gives poison
    "flow.tensor.bitcast flow.tensor.encode flow.tensor.reshape",
    "iree_encoding.set_encoding iree_encoding.unset_encoding",
    "iree_linalg_ext.topk iree_linalg_ext.topk_v2",
    "iree_tensor_ext.compute_barrier.end iree_tensor_ext.compute_barrier.start",
    "linalg.contract linalg.matmul linalg.batch_matmul linalg.batch_reduce_matmul",  # given the same maps
    "linalg.copy linalg.fill",
    "llvm.fptosi llvm.fptoui",
    "llvm.intr.expect llvm.intr.expect.with.probability",
    "llvm.intr.fma llvm.intr.fmuladd",
    "llvm.intr.llrint llvm.intr.lrint",
    "llvm.intr.llround llvm.intr.lround",
    "llvm.intr.nearbyint llvm.intr.rint llvm.intr.roundeven",
    "sdy.reshard sdy.sharding_constraint",
    "shape.any shape.broadcast shape.meet",  # on equal shapes
    "shape.cstr_broadcastable shape.cstr_eq shape.from_extents",  # a witness holds no number
    "stablehlo.broadcast_in_dim stablehlo.transpose",  # given a permutation that is its own inverse
    "stream.async.cast stream.async.clone stream.async.transfer",
    "stream.async.alloca stream.resource.alloc",  # where all of it is then written
    "stream.async.load stream.resource.load",
    "stream.tensor.clone stream.tensor.encode",  # where the layout stays
    "tensor.bitcast tensor.cast",
    *(f"tosa.bitwise_{name} tosa.logical_{name}" for name in ("and", "not", "or", "xor")),
    "tt.approx_divf tt.precise_divf",
    "tt.expand_dims tt.reshape",
    "util.buffer.size util.list.size",
]
# Their first two operands may change places, though the op does not say so.
COMMUTE = """
    arith.addui_extended arith.mulsi_extended arith.mului_extended chlo.mulhi complex.add complex.eq complex.mul
    complex.neq linalg.add linalg.dot linalg.max linalg.min linalg.mul math.fma shape.add shape.any
    shape.assuming_all shape.broadcast shape.cstr_broadcastable shape.cstr_eq shape.is_broadcastable shape.max
    shape.meet shape.min shape.mul shape.shape_eq stablehlo.fma tt.mulhiui util.cmp.eq util.cmp.ne util.range.max
    util.range.min vector.fma math.clampf tt.clampf tosa.apply_scale llvm.intr.fma llvm.intr.fmuladd
    stream.timepoint.join
""".split()
IGNORE_ELEMENTS = ["scf.forall", "linalg.fill", "linalg.fill_rng_2d", "shape.dim", "shape.shape_of"]


@cache
def subject(op_name):
    """The op in its example, if it computes a result from operands right in `@main`."""
    main = main_of(mlirlab.parse(program_of(op_name).text))
    ops = main.body.blocks[0].ops if main else ()
    return next((op for op in ops if op.name == op_name and op.operands and op.results), None)


def siblings(op_name):
    """The ops of its dialect whose examples take and give as many values, with the same kinds of element."""
    alike = next((group.split() for group in ALIKE if op_name in group.split()), [op_name])
    others = [name for name in OPS if dialect_of(name) == dialect_of(op_name) and name not in alike]
    return [name for name in others if _kinds(name) == _kinds(op_name)]


@cache
def _kinds(op_name):
    op = subject(op_name)
    if op is None:
        return None
    return [[type(element_of(value.type)) for value in values] for values in (op.operands, op.results)]


def mutants(op_name):
    """The texts, by what each does wrong."""
    op, text = subject(op_name), program_of(op_name).text
    if op is None:
        return {}
    spelled = rf"(?<![\w.]){re.escape(op_name)}(?![\w.])"
    found = {sibling: re.sub(spelled, sibling, text) for sibling in siblings(op_name)}
    predicate = re.compile(rf"({spelled} )([su])(?=[lg][te]\b)")
    if predicate.search(text):
        found["the other signedness"] = predicate.sub(_other_signedness, text)
    pair = re.compile(rf"({spelled}[^%]*)(%\w+), (%\w+)")
    if pair.search(text) and op.operands[0].type == op.operands[1].type and not _commutes(op):
        found["swapped operands"] = pair.sub(r"\1\3, \2", text)
    return found


def _other_signedness(match):
    return match[1] + {"s": "u", "u": "s"}[match[2]]


def _commutes(op):
    return op.has(COMMUTATIVE) or op.name in COMMUTE


def has_only_splats(op_name):
    """Where all elements are alike, it does not show which of them the op reads."""
    op = subject(op_name)
    if op is None or op_name in IGNORE_ELEMENTS:
        return False
    arrays = [value for value in op.operands if math.prod(shape_of(value.type)) > 1]
    text = program_of(op_name).text
    is_splat = [re.search(rf"{value} = \w+\.constant dense<[^\[]", text) for value in arrays]
    is_empty = [re.search(rf"{value} = tensor\.empty", text) for value in arrays]
    return any(is_splat) and all(splat or empty for splat, empty in zip(is_splat, is_empty))


def survivors(op_name, expected):
    """The mutants that give the expected values all the same."""
    return [label for label, text in mutants(op_name).items() if _gives(text, expected)]


def _gives(text, expected):
    try:
        with warnings.catch_warnings(action="error", category=mlirlab.MLIRWarning):
            return difference(expected, run(text)) is None
    except (mlirlab.MLIRError, mlirlab.MLIRWarning):
        return False
