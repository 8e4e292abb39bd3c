"""Dataflow analyses of bytes, which wrap around often enough for a run to show it."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from mlirlab.classroom import WriteAnalysis

_EDGES = (0, 1, 2, 3, 4, 8, 16, 64, 127, -128, -127, -2, -1)
_OTHER_OPS = ("addi", "subi", "muli", "andi", "ori", "xori", "minui", "maxui", "minsi", "maxsi")
_HEAD = "func.func @f(%x: i8, %p: i1, %q: i1, %r: i1)"
_MERGED = "%merged = scf.if %r -> i8 { scf.yield %a : i8 } else { scf.yield %b : i8 }"


def _inputs(rng: np.random.Generator) -> Iterator[tuple[int, bool, bool, bool]]:
    numbers = [0, -1, 1, -2, *map(int, rng.integers(-128, 128, 4))]
    for x, (p, q, r) in zip(numbers, product((False, True), repeat=3)):
        yield x, p, q, r


def _byte(rng: np.random.Generator) -> int:
    return int(rng.choice(_EDGES) if rng.random() < 0.6 else rng.integers(-128, 128))


def _either(name: str, condition: str, first: int, second: int) -> list[str]:
    """A value that takes both of two numbers, so a run reaches each end of what is known of it."""
    return [
        f"%{name}1 = arith.constant {first} : i8",
        f"%{name}2 = arith.constant {second} : i8",
        f"%{name} = scf.if {condition} -> i8 {{ scf.yield %{name}1 : i8 }} else {{ scf.yield %{name}2 : i8 }}",
    ]


def _function(lines: Sequence[str]) -> str:
    return "\n".join([f"{_HEAD} {{", *(f"  {line}" for line in [*lines, "return"]), "}"])


def _on_pairs(ops: Sequence[str], *pairs: str) -> list[str]:
    return [f"%y{k} = arith.{op} {pair} : i8" for k, (pair, op) in enumerate(product(pairs, ops))]


def _in_a_loop(ops: Sequence[str], rng: np.random.Generator) -> list[str]:
    first, second = rng.choice(ops, 2)
    return [
        *(f"%c{n} = arith.constant {n} : i8" for n in (0, 1, 4)),
        *_either("a", "%p", _byte(rng), _byte(rng)),
        f"%b = arith.constant {_byte(rng)} : i8",
        "%last = scf.for %i = %c0 to %c4 step %c1 iter_args(%v = %a) -> i8 : i8 {",
        f"  %w = arith.{first} %v, %b : i8",
        f"  %next = arith.{second} %w, {rng.choice(['%a', '%v', '%i'])} : i8",
        "  scf.yield %next : i8",
        "}",
    ]


def _programs(ops: Sequence[str], rng: np.random.Generator) -> Iterator[str]:
    """From the shortest, so that the first contradiction is easy to read."""
    for op, (a, b) in product(ops, [(2, 3), (-56, -100)]):
        constants = [f"%a = arith.constant {a} : i8", f"%b = arith.constant {b} : i8"]
        yield _function([*constants, *_on_pairs([op], "%a, %b", "%b, %a")])
    for a in _EDGES:
        yield _function([f"%a = arith.constant {a} : i8", *_on_pairs(ops, "%x, %a", "%a, %x", "%a, %a")])
    for left, right in product([(0, 1), (-2, -1), (127, -128)], [(0, 1), (1, 2), (-128, -127)]):
        either = [*_either("a", "%p", *left), *_either("b", "%q", *right)]
        yield _function([*either, *_on_pairs(ops, "%a, %b", "%b, %a")])
    for number in range(24):
        either = [*_either("a", "%p", _byte(rng), _byte(rng)), *_either("b", "%q", _byte(rng), _byte(rng))]
        yield _function([*either, _MERGED, *_on_pairs(_OTHER_OPS if number % 6 == 5 else ops, "%a, %b", "%b, %a")])
    for _ in range(6):
        yield _function(_in_a_loop(ops, rng))


def _has_parity(fact: str, value: int) -> bool:
    return value % 2 in {"even": [0], "odd": [1], "either": [0, 1]}[fact]


def _is_multiple(fact: int, value: int) -> bool:
    return value % 256 % {bits: 2**bits for bits in range(9)}[fact] == 0


def _is_between(fact: tuple[int, int], value: int) -> bool:
    low, high = fact
    if low < 0 or high > 255:
        raise ValueError("not a range of bytes")
    return low <= value % 256 <= high


def _has_bits(fact: str, value: int) -> bool:
    if len(fact) != 8 or not set(fact) <= set("01?"):
        raise ValueError("not eight bits")
    return all(known in (bit, "?") for known, bit in zip(fact, f"{value % 256:08b}"))


_RULES = """Every fact must hold in every run, of programs with other `arith` ops too. Facts are about `i8` values,
            whose arithmetic wraps around."""
_CONSTANTS = "`int(number_of(op.result))` reads a constant, signed. Without `int` it is a NumPy byte, which overflows."

EXERCISES = [
    WriteAnalysis(
        "odd-or-even",
        title="Odd or even",
        difficulty="easy",
        task=f"""
            The facts are `"even"`, `"odd"` and `"either"`. The lattice and the constants are done. Add rules for
            `arith.SubI`, `arith.MulI` and `arith.OrI` (bitwise or).

            {_RULES}""",
        starter="""
            from mlirlab.extend import ForwardAnalysis, arith, number_of


            class Parity(ForwardAnalysis):
                def unknown(self, value):
                    return "either"

                def join(self, first, second):
                    return first if first == second else "either"

                def transfer(self, op, operands):
                    if isinstance(op, arith.Constant):
                        return ["odd" if number_of(op.result) % 2 else "even"]""",
        holds=_has_parity,
        programs=partial(_programs, ("subi", "muli", "ori")),
        inputs=_inputs,
        goals={
            """
            func.func @parities(%x: i8) -> (i8, i8) {
              %one = arith.constant 1 : i8
              %six = arith.constant 6 : i8
              %a = arith.muli %x, %six : i8
              %b = arith.ori %one, %x : i8
              %c = arith.muli %b, %b : i8
              %d = arith.subi %a, %c : i8
              %e = arith.subi %d, %one : i8
              %f = arith.ori %e, %a : i8
              return %d, %f : i8, i8
            }""": {"%a": "even", "%b": "odd", "%c": "odd", "%d": "odd", "%e": "even", "%f": "even"}
        },
        hints=[
            "`operands` is a list of two facts. Return a list of one, or nothing where you know nothing.",
            'One even factor is enough, even if the other is `"either"`. For `ori`, one odd operand is.',
        ],
    ),
    WriteAnalysis(
        "alignment",
        title="Alignment",
        task=f"""
            A vector load may need an offset that is a multiple of 4 or 8. Let the fact `k`, from 0 to 8, mean "a
            multiple of `2**k`": the low `k` bits are zero. So 12 has the fact 2, and 0 has the fact 8. Write the whole
            analysis, with rules for constants, `arith.AddI`, `arith.MulI` and `arith.AndI`.
            {_CONSTANTS}

            {_RULES}""",
        starter="""
            from mlirlab.extend import ForwardAnalysis, arith, number_of


            class Alignment(ForwardAnalysis):
                def unknown(self, value):
                    return 0

                def join(self, first, second):
                    return 0

                def transfer(self, op, operands):
                    return None""",
        holds=_is_multiple,
        programs=partial(_programs, ("addi", "muli", "andi")),
        inputs=_inputs,
        goals={
            """
            func.func @offsets(%x: i8, %n: i8) -> (i8, i8) {
              %c0 = arith.constant 0 : i8
              %c1 = arith.constant 1 : i8
              %c12 = arith.constant 12 : i8
              %minus16 = arith.constant -16 : i8
              %start = arith.andi %x, %minus16 : i8
              %end = scf.for %i = %c0 to %n step %c1 iter_args(%offset = %start) -> i8 : i8 {
                %next = arith.addi %offset, %c12 : i8
                scf.yield %next : i8
              }
              %scaled = arith.muli %end, %start : i8
              %again = arith.muli %scaled, %start : i8
              return %scaled, %again : i8, i8
            }""": {"%c0": 8, "%start": 4, "%offset": 2, "%end": 2, "%scaled": 6, "%again": 8}
        },
        hints=[
            "What is true both of a multiple of 16 and of a multiple of 4? That is `join`, and the rule for a sum too.",
            "In a product the zeros add up, but a byte has only eight bits.",
        ],
    ),
    WriteAnalysis(
        "unsigned-ranges",
        title="Ranges that wrap",
        task=f"""
            The built-in ranges are signed. Write unsigned ones: the fact `(low, high)`, a tuple of Python integers from
            0 to 255, says that `low <= value % 256 <= high`. Give rules for constants, `arith.AddI`, `arith.SubI` and
            `arith.MinUI` (the unsigned minimum).
            {_CONSTANTS}

            {_RULES} Feedback shows them signed: 255 as -1.""",
        starter="""
            from mlirlab.extend import ForwardAnalysis, arith, number_of


            class UnsignedRanges(ForwardAnalysis):
                def unknown(self, value):
                    return (0, 255)

                def join(self, first, second):
                    return (0, 255)

                def transfer(self, op, operands):
                    return None""",
        holds=_is_between,
        programs=partial(_programs, ("addi", "subi", "minui")),
        inputs=_inputs,
        goals={
            """
            func.func @levels(%x: i8, %p: i1) -> i8 {
              %c10 = arith.constant 10 : i8
              %c55 = arith.constant 55 : i8
              %c200 = arith.constant 200 : i8
              %capped = arith.minui %x, %c200 : i8
              %lifted = arith.addi %capped, %c55 : i8
              %cut = scf.if %p -> i8 { scf.yield %c10 : i8 } else { scf.yield %c55 : i8 }
              %level = arith.subi %lifted, %cut : i8
              return %level : i8
            }""": {"%capped": (0, 200), "%lifted": (55, 255), "%cut": (10, 55), "%level": (0, 245)}
        },
        hints=[
            "The constant 200 is read as -56, so take it `% 256`. `join` gives the smallest range that covers both.",
            "A difference is least when its second operand is greatest. If an end leaves 0 to 255, give up.",
        ],
    ),
    WriteAnalysis(
        "known-bits",
        title="Known bits",
        difficulty="hard",
        task=f"""
            LLVM follows each bit of an integer apart. A fact is a string of eight characters, the highest bit
            first, each `0`, `1` or `?`. So `"0000??01"` allows 1, 5, 9 and 13. Give rules for constants, `arith.AndI`,
            `arith.OrI` and `arith.AddI`. `f"{{n % 256:08b}}"` spells a Python integer.
            {_CONSTANTS}

            {_RULES}""",
        starter="""
            from mlirlab.extend import ForwardAnalysis, arith, number_of


            class KnownBits(ForwardAnalysis):
                def unknown(self, value):
                    return "????????"

                def join(self, first, second):
                    return "????????"

                def transfer(self, op, operands):
                    return None""",
        holds=_has_bits,
        programs=partial(_programs, ("andi", "ori", "addi")),
        inputs=_inputs,
        goals={
            """
            func.func @fields(%x: i8, %y: i8, %p: i1) -> (i8, i8, i8) {
              %c1 = arith.constant 1 : i8
              %c3 = arith.constant 3 : i8
              %c12 = arith.constant 12 : i8
              %c65 = arith.constant 65 : i8
              %field = arith.andi %x, %c12 : i8
              %tagged = arith.ori %field, %c65 : i8
              %step = scf.if %p -> i8 { scf.yield %c1 : i8 } else { scf.yield %c3 : i8 }
              %sum = arith.addi %tagged, %step : i8
              %twice = arith.addi %tagged, %c65 : i8
              %odd = arith.ori %y, %c3 : i8
              %rounded = arith.addi %odd, %c1 : i8
              return %sum, %twice, %rounded : i8, i8, i8
            }""": {
                "%tagged": "0100??01",
                "%step": "000000?1",
                "%sum": "010????0",
                "%twice": "1000??10",
                "%rounded": "??????00",
            }
        },
        hints=[
            "Think of each character as the set of bits that it allows, and try every combination.",
            "Add from the lowest bit up, and keep the set of carries that are possible. 0 + 0 + any carry carries 0.",
        ],
    ),
]
