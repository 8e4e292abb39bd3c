"""Tutorial 17. The proofs run no program: they hold each rule against all the bytes that its operands' facts allow."""

import re
from functools import cache
from itertools import product

import numpy as np
from answers import as_answer, solution

import mlirlab
from lessons.t15_dialect import with_swaps
from mlirlab.extend import arith, walk

MISTAKES = {
    "odd-or-even": (' and "either" not in operands', "", "but in one run its value is"),
    "alignment": ("min(sum(operands), 8)", "max(operands)", "it finds `4` for `%scaled`, but should find `6`"),
    "unsigned-ranges": ("low >= 0 and high <= 255", "low >= 0", "none of the task's facts"),
    "known-bits": ("{total // 2 for total in sums}", "{min(sums) // 2}", "but in one run its value is"),
}

_BYTES = np.arange(256)
_MEANINGS = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "minui": np.minimum,
    "maxui": np.maximum,
}


@cache
def _ops():
    lines = [f"%c{n} = arith.constant {n} : i8" for n in _BYTES]
    lines += [f"%{name} = arith.{name} %a, %b : i8" for name in _MEANINGS]
    module = mlirlab.parse("\n".join(["func.func @f(%a: i8, %b: i8) {", *lines, "return }"]))
    ops = [op for op in walk(module) if op.results]
    return ops[:256], ops[256:]


def _is_sound(analysis, facts, allowed):
    """`allowed(fact)` is a mask of the bytes."""
    constants, others = _ops()

    def admits(found, numbers):
        return found is None or allowed(found[0])[numbers].all()

    if not allowed(analysis.unknown(constants[0].result)).all():
        return False
    if not all(
        isinstance(op, arith.Constant) and admits(analysis.transfer(op, []), n) for n, op in enumerate(constants)
    ):
        return False
    for first, second in product(facts, repeat=2):
        a, b = _BYTES[allowed(first)], _BYTES[allowed(second)]
        if not admits([analysis.join(first, second)], np.concatenate([a, b])):
            return False
        for op, meaning in zip(others, _MEANINGS.values()):
            if not admits(analysis.transfer(op, [first, second]), meaning.outer(a, b) % 256):
                return False
    return True


def _is_right_with(facts, allowed):
    def is_right(exercise, text):
        analysis, model = (as_answer(exercise, written)() for written in (text, solution(exercise.name)))
        names, source = re.search(r"(?s)Here it must find (.*?):\n\n```mlir\n(.*)```", exercise.prompt).groups()
        function = mlirlab.parse(source)[re.search(r"@(\w+)", source)[1]]
        found, wanted = function.analyze(analysis), function.analyze(model)
        is_precise = all(found[name] == wanted[name] for name in re.findall(r"%\w+", names))
        return is_precise and _is_sound(analysis, facts, cache(allowed))

    return is_right


def _matching(bits):
    return np.array([bool(re.fullmatch(bits.replace("?", "."), f"{n:08b}")) for n in _BYTES])


_RANGES = [(low, high) for low, high in product((0, 1, 2, 127, 128, 254, 255), repeat=2) if low <= high]
_BITS = ["".join(bits) * 4 for bits in product("01?", repeat=2)] + ["0000000?", "?0000001", "1111?111", "01?0?110"]
_MUTATE = with_swaps("min max", "first second", "a_low a_high", "b_low b_high", "odd even either", "SubI MulI OrI")
METHODS = {
    "odd-or-even": (
        _MUTATE,
        _is_right_with(["even", "odd", "either"], lambda fact: ["odd", "even", "either"].index(fact) != _BYTES % 2),
    ),
    "alignment": (_MUTATE, _is_right_with(range(9), lambda fact: _BYTES % 2**fact == 0)),
    "unsigned-ranges": (_MUTATE, _is_right_with(_RANGES, lambda fact: (fact[0] <= _BYTES) & (fact[1] >= _BYTES))),
    "known-bits": (_MUTATE, _is_right_with(_BITS, _matching)),
}
