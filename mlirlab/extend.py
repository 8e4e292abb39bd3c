"""What a notebook needs to add a pattern, a pass or an op of its own. docs/extending.md shows how."""

from collections.abc import Callable
from typing import Any

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine, arith, cf, func, linalg, math, memref, scf, stablehlo, tensor, vector
from mlirlab.ir import (
    COMMUTATIVE,
    ELEMENTWISE,
    PURE,
    Bool,
    Dialect,
    Float,
    FloatType,
    IndexType,
    Int,
    IntegerType,
    Ints,
    Op,
    Operand,
    Operands,
    Result,
    Str,
    TensorType,
    Value,
    f32,
    f64,
    i1,
    i32,
    i64,
    index,
)
from mlirlab.passes import registry
from mlirlab.passes.canonicalize.folding import splat_of
from mlirlab.rewrite import Builder, Decline, Journal, Pattern, apply_patterns, replace
from mlirlab.rewrite import pattern as _pattern

__all__ = [
    "Bool",
    "Builder",
    "COMMUTATIVE",
    "Decline",
    "Dialect",
    "ELEMENTWISE",
    "Float",
    "FloatType",
    "IndexType",
    "Int",
    "IntegerType",
    "Ints",
    "Journal",
    "Op",
    "Operand",
    "Operands",
    "PURE",
    "Result",
    "Str",
    "TensorType",
    "Value",
    "affine",
    "apply_patterns",
    "arith",
    "cf",
    "compiler_pass",
    "f32",
    "f64",
    "func",
    "i1",
    "i32",
    "i64",
    "index",
    "linalg",
    "math",
    "memref",
    "named_pipeline",
    "number_of",
    "pattern",
    "replace",
    "scf",
    "stablehlo",
    "tensor",
    "vector",
]


def _claim(name: str) -> str:
    """A cell may be run again, so a name of the user's can be taken twice; one of ours cannot."""
    taken = registry.all_passes().get(name)
    if taken and taken.is_builtin:
        raise MLIRError(f"mlirlab already has a pass named {name}: choose another name")
    return name


def pattern(rewrite: Callable[[Any, Builder], Any]) -> Pattern:
    """Declare `rewrite(op, build)`, and a pass of the same name (with - for _) that applies it everywhere."""
    declared = _pattern(rewrite)

    def apply(module: Op, journal: Journal) -> None:
        apply_patterns(module, [declared], journal)

    apply.__doc__ = rewrite.__doc__
    compiler_pass(declared.name.replace("_", "-"))(apply)
    return declared


def compiler_pass(name: str) -> Callable[[Any], Any]:
    """Declare `function(module, journal, **options)` as a pass. It changes `module`, a copy, in place."""
    return registry.compiler_pass(_claim(name), is_builtin=False)


def named_pipeline(name: str, pipeline: str) -> None:
    """Give a pipeline a name that other pipelines can use."""
    registry.named_pipeline(_claim(name), "", pipeline, is_builtin=False)


def number_of(value: Value) -> Any:
    """The number, if `value` is a constant scalar or a constant whose elements are all equal; otherwise None."""
    return splat_of(value)
