"""Rules for derivatives, and the sweep that applies them."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import permutations

import numpy as np

from mlirlab.api.frontends import from_numpy
from mlirlab.api.module import parse
from mlirlab.classroom.behaviour import SEED
from mlirlab.classroom.catalogue.gradients import Answer, Case, WriteGradient, WrongGradient
from mlirlab.dialects import stablehlo as hlo
from mlirlab.ir import Function, Op, Shape, TensorType, Value, f64
from mlirlab.rewrite import Builder


def _traced(function: Callable[..., object], *shapes: Shape, signed: bool = True) -> Case:
    """At round numbers, none of which is 0 or 1."""
    rng = np.random.default_rng(SEED)
    numbers = [4.0, 0.25, 2.0, 0.5, 5.0, *([-2.0, -0.5, -4.0] if signed else [])]
    arguments = [np.array(rng.choice(numbers, shape)) for shape in shapes]
    return Case(from_numpy(function, *arguments), arguments, range(len(shapes)))


@cache
def _elementwise(name: str) -> list[Case]:
    shapes = [(), (5,), (2, 3)]
    if name == "divide":
        return [_traced(lambda a, b: a / b, shape, shape) for shape in shapes]
    return [_traced(lambda x: getattr(np, name)(x), shape, signed=False) for shape in shapes]


def _one_op(op: str, shape: Shape, result_shape: Shape) -> Case:
    """Written out, since the tracer makes no op where nothing moves, and only some broadcasts."""
    given, result = TensorType(shape, f64), TensorType(result_shape, f64)
    module = parse(f"""
        func.func @main(%x: {given}) -> {result} {{
          %y = stablehlo.{op} : ({given}) -> {result}
          return %y : {result}
        }}""")
    return Case(module, [np.zeros(shape)], [0])


@cache
def _reshapes() -> list[Case]:
    pairs = [((4,), (2, 2)), ((2, 3), (3, 2)), ((2, 1, 3), (6,)), ((), (1, 1))]
    return [_one_op("reshape %x", *pair) for pair in pairs]


@cache
def _transposes() -> list[Case]:
    orders = [((2, 3), (1, 0)), *(((2, 2, 2), order) for order in permutations(range(3))), ((2, 1, 3, 2), (2, 0, 3, 1))]
    return [
        _one_op(f"transpose %x, dims = {list(order)}", shape, tuple(shape[axis] for axis in order))
        for shape, order in orders
    ]


def _slice(shape: Shape, *ranges: tuple[int, int, int]) -> Case:
    written = ", ".join(":".join(map(str, each)) for each in ranges)
    return _one_op(f"slice %x [{written}]", shape, tuple(len(range(*each)) for each in ranges))


@cache
def _plain_slices() -> list[Case]:
    return [_slice((3,), (0, 2, 1)), _slice((6,), (1, 4, 1)), _slice((3, 4), (2, 3, 1), (1, 4, 1))]


@cache
def _strided_slices() -> list[Case]:
    vectors = [_slice((7,), each) for each in [(0, 7, 2), (0, 6, 2), (1, 7, 3), (2, 5, 4)]]
    return [*vectors, _slice((4, 5), (1, 4, 2), (0, 5, 3))]


def _broadcast(shape: Shape, dims: list[int], result_shape: Shape) -> Case:
    return _one_op(f"broadcast_in_dim %x, dims = {dims}", shape, result_shape)


@cache
def _new_dimensions() -> list[Case]:
    return [
        _broadcast((), [], (2, 3)),
        _broadcast((2,), [1], (2, 2)),
        _broadcast((2,), [0], (2, 2)),
        _broadcast((2, 3), [0, 2], (2, 4, 3)),
        _broadcast((3,), [1], (1, 3)),
    ]


@cache
def _stretches() -> list[Case]:
    return [
        _broadcast((1,), [0], (3,)),
        _broadcast((2, 1), [0, 1], (2, 2)),
        _broadcast((1, 3), [0, 1], (2, 3)),
        _broadcast((2, 1), [0, 1], (2, 1)),
        _broadcast((2, 1), [1, 2], (2, 2, 2)),
        _broadcast((1, 3, 1), [0, 2, 3], (2, 2, 3, 1)),
    ]


_REDUCTIONS = [((3,), (0,)), ((3, 3), (1,)), ((3, 3), (0,)), ((2, 3), (0, 1)), ((2, 3, 2), (1,)), ((2, 3, 2), (0, 2))]


def _maximum(x: np.ndarray, axes: Shape, has_ties: bool) -> Case:
    def shared(g: np.ndarray) -> list[np.ndarray]:
        wins = x == x.max(axes, keepdims=True)
        return [wins * np.expand_dims(g, axes) / wins.sum(axes, keepdims=True)]

    return Case(from_numpy(lambda x: x.max(axes), x), [x], [0], shared if has_ties else None)


@cache
def _maximums(has_ties: bool) -> list[Case]:
    rng = np.random.default_rng(SEED)
    cases = [_maximum(np.array([2.0, 2.0, -1.0, 2.0]), (0,), True)] if has_ties else []
    for shape, axes in _REDUCTIONS:
        distinct = rng.permutation(np.prod(shape)).reshape(shape)
        cases.append(_maximum((distinct % 2 if has_ties else distinct) - 4.0, axes, has_ties))
    return cases


def _shares(op: Op, g: Value, build: Builder) -> list[Value]:
    """The rules that a sweep is given."""
    match op:
        case hlo.Add():
            return [g, g]
        case hlo.Subtract():
            return [g, build(hlo.Neg, g)]
        case hlo.Mul():
            return [build(hlo.Mul, g, op.rhs), build(hlo.Mul, g, op.lhs)]
        case hlo.Sine():
            return [build(hlo.Mul, g, build(hlo.Cosine, op.operand))]
    raise op.error("there is no rule for its derivative")


def _call_sweep(sweep: Answer, function: Function, g: Value, wanted: list[Value], build: Builder) -> object:
    *ops, end = function.body.entry.ops
    seen = set()

    def rule(op: Op, g: Value, build: Builder) -> list[Value]:
        if op in seen:
            raise WrongGradient(f"it calls `rule` twice for one `{op.name}`")
        seen.add(op)
        if not (_sources(op.result) & set(wanted) and op.result in _sources(end.operands[0])):
            raise WrongGradient(f"it calls `rule` for a `{op.name}` that is on no path from `{wanted}` to the result")
        return _shares(op, g, build)

    return sweep(ops, end.operands[0], g, list(wanted), rule, build)


def _sources(value: Value) -> set[Value]:
    """Itself, and all that it is computed from."""
    found, pending = set(), [value]
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += value.defining_op.operands if value.defining_op else []
    return found


def _program(lines: Sequence[str], wanted: str = "xy", result: str = "") -> Case:
    """Line `i` defines `%i`. The last is the result, unless another is named."""
    type = "tensor<2xf64>"
    body = "".join(f"%{number} = stablehlo.{line} : {type}\n" for number, line in enumerate(lines))
    head = f"func.func @main(%x: {type}, %y: {type}) -> {type}"
    module = parse(f"{head} {{\n{body}return {result or f'%{len(lines) - 1}'} : {type}\n}}")
    return Case(module, [np.array([0.5, -1.25]), np.array([1.5, 0.75])], list(map("xy".index, wanted)))


@cache
def _trees() -> list[Case]:
    return [_program(["multiply %x, %y"]), _program(["sine %y", "subtract %x, %0", "sine %1"], wanted="yx")]


@cache
def _fans() -> list[Case]:
    return [
        _program(["multiply %x, %x"], wanted="x"),
        _program(["multiply %x, %y", "sine %0", "add %0, %1", "multiply %2, %0"]),
    ]


@cache
def _idle_arguments() -> list[Case]:
    return [
        _program(["sine %x"]),
        _program(["sine %x"], wanted="y"),
        _program([], result="%y"),
        _program(["sine %y", "sine %x"]),
    ]


@cache
def _idle_ops() -> list[Case]:
    return [
        _program(["sine %y", "multiply %x, %0"], wanted="x"),
        _program(["constant dense<3.0>", "floor %y", "add %0, %1", "multiply %2, %x"], wanted="x"),
        _program(["sine %x", "floor %0", "multiply %0, %y"]),
    ]


@cache
def _random_programs() -> list[Case]:
    rng = np.random.default_rng(SEED)
    cases = []
    for wanted in ["x", "y", "xy"] * 5:
        names, lines = ["%x", "%y"], []
        for number in range(10):
            op = rng.choice(["add", "subtract", "multiply", "sine"])
            lines.append(f"{op} {', '.join(rng.choice(names[-5:], 1 if op == 'sine' else 2))}")
            names.append(f"%{number}")
        cases.append(_program(lines, wanted))
    return cases


_IMPORT = "from mlirlab.extend import stablehlo as hlo"
_WITH_SUM_OVER = f"""
    {_IMPORT}


    def sum_over(build, value, dimensions):
        scalar = value.type.with_shape(())
        body = build.region([scalar, scalar], lambda build, a, b: build(hlo.Add, a, b), hlo.Return)
        return build(hlo.Reduce, [value], [hlo.constant(build, 0, scalar)], dimensions=dimensions, body=body)

"""

EXERCISES = [
    WriteGradient(
        "quotient-rule",
        title="Three more rules",
        difficulty="easy",
        task="Write the rules for `hlo.Log`, `hlo.Sqrt` and `hlo.Div`. As above, a rule returns a list with a share "
        "for each operand.",
        starter=f"""
            {_IMPORT}


            def elementwise_rule(op, g, build):
                if isinstance(op, hlo.Log):  # of op.operand
                    return [g]
                if isinstance(op, hlo.Sqrt):  # of op.operand
                    return [g]
                if isinstance(op, hlo.Div):  # op.lhs / op.rhs
                    return [g, g]""",
        trials={f"The rule for `{name}`": partial(_elementwise, name) for name in ("log", "sqrt", "divide")},
        hints=[
            "The local derivative of `log(x)` is `1 / x`, so the share is `build(hlo.Div, g, op.operand)`.",
            "That of `sqrt(x)` is `1 / (2 * sqrt(x))`, and `op.result` is `sqrt(x)` already.",
            "`a / b` has `1 / b` for `a`, and `-a / (b * b)` for `b`.",
        ],
    ),
    WriteGradient(
        "stretch-rule",
        title="Any broadcast",
        difficulty="medium",
        task="`keepdims=True` leaves a dimension of size 1, which a broadcast then stretches, as from 4 by 1 to 4 by "
        "8. Extend the rule for `hlo.BroadcastInDim` to that. Dimension `i` of the operand becomes dimension "
        "`op.broadcast_dimensions[i]` of the result, and those are in increasing order. "
        "`build(hlo.Reshape, value, type=...)` gives the same elements another shape.",
        starter=_WITH_SUM_OVER
        + """
    def broadcast_rule(op, g, build):
        new = [d for d in range(g.type.rank) if d not in op.broadcast_dimensions]
        return [sum_over(build, g, new)]""",
        trials={"New dimensions": _new_dimensions, "Stretched dimensions": _stretches},
        hints=[
            "An element is also used many times along a dimension that is stretched, so sum over those too.",
            "The sum drops the dimensions, but the share must have `op.operand.type`, with its 1s.",
        ],
    ),
    WriteGradient(
        "moving-rules",
        title="Put it back where it came from",
        difficulty="medium",
        task="""
            These three ops only move elements, so their rules move `g` back. Write them. No slice is empty.

            - `hlo.Reshape`, of `op.operand`. `build(hlo.Reshape, value, type=...)` makes one.
            - `hlo.Transpose`, whose result dimension `i` is the operand's `op.permutation[i]`.
            - `hlo.Slice`, whose `op.start_indices`, `op.limit_indices` and `op.strides` have a number for each
              dimension.

            Along dimension `d`, `pad` puts `low[d]` zeros before the elements, `high[d]` after them, and `gap[d]`
            between each two.""",
        starter=f"""
            {_IMPORT}


            def pad(build, value, low, high, gap):
                zero = hlo.constant(build, 0, value.type.with_shape(()))
                return build(hlo.Pad, value, zero, edge_padding_low=low, edge_padding_high=high, interior_padding=gap)


            def moving_rule(op, g, build):
                return [g]""",
        trials={
            "The rule for `reshape`": _reshapes,
            "The rule for `transpose`": _transposes,
            "The rule for `slice`": _plain_slices,
            "Slices with strides": _strided_slices,
        },
        hints=[
            "A transpose is undone by the inverse permutation, which is not always the same one. Try `[1, 2, 0]`.",
            "An element that a slice leaves out has no effect, so its share is 0.",
            "With a stride, the last element taken need not be at `limit - 1`. Find it from the size of `g`.",
        ],
    ),
    WriteGradient(
        "maximum-rule",
        title="The winner takes it all",
        difficulty="hard",
        task="Softmax and pooling need the rule for an `hlo.Reduce` that is a maximum over `op.dimensions`. Return "
        "a list with one share, for `op.inputs[0]`. Elements that tie for a maximum split its adjoint equally. "
        '`build(hlo.Compare, a, b, comparison_direction="EQ")` gives a tensor of `i1`, and '
        "`build(hlo.Convert, mask, type=...)` turns that into zeros and ones.",
        starter=_WITH_SUM_OVER
        + """
    def maximum_rule(op, g, build):
        [x] = op.inputs
        kept = [d for d in range(x.type.rank) if d not in op.dimensions]
        return [build(hlo.BroadcastInDim, g, broadcast_dimensions=kept, type=x.type)]""",
        trials={"One winner": partial(_maximums, False), "Ties": partial(_maximums, True)},
        hints=[
            "Nudging an element changes the maximum only if it is the maximum. Broadcast `op.result`, and compare.",
            "The sum of that mask of zeros and ones counts the winners.",
        ],
    ),
    WriteGradient(
        "lean-sweep",
        title="Only what is wanted",
        difficulty="hard",
        task="""
            Our sweep asks for a rule even where only the data flows, so a `floor` of the labels would stop it. Write
            one that does not. It is given a function's `ops` in order, its `result`, the adjoint `g` of that, and a
            list of `wanted` arguments. It returns a list of their adjoints, with zeros for one that has no effect.

            Call `rule(op, adjoint, build)` at most once for an op, and only if the op is on a path from a wanted
            argument to the result. Each op has one result.""",
        starter=f"""
            {_IMPORT}


            def sweep(ops, result, g, wanted, rule, build):
                return [hlo.constant(build, 0, value.type) for value in wanted]""",
        call=_call_sweep,
        trials={
            "Values that are used once": _trees,
            "Values that are used again": _fans,
            "Arguments with no effect": _idle_arguments,
            "Asks for no rule that it does not need": _idle_ops,
            "Random programs": _random_programs,
        },
        hints=[
            "Go forward first, and collect the values that depend on a wanted argument. These are called active.",
            "Then sweep backward from `{result: g}`. An op needs its rule if its result is active and has an adjoint.",
        ],
    ),
]
