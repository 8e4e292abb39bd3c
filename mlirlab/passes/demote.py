"""Narrowing 64-bit types, for targets that lack them."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import (
    DEPENDS_ON_WIDTH,
    READS_UNSIGNED,
    SHIFTS,
    Array,
    DenseElements,
    FloatType,
    IntegerType,
    Op,
    OpaqueOp,
    ScalarType,
    Type,
    f32,
    f64,
    rewriter,
    scalar_of,
    verify,
)
from mlirlab.ir.attributes import NumberAttr, constant_attribute
from mlirlab.ir.operation import defined_by
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, constant_of, replace

_RESIZING_CASTS = (arith.ExtSI, arith.ExtUI, arith.TruncI, arith.ExtF, arith.TruncF)


@compiler_pass("demote-i64-to-i32", whole_module=True)
def demote_i64(module: ModuleOp, journal: Journal) -> None:
    """Turns every 64-bit integer into a 32-bit one, in signatures too. The answer is the same while the values fit.

    A negative number does not fit if an op such as `arith.shrui` reads it as unsigned.
    """
    _demote(module, journal, {IntegerType(64, sign): IntegerType(32, sign) for sign in ("", "s", "u")})


@compiler_pass("demote-f64-to-f32", whole_module=True)
def demote_f64(module: ModuleOp, journal: Journal) -> None:
    """Turns every f64 into an f32, in signatures too. The answer loses precision."""
    _demote(module, journal, {f64: f32})


def _demote(module: ModuleOp, journal: Journal, narrower: Mapping[Type, Type]) -> None:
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
    def __init__(self, narrower: Mapping[Type, Type], journal: Journal) -> None:
        self.narrower = narrower
        self.journal = journal

    def run(self, module: ModuleOp) -> None:
        for op in module.walk():
            self._narrow_values(op)
            self._narrow_attributes(op)
        for op in module.walk():
            if isinstance(op, _RESIZING_CASTS):
                _repair_cast(op)
            elif op.has(SHIFTS) and (amounts := constant_of(op.operands[1])) is not None:
                op.require(np.all(amounts < scalar_of(op.result.type).width), "it shifts too far")

    def _narrow_values(self, op: Op) -> None:
        wide = [value for value in defined_by(op) if self._narrowed(value.type) != value.type]
        if not wide:
            return
        op.require(not isinstance(op, OpaqueOp), "an unknown op may need its types as they are")
        op.require(not op.has(DEPENDS_ON_WIDTH), "its result depends on the width")
        for value in wide:
            rewriter.set_type(value, self._narrowed(value.type))
        self.journal.match(op, "narrow_types", "Its values get the narrower type.")
        if op.has(READS_UNSIGNED):
            self.journal.remark(op, "it reads its operands as unsigned, so the answer changes if one is negative")

    def _narrow_attributes(self, op: Op) -> None:
        changes: dict[str, object] = {}
        for field in op.schema.properties:
            attribute = field.value_in(op)
            if isinstance(attribute, Type) and self._narrowed(attribute) != attribute:
                changes[field.name] = self._narrowed(attribute)
            elif isinstance(attribute, NumberAttr) and self._narrowed(attribute.type) != attribute.type:
                type = self._narrowed(attribute.type)
                changes[field.name] = constant_attribute(
                    self._clamped(_numbers_in(attribute), scalar_of(type), op), type
                )
        if changes:
            op.update(**changes)

    def _narrowed(self, type: Type) -> Type:
        """A type that is made of others, ours or a user's, is a dataclass with those as its fields."""
        if type in self.narrower:
            return self.narrower[type]
        if isinstance(type, IntegerType | FloatType) or not dataclasses.is_dataclass(type):
            return type
        parts = {field.name: self._narrowed_part(getattr(type, field.name)) for field in dataclasses.fields(type)}
        return dataclasses.replace(type, **parts)

    def _narrowed_part(self, part: object) -> object:
        if isinstance(part, tuple):
            return tuple(map(self._narrowed_part, part))
        return self._narrowed(part) if isinstance(part, Type) else part

    def _clamped(self, data: Array, element: ScalarType, op: Op) -> Array:
        """A constant that does not fit usually stands for "the largest" or "the smallest", so keep it that."""
        if data.dtype.kind == "c":
            return data
        bounds = np.iinfo(element.dtype) if isinstance(element, IntegerType) else np.finfo(element.dtype)
        beyond = np.isfinite(data) & ((data < bounds.min) | (data > bounds.max))
        if not np.any(beyond):
            return data
        self.journal.remark(op, f"this constant does not fit in {element} and is clamped, which may change the answer")
        return np.where(beyond, np.clip(data, bounds.min, bounds.max), data)


def _numbers_in(attribute: NumberAttr) -> Array:
    """A splat stays one number, however large its type is."""
    if isinstance(attribute, DenseElements) and attribute.splat is not None:
        return attribute.splat
    return attribute.data


def _repair_cast(op: arith.Cast) -> None:
    """An extension that no longer extends, or a truncation that no longer truncates, becomes what now fits."""
    before, after = op.element.width, op.target.width
    still_fits = before < after if op.grows else before > after
    if not still_fits:
        replace(op, [arith.convert(Builder.before(op), op.operand, op.target, isinstance(op, arith.ExtUI))])
