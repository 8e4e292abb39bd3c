"""Declaring ops, and rewriting them."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mlirlab.api.module import ir_of, parse
from mlirlab.classroom import Trial, WritePattern, at_most, only
from mlirlab.classroom.catalogue.pixel_trials import (
    BRIGHTEN,
    DIALECT,
    INVERT,
    LEVELS,
    chain,
    telling_levels,
    with_each_step_returned,
)
from mlirlab.classroom.findings import Finding, Listing
from mlirlab.classroom.kinds.common import not_an_answer, unindented
from mlirlab.classroom.kinds.python import PythonExercise
from mlirlab.classroom.slips import raised
from mlirlab.diagnostics import InternalError, MLIRError
from mlirlab.ir import Op
from mlirlab.ir.registry import adopt


@dataclass(frozen=True)
class _Case:
    """A function in the student's dialect. `fault(text)` tries it, and says what is wrong if anything is."""

    text: str
    fault: Callable[[str], str | None]


@dataclass(eq=False, repr=False, kw_only=True)
class _DeclareOps(PythonExercise[list[type[Op]]]):
    """The answer is the class of each op in `names`. `cases` are by the requirement that they test."""

    names: Sequence[str]
    cases: dict[str, Callable[[], Iterator[_Case]]]

    def accept(self, answer: object) -> list[type[Op]]:
        given = answer if isinstance(answer, list | tuple) else [answer]
        ops = [one for one in given if isinstance(one, type) and issubclass(one, Op)]
        if sorted(op.name for op in ops) != sorted(self.names):
            raise not_an_answer(answer, f"the class that is declared for {', and for '.join(self.names)}")
        return ops

    def check(self, answer: list[type[Op]]) -> Iterator[Finding]:
        for op in answer:  # a later cell may have taken its name
            adopt(op.name, op)
        for requirement, cases in self.cases.items():
            yield Finding(requirement, None)
            failures = (_failure(requirement, case) for case in cases())
            yield next(filter(None, failures), Finding(requirement, True))


def _failure(requirement: str, case: _Case) -> Finding | None:
    text = unindented(case.text)
    try:
        fault = case.fault(text)
    except (Exception, SystemExit) as error:
        return replace(raised(requirement, error), listings=(Listing("the program", text),))
    return Finding(requirement, False, fault, listings=(Listing("the program", text),)) if fault else None


def _gives(expected: object, *arguments: object, passes: str = "") -> Callable[[str], str | None]:
    def fault(text: str) -> str | None:
        found, wanted = np.asarray(parse(text).apply(passes)["f"](*deepcopy(arguments))), np.asarray(expected)
        if found.shape == wanted.shape and np.allclose(found, wanted, rtol=1e-5, atol=1e-6):
            return None
        call = f"f({', '.join(str(np.asarray(argument).tolist()) for argument in arguments)})"
        return f"{f'after `{passes}`, ' if passes else ''}`{call}` gives {found.tolist()}, not {wanted.tolist()}"

    return fault


def _is_refused(why: str) -> Callable[[str], str | None]:
    def fault(text: str) -> str | None:
        try:
            parse(text)
        except InternalError as error:
            return f"it should say that {why}, but crashes first ({error.message})"
        except MLIRError:
            return None
        return f"it is accepted, although {why}"

    return fault


def _infers_nothing(text: str) -> str | None:
    (op,) = (op for op in ir_of(parse(text)).walk() if op.name == "layer.pool")
    return "`infer` returns None" if op.infer() is None else None


def _leaves(count: int, op: str) -> Callable[[str], str | None]:
    def fault(text: str) -> str | None:
        found = parse(text).apply(_TIDY).op_counts()[op]
        return None if found == count else f"`{_TIDY}` leaves {found} `{op}`, where {count} would do"

    return fault


def _tensor(*shape: int | str, element: str = "f32") -> str:
    return f"tensor<{'x'.join([*map(str, shape), element])}>"


def _function(op: str, given: str, returned: str) -> str:
    return f"func.func @f(%x: {given}) -> {returned} {{\n  %y = {op}\n  return %y : {returned}\n}}"


def _shrinkings() -> Iterator[_Case]:
    rng = np.random.default_rng(0)
    arrays = [np.array([-3, -1, -0.5, 0, 0.5, 1, 3]), rng.integers(-40, 40, (3, 5)) / 8, np.array([-2500.0, 1e6])]
    for x, amount in product(arrays, (1.0, 0.25, 0.0, 7.5)):
        type = _tensor(*x.shape)
        expected = x - np.clip(x, -amount, amount)
        yield _Case(_function(f"layer.shrink %x by {amount} : {type}", type, type), _gives(expected, x))


def _pool(window: int, stride: int, given: str, returned: str) -> str:
    return _function(f"layer.pool %x window {window} stride {stride} : {given} -> {returned}", given, returned)


def _poolings() -> Iterator[_Case]:
    rng = np.random.default_rng(0)
    for size, window, stride in product((4, 1, 7, 9), (2, 1, 4), (2, 1, 3, 5)):
        if window <= size:
            x = rng.permutation(size) - rng.choice([0, size])
            expected = np.lib.stride_tricks.sliding_window_view(x, window)[::stride].max(axis=1)
            element = str(rng.choice(["f32", "f64", "i32"]))
            types = _tensor(size, element=element), _tensor(len(expected), element=element)
            yield _Case(_pool(window, stride, *types), _gives(expected, x))


def _wrong_results() -> Iterator[_Case]:
    for returned in (_tensor(3), _tensor(5), _tensor(9), _tensor(4, element="f64")):
        yield _Case(_pool(3, 2, _tensor(9), returned), _is_refused(f"the result should be {_tensor(4)}"))
    yield _Case(_pool(3, 2, _tensor(9), _tensor(4)), _infers_nothing)


def _wrong_poolings() -> Iterator[_Case]:
    """Each comes with every result that an `infer` might give, so that only a check can refuse them all."""
    slips = [
        (0, 1, _tensor(2), "the window is less than 1"),
        (-1, 1, _tensor(2), "the window is less than 1"),
        (2, 0, _tensor(2), "the stride is less than 1"),
        (2, -1, _tensor(2), "the stride is less than 1"),
        (3, 1, _tensor(2), "the window is longer than the input"),
        (2, 1, _tensor(2, 2), "the input has two dimensions"),
        (1, 1, _tensor(), "the input has no dimension"),
        (1, 1, _tensor("?"), "the input's size is unknown"),
    ]
    results = [*map(_tensor, range(5)), _tensor("?"), _tensor(1, 2), _tensor(2, 1)]
    for (window, stride, given, why), returned in product(slips, results):
        yield _Case(_pool(window, stride, given, returned), _is_refused(why))


_TIDY = "cse,canonicalize"


def _twice(op: str, second: str) -> str:
    return f"""
        func.func @f(%a: f32, %b: f32) -> (f32, f32) {{
          %p = layer.{op} %a, %b : f32
          %q = layer.{op} {second} : f32
          return %p, %q : f32, f32
        }}"""


def _on_counter(*steps: str, returned: str = "%p, %q") -> str:
    ops = {"peek": "layer.peek %counter : memref<f32>", "bump": "layer.bump %counter : memref<f32>"}
    lines = [f"  {name} = {ops[step]}" for name, step in zip(("%p", "%q", "%r"), steps)]
    head = "func.func @f(%counter: memref<f32>) -> (f32, f32) {"
    return "\n".join([head, *lines, f"  return {returned} : f32, f32", "}"])


def _same_answers() -> Iterator[_Case]:
    counter = np.array(5, np.float32)
    for a, b in ((5, 2), (-1.5, 4)):
        yield _Case(_twice("midpoint", "%b, %a"), _gives([(a + b) / 2] * 2, a, b, passes=_TIDY))
        yield _Case(_twice("excess", "%b, %a"), _gives([max(a - b, 0), max(b - a, 0)], a, b, passes=_TIDY))
    yield _Case(_on_counter("bump", "bump"), _gives([6, 7], counter, passes=_TIDY))
    yield _Case(_on_counter("peek", "bump", "peek", returned="%p, %r"), _gives([5, 6], counter, passes=_TIDY))


def _savings() -> Iterator[_Case]:
    yield _Case(_twice("midpoint", "%b, %a"), _leaves(1, "layer.midpoint"))
    yield _Case(_twice("excess", "%a, %b"), _leaves(1, "layer.excess"))
    for op in ("midpoint", "excess"):
        constants = f"%c = arith.constant 3.0 : f32\n  %y = layer.{op} %c, %c : f32"
        yield _Case(f"func.func @f() -> f32 {{\n  {constants}\n  return %y : f32\n}}", _leaves(0, f"layer.{op}"))
    yield _Case(_on_counter("peek", "bump", returned="%q, %q"), _leaves(0, "layer.peek"))


def _same_way(rng: np.random.Generator) -> Iterator[str]:
    for sign, amounts in product((1, -1), [(40, 15), (1, 1), (127, 128), (128, 128), (200, 255), (10, 20, 30, 40)]):
        yield chain(*(sign * amount for amount in amounts))


def _other_chains(rng: np.random.Generator) -> Iterator[str]:
    for first, second in [(40, -40), (40, -1), (1, -200), (1, -1), (255, -255), (0, 40), (40, 0)]:
        yield from (chain(first, second), chain(-first, -second))
    yield from (chain(40), chain(INVERT, 40), chain(40, INVERT, 40), with_each_step_returned(40, 15))


def _chains_with_inverts(rng: np.random.Generator) -> Iterator[str]:
    for length in (2, 3, 4, 5, 6, 8):
        for _ in range(3):
            yield chain(*(INVERT if rng.random() < 0.55 else int(rng.integers(-90, 90)) for _ in range(length)))


EXERCISES = [
    _DeclareOps(
        "op-semantics",
        title="Say what an op means",
        difficulty="easy",
        task="""
            `layer.shrink %x by 1.0` moves each element of a tensor towards zero by its `amount`, and never past zero.
            So `[-3, 0.5, 3]` becomes `[-2, 0, 2]`. Pruning a model's weights uses this. Write its `semantics`, for a
            tensor of any shape and an amount that is not negative.""",
        starter="""
            import numpy as np

            from mlirlab.extend import PURE, Dialect, Float, Op, Operand, Result, TensorType

            layer = Dialect("layer")


            @layer.op("shrink", PURE)
            class Shrink(Op):
                syntax = "$input by $amount attr-dict : type($input)"
                input: Operand[TensorType]
                amount: Float
                result: Result[TensorType]

                def infer(self):
                    return self.input.type

                def semantics(self):
                    return lambda x: np.zeros_like(x)""",
        names=["layer.shrink"],
        cases={"Gives the right answers": _shrinkings},
        hints=[
            "The function is given an array for the operand. The attribute is a plain number, `self.amount`.",
            "Shrink `np.abs(x)`, stop it at zero with `np.maximum`, and put the sign back.",
        ],
    ),
    _DeclareOps(
        "op-verifier",
        title="Infer and verify",
        task="""
            `layer.pool %x window 3 stride 2 : tensor<9xf32> -> tensor<4xf32>` takes the greatest of `x[0:3]`, of
            `x[2:5]`, and so on, as long as the whole window fits. Write its three methods. The result has the element
            type of the input.

            Refuse, with `self.require`, an input that has not exactly one dimension (`type.rank`) or whose size is
            unknown (`type.is_static`), a window or a stride under 1, and a window longer than the input. `infer` runs
            before `verify`, so it must itself require whatever it needs in order not to crash.""",
        starter="""
            import numpy as np

            from mlirlab.extend import PURE, Dialect, Int, Op, Operand, Result, TensorType

            layer = Dialect("layer")


            @layer.op("pool", PURE)
            class Pool(Op):
                syntax = "$input window $window stride $stride attr-dict : type($input) -> type($result)"
                input: Operand[TensorType]
                window: Int
                stride: Int
                result: Result[TensorType]

                def infer(self):
                    return TensorType(self.input.type.shape, self.input.type.element)

                def verify(self):
                    pass

                def semantics(self):
                    return lambda x: np.array(x)""",
        names=["layer.pool"],
        cases={
            "Accepts right programs, and gives the right answers": _poolings,
            "Refuses a result of the wrong type": _wrong_results,
            "Refuses what makes no sense": _wrong_poolings,
        },
        hints=[
            "The first window takes `window` elements, and each further one needs `stride` more.",
            "In `infer`, check the rank before you read `shape[0]`, and the stride before you divide by it.",
        ],
    ),
    _DeclareOps(
        "op-traits",
        title="Promise just enough",
        task="""
            These four ops have no traits, so the compiler dares not touch them. Replace each `0` by what is true of
            the op: `PURE`, `READS` or `WRITES` (which allows reading too), with `| COMMUTATIVE` where that holds.
            Change nothing else. `cse,canonicalize` must then merge, fold and erase all that it safely can, and change
            no answer.""",
        starter="""
            from mlirlab.extend import COMMUTATIVE, PURE, READS, WRITES, Dialect, Op, Operand, Result, f32

            layer = Dialect("layer")


            class OnTwo(Op):
                syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs, $result)"
                lhs: Operand
                rhs: Operand
                result: Result


            class OnCounter(Op):
                syntax = "$counter attr-dict : type($counter)"
                counter: Operand  # a memref<f32>
                result: Result

                def infer(self):
                    return f32


            @layer.op("midpoint", 0)
            class Midpoint(OnTwo):
                def semantics(self):
                    return lambda a, b: (a + b) / 2


            @layer.op("excess", 0)
            class Excess(OnTwo):
                def semantics(self):
                    return lambda a, b: max(a - b, 0)


            @layer.op("peek", 0)
            class Peek(OnCounter):
                def semantics(self):
                    return lambda counter: counter.array.item()


            @layer.op("bump", 0)
            class Bump(OnCounter):
                def semantics(self):
                    def bump(counter):
                        counter.array[()] += 1
                        return counter.array.item()

                    return bump


            ops = [Midpoint, Excess, Peek, Bump]""",
        variable="ops",
        names=["layer.midpoint", "layer.excess", "layer.peek", "layer.bump"],
        cases={"No answer changes": _same_answers, "Nothing needless is left": _savings},
        hints=[
            "`PURE` promises that equal operands give equal results. Is that so of an op that looks into a buffer?",
            "An op that only reads can be erased if nobody wants its result. One that writes cannot.",
        ],
    ),
    WritePattern(
        "merge-brightens",
        title="Brighten once",
        task=f"""
            Here is a ready-made dialect for images. {LEVELS}
            {BRIGHTEN}

            Merge two brightenings in a row into one, whenever both amounts are positive or both are negative. Never
            change an answer. `build(pixel.Brighten, x, amount=3)` makes a new one.""",
        starter="""
            from mlirlab.classroom import pixel
            from mlirlab.extend import pattern


            @pattern
            def merge_brightens(outer: pixel.Brighten, build):
                return None""",
        dialect=DIALECT,
        inputs=telling_levels,
        trials=[
            Trial("Merges two that go the same way", _same_way, at_most(1, "pixel.brighten"), only("pixel.brighten")),
            Trial("Keeps the meaning of other chains", _other_chains),
        ],
        hints=[
            "`outer.input.owner` is what made the operand. It may be another op, or a block.",
            "Is brightening 250 by 40 and then by -40 the same as by 0? And what amount does as much as 200 twice?",
        ],
    ),
    WritePattern(
        "cancel-inverts",
        title="Invert at most once",
        difficulty="hard",
        task="""
            `pixel.invert` turns its `input` x into 255 - x. Two in a row cancel, but there may be brightenings between
            them. Write patterns that leave at most one `pixel.invert` in any chain of the two ops. Use no other ops,
            and never change an answer.""",
        starter="""
            from mlirlab.classroom import pixel
            from mlirlab.extend import pattern


            @pattern
            def cancel_inverts(outer: pixel.Invert, build):
                return None


            patterns = [cancel_inverts]""",
        variable="patterns",
        dialect=DIALECT,
        inputs=telling_levels,
        trials=[
            Trial(about, source, at_most(1, "pixel.invert"), only("pixel.invert", "pixel.brighten"))
            for about, source in (
                ("Cancels two around a brightening", chain(INVERT, 40, INVERT)),
                ("Cancels two in a row", chain(INVERT, INVERT)),
                ("Leaves at most one in any chain", _chains_with_inverts),
                ("Keeps a step that is used twice", with_each_step_returned(40, INVERT)),
            )
        ],
        hints=[
            "Write a second pattern that only swaps two neighbours. To brighten 255 - x is to darken x.",
            "Move inverts one way only, or the driver never finishes. They then pile up at one end, and cancel.",
        ],
    ),
]
