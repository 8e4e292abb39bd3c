"""What a structured op computes, as one line such as `tanh(a * 0.5)`."""

from collections.abc import Callable
from string import ascii_lowercase

import numpy as np

from mlirlab.dialects import arith, linalg, tensor
from mlirlab.ir import Array, Combiner, HasFormula, Op, ScalarType, Value
from mlirlab.rewrite import constant_of

LONGEST = 72
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_PRECEDENCE = {
    "?": 1,
    "|": 2,
    "^": 2,
    "&": 3,
    **dict.fromkeys(_RELATIONS.values(), 4),
    "<<": 5,
    ">>": 5,
    "+": 6,
    "-": 6,
    "*": 7,
    "/": 7,
    "%": 7,
}
_ATOM = 9
_INVISIBLE_CASTS = (arith.IndexCast, arith.IndexCastUI)


def input_name(position: int) -> str:
    return ascii_lowercase[position] if position < len(ascii_lowercase) else f"in{position}"


def number_text(number: Array) -> str:
    is_float = "float" in np.asarray(number).dtype.name
    return f"{float(number):.4g}" if is_float else str(number).lower()


def formula(op: linalg.Structured, name: Callable[[Value], str] = repr) -> str:
    """Inputs are a, b, c; `out` is the output's old element. Where it would be long, inner parts become `…`."""
    for depth in (12, 6, 4, 3, 2, 1):
        writer = _Writer(op, name)
        text = "; ".join(writer.result(value, position, depth) for position, value in enumerate(op.body.yielded))
        if len(text) <= LONGEST:
            return text
    return text[: LONGEST - 1] + "…"


class _Writer:
    def __init__(self, op: linalg.Structured, name: Callable[[Value], str]) -> None:
        self.name = name
        outs = ["out"] if len(op.inits) == 1 else [f"out{k}" for k in range(len(op.inits))]
        self.outs = dict(zip(op.body.args[len(op.inputs) :], outs))
        self.inputs = {arg: (input_name(arg.index), operand) for arg, operand in zip(op.body.args, op.inputs)}
        self.body = op.body
        self.budget = 4 * LONGEST  # shared values are written out at each use, which can be exponential

    def result(self, value: Value, position: int, depth: int) -> str:
        accumulator, op = list(self.outs)[position], value.owner
        if isinstance(op, Combiner) and op.monoid and op.monoid.kind in ("add", "mul") and accumulator in op.operands:
            term = op.operands[1] if op.operands[0] is accumulator else op.operands[0]
            assignment = "+=" if op.monoid.kind == "add" else "*="
            return f"{self.outs[accumulator]} {assignment} {self.write(term, depth)[0]}"
        return self.write(value, depth)[0]

    def write(self, value: Value, depth: int) -> tuple[str, int]:
        """The text, and how tightly it binds."""
        name, value_outside = self.inputs.get(value, (None, value))
        number = constant_of(value_outside) if isinstance(value_outside.type, ScalarType) else None
        if number is not None:
            return number_text(number), _ATOM
        if name or value in self.outs:
            return name or self.outs[value], _ATOM
        op = value.defining_op
        if op is None or not self.body.defines(value):
            return self.name(value), _ATOM
        if isinstance(op, linalg.Index):
            return f"d{op.dim}", _ATOM
        self.budget -= 1
        if depth == 0 or self.budget < 0:
            return "…", _ATOM
        if isinstance(op, _INVISIBLE_CASTS):
            return self.write(op.operand, depth)
        return self._operation(op, [self.write(operand, depth - 1) for operand in op.operands])

    def _operation(self, op: Op, parts: list[tuple[str, int]]) -> tuple[str, int]:
        texts = [text for text, _ in parts]
        template = op.formula if isinstance(op, HasFormula) else None
        if isinstance(op, arith.CmpI | arith.CmpF) and op.predicate[-2:] in _RELATIONS:
            template = f"{{}} {_RELATIONS[op.predicate[-2:]]} {{}}"
        if isinstance(op, tensor.Extract):
            return f"{texts[0]}[{', '.join(texts[1:])}]", _ATOM
        if template is None:
            name = str(op.target) if isinstance(op, arith.Cast) else op.name.partition(".")[2]
            return f"{name}({', '.join(texts)})", _ATOM
        if "(" in template:
            return template.format(*texts), _ATOM
        level = _PRECEDENCE.get(template.split()[1], 0) if " " in template else _ATOM - 1
        for position, (text, binds) in enumerate(parts):
            # (a + b) + c needs no parentheses. Floats do not associate, so a + (b + c) keeps them.
            groups_left = position == 0 and len(parts) > 1 and binds == level >= _PRECEDENCE["+"]
            if binds <= level and not groups_left:
                texts[position] = f"({text})"
        return template.format(*texts), level
