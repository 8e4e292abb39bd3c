"""The base of `memref.expand_shape` and `tensor.expand_shape`. It builds arith ops, so it is not a family."""

import math
from collections.abc import Sequence
from typing import ClassVar

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.dialects.families.regrouping import Regrouping
from mlirlab.dialects.families.slices import static
from mlirlab.ir import (
    DYNAMIC,
    Mixed,
    Op,
    Value,
    i64,
    shape_of,
)
from mlirlab.ir.attributes import DenseArray
from mlirlab.rewrite import Builder
from mlirlab.syntax import OpState, Upgradable


class Expanding(Regrouping, Upgradable):
    syntax = "$source $reassociation output_shape [$output_shape] attr-dict : type($source) into type($result)"
    other_syntax = (Regrouping.syntax,)
    dim_op: ClassVar[type[Op]]  # gives a dynamic size of its source
    output_shape: Mixed

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Until 2024 there was no `output_shape`: a group had one dynamic size at most, found by division."""
        if "output_shape" in state.fields or "static_output_shape" in state.attributes or not state.types:
            return
        if state.is_generic:
            if not state.operands:
                raise MLIRError("the operand source is missing")
            groups = cls.schema.fields["reassociation"].kind.read(state.attributes.get("reassociation", ()))
            sizes = cls._implied_sizes(state, state.operands[0], groups)
            state.operands += [size for size in sizes if isinstance(size, Value)]
            state.attributes["static_output_shape"] = DenseArray(i64, static(sizes))
        else:
            state.fields["output_shape"] = cls._implied_sizes(
                state, state.fields["source"], state.fields["reassociation"]
            )

    @classmethod
    def _implied_sizes(cls, state: OpState, source: Value, groups: Sequence[Sequence[int]]) -> list[int | Value]:
        shape = shape_of(state.types[0]) if state.types else ()
        sizes: list[int | Value] = [1 if size == DYNAMIC else size for size in shape]
        build = Builder(state.block, location=state.location)
        for axis, (whole, group) in enumerate(zip(shape_of(source.type), groups)):
            dynamic = [inner for inner, size in enumerate(shape) if inner in group and size == DYNAMIC]
            if len(dynamic) > 1:
                raise MLIRError("a group with several dynamic sizes needs an output_shape")
            if not dynamic:
                continue
            known = math.prod(size for inner, size in enumerate(shape) if inner in group and size != DYNAMIC) or 1
            if whole != DYNAMIC:
                sizes[dynamic[0]] = whole // known
                continue
            total = build(cls.dim_op, source, arith.constant(build, axis))
            sizes[dynamic[0]] = total if known == 1 else build(arith.DivUI, total, arith.constant(build, known))
        return sizes
