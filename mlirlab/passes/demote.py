"""Narrowing 64-bit types, for targets that lack them."""

import dataclasses
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import (
    DEPENDS_ON_WIDTH,
    READS_UNSIGNED,
    SHIFTS,
    DenseElements,
    FloatAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    Op,
    OpaqueOp,
    ResourceElements,
    ScalarType,
    Type,
    element_of,
    f32,
    f64,
    verify,
)
from mlirlab.ir.attributes import constant_attribute
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, replace

_RESIZING_CASTS = (arith.ExtSI, arith.ExtUI, arith.TruncI, arith.ExtF, arith.TruncF)


@compiler_pass("demote-i64-to-i32")
def demote_i64(module: ModuleOp, journal: Journal) -> None:
    """Turns every 64-bit integer into a 32-bit one, in signatures too. The answer is the same while the values fit.

    A negative number does not fit if an op such as `arith.shrui` reads it as unsigned.
    """
    _demote(module, journal, {IntegerType(64, sign): IntegerType(32, sign) for sign in ("", "s", "u")})


@compiler_pass("demote-f64-to-f32")
def demote_f64(module: ModuleOp, journal: Journal) -> None:
    """Turns every f64 into an f32, in signatures too. The answer loses precision."""
    _demote(module, journal, {f64: f32})


def _demote(module: ModuleOp, journal: Journal, narrower: dict[Any, Any]) -> None:
    """One op that needs the wide type, such as a bitcast, keeps the whole program wide. So try a copy first."""
    try:
        trial = module.clone()
        _Demotion(narrower, Journal()).run(trial)
        verify(trial, symbols=False)
    except MLIRError as error:
        journal.remark(module, f"nothing is demoted, because of line {error.line}: {error.message}")
    else:
        _Demotion(narrower, journal).run(module)


class _Demotion:
    def __init__(self, narrower: dict[Any, Any], journal: Journal) -> None:
        self.narrower, self.journal = narrower, journal

    def run(self, module: ModuleOp) -> None:
        for op in module.walk():
            values = [*op.results, *(arg for region in op.regions for block in region.blocks for arg in block.args)]
            changed = [value for value in values if self.type(value.type) != value.type]
            op.require(not (changed and isinstance(op, OpaqueOp)), "an unknown op may need its types as they are")
            op.require(not (changed and op.has(DEPENDS_ON_WIDTH)), "its result depends on the width")
            for value in changed:
                value.type = self.type(value.type)
            if changed:
                self.journal.match(op, "narrow_types", "Its values get the narrower type.")
            if changed and op.has(READS_UNSIGNED):
                self.journal.remark(op, "it reads its operands as unsigned, so the answer changes if one is negative")
            for field in op.schema.properties:
                setattr(op, field.name, self.attribute(getattr(op, field.name), op))
        for op in module.walk():
            if isinstance(op, _RESIZING_CASTS):
                self._repair_cast(op)
            elif op.has(SHIFTS):
                amounts = getattr(getattr(op.operands[1].owner, "value", None), "data", 0)
                op.require(np.all(amounts < element_of(op.result.type).width), "it shifts too far")

    def type(self, type: Any) -> Any:
        if type in self.narrower:
            return self.narrower[type]
        if isinstance(type, tuple):
            return tuple(map(self.type, type))
        if isinstance(type, IntegerType | FloatType) or not (isinstance(type, Type) and dataclasses.is_dataclass(type)):
            return type
        return dataclasses.replace(type, **{f.name: self.type(getattr(type, f.name)) for f in dataclasses.fields(type)})

    def attribute(self, attribute: Any, op: Op) -> Any:
        if isinstance(attribute, Type):
            return self.type(attribute)
        if not isinstance(attribute, IntegerAttr | FloatAttr | DenseElements | ResourceElements):
            return attribute
        type = self.type(attribute.type)
        if type == attribute.type:
            return attribute
        splat = getattr(attribute, "splat", None)
        return constant_attribute(self._clamped(attribute.data if splat is None else splat, element_of(type), op), type)

    def _clamped(self, data: Any, element: ScalarType, op: Op) -> Any:
        """A constant that does not fit usually stands for "the largest" or "the smallest", so keep it that."""
        bounds: Any = np.iinfo(element.dtype) if isinstance(element, IntegerType) else np.finfo(element.dtype)
        beyond = np.isfinite(data) & ((data < bounds.min) | (data > bounds.max)) if data.dtype.kind != "c" else False
        if not np.any(beyond):
            return data
        self.journal.remark(op, f"this constant does not fit in {element} and is clamped, which may change the answer")
        return np.where(beyond, np.clip(data, bounds.min, bounds.max), data)

    def _repair_cast(self, op: Any) -> None:
        """An extension that no longer extends, or a truncation that no longer truncates, becomes what now fits."""
        before, after = op.element.width, op.target.width
        if before >= after if op.grows else before <= after:
            replace(op, [arith.convert(Builder.before(op), op.operand, op.target, isinstance(op, arith.ExtUI))])
