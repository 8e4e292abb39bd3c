"""Finds random inputs that are as wide and as unequal as the reference accepts.

Nothing in the IR says which argument is an index or which sizes must agree, so this asks the reference: it starts
from tame inputs, and keeps each widening after which the run still ends well.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, combinations, cycle, islice, product
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import DYNAMIC, IndexType, IntegerType, Op, ShapedType, element_of, i1
from mlirlab.logs import tolerance
from mlirlab.logs.answers import Answer, Runner, is_fault
from mlirlab.logs.meter import OutOfSteps
from mlirlab.logs.recipes import Axis, Integers, Recipe, as_weights, dynamic_axes, integer_positions
from mlirlab.rewrite.constants import constant_of
from mlirlab.runtime.arguments import passed_element
from mlirlab.runtime.random_inputs import RANDOM_SIZE
from mlirlab.runtime.run import guarded

_TAME = Integers.COUNTS, Integers.SIZE, Integers.BITS, Integers.ONE, Integers.ZERO
_NARROW = Integers.MODEST, Integers.SHIFTS
_WIDE = Integers.EXTREME, Integers.WHOLE, *_NARROW
_UNEQUAL_SIZES = 5, 7, 6, 9, 8, 11
_LARGE_SIZES = 35, 19, 13, 22, 17, 11  # past the usual tiles and vectors, and not multiples of them
_MOST_TRIES = 120  # in each search
_FIRST_STEPS = 200_000  # for a run on inputs that may be no good
_SPARE_STEPS = 5000
_CHEAP = 2000  # in scalar steps
_EXTRA_SETS = 8  # of each kind, for a cheap function: an argument that is one number needs many draws
_LONGEST = 1000  # of the axes whose length an integer is given, as it may be the bound of a loop
_LONG_COUNTS = [137], [67], [37], [19]  # more than one of the usual blocks, and no multiple of it
_MOST_LANDMARKS = 18  # that get a set to themselves
_ENOUGH_VARIETY = 0.25
_FLOAT_SPREAD = 8


class InputSet(NamedTuple):
    answer: Answer  # the reference's, which holds the inputs too
    is_wide: bool = False  # whether a program in narrower types may rightly answer otherwise


def random_input_sets(runner: Runner, seed: int) -> list[InputSet]:
    """The tamest set comes first. Raises MLIRError if the function runs on none."""
    return _Search(runner, seed).input_sets()


class _Search:
    def __init__(self, runner: Runner, seed: int) -> None:
        self._runner, self._rng = runner, np.random.default_rng(seed)
        self._axes, self._integers = dynamic_axes(runner.types), integer_positions(runner.types)
        self._recipe, self._tame = self._first_answer()
        self._avoid_overflow()
        self._vary_floats()

    def input_sets(self) -> list[InputSet]:
        if not self._runner.types:
            return [InputSet(self._tame)]
        found = [*self._small_floats(), InputSet(self._tame)]
        largest = self._recipe, self._tame
        for recipe in self._unequal_sizes():
            if answer := self._try(recipe, growth=1000):
                found.append(InputSet(answer))
                largest = recipe, answer
        cost = self._tame.scalar_steps
        draws = _EXTRA_SETS if cost < _CHEAP else 1
        if self._integers:
            found += self._lengths(*largest)
            signs = replace(self._recipe, integers=dict.fromkeys(self._integers, Integers.SIGNS))
            found += self._more(signs, draws, is_wide=True)
        for kinds in (_WIDE, _NARROW) if self._integers else ():
            recipe, answer = self._widen_integers(kinds)
            if answer:
                found.append(InputSet(answer, is_wide=True))
                found += self._more(recipe, draws - 1, is_wide=True)
                found += self._corners(recipe) if cost < _CHEAP else []
                found += self._thresholds(recipe, one_by_one=cost < _CHEAP) if kinds is _WIDE else []
        found += self._more(self._recipe, draws - 1, is_wide=False)
        found += self._large_floats()
        if len(found) == 1:
            found += self._more(self._recipe, 1, is_wide=False)
        return found

    def _draw(self, recipe: Recipe) -> list[object]:
        with guarded(self._runner.function):
            return recipe.draw(self._runner.types, self._rng)

    def _first_answer(self) -> tuple[Recipe, Answer]:
        """One without a warning if there is any, since a value that MLIR leaves undefined is no fair test."""
        suspect, slow, failure = None, None, None
        for recipe in islice(self._tame_recipes(), _MOST_TRIES):
            try:
                answer = self._runner.run(self._draw(recipe), _FIRST_STEPS if self._integers else math.inf)
            except OutOfSteps:
                if slow:  # twice, so it is the function that is slow
                    break
                slow = recipe
            except MLIRError as error:
                if not is_fault(error):
                    raise
                failure = failure or error
            else:
                if not answer.flaws:
                    return recipe, answer
                suspect = suspect or (recipe, answer)
                if recipe.sizes != suspect[0].sizes:  # no range of numbers helped
                    break
        if suspect:
            return suspect
        if slow:
            return slow, self._runner.run(self._draw(slow), 100 * _FIRST_STEPS)
        assert failure is not None
        raise failure

    def _tame_recipes(self) -> Iterator[Recipe]:
        """A `?` may have to equal a static size of another argument."""
        shaped = (type for type in self._runner.types if isinstance(type, ShapedType))
        static = (size for type in shaped for size in type.shape if size != DYNAMIC)
        choices = list(dict.fromkeys([RANDOM_SIZE, *static, 16, 1])) if self._axes else [RANDOM_SIZE]
        for size in choices:
            sizes = dict.fromkeys(self._axes, size)
            yield Recipe(sizes)
            yield Recipe(sizes, floats=np.abs)
            for kind in _TAME if self._integers else ():
                yield Recipe(sizes, dict.fromkeys(self._integers, kind))
        for mixed in product(choices, repeat=len(self._axes)):
            if len(set(mixed)) > 1:
                yield Recipe(dict(zip(self._axes, mixed)))

    def _try(self, recipe: Recipe, growth: int = 30) -> Answer | None:
        """The answer, if the run ends as well as the tame one, and takes at most `growth` times as long."""
        try:
            answer = self._runner.run(self._draw(recipe), growth * self._tame.meter.steps + _SPARE_STEPS)
        except MLIRError:
            return None
        if answer.flaws > self._tame.flaws or (answer.is_empty and not self._tame.is_empty):
            return None
        return answer if answer.scalar_steps <= growth * self._tame.scalar_steps + 100 * _SPARE_STEPS else None

    def _more(self, recipe: Recipe, count: int, is_wide: bool) -> list[InputSet]:
        answers = (self._try(recipe) for _ in range(count))
        return [InputSet(answer, is_wide) for answer in answers if answer]

    def _corners(self, recipe: Recipe) -> list[InputSet]:
        """A few draws of a single number are likely to miss the ends of its range."""
        widest = [position for position, kind in recipe.integers.items() if kind is Integers.EXTREME]
        found = []
        for end in (Integers.LOWEST, Integers.HIGHEST) if widest else ():
            corner = replace(recipe, integers={**recipe.integers, **dict.fromkeys(widest, end)})
            found += self._more(corner, 1, is_wide=True)
        return found

    def _lengths(self, recipe: Recipe, answer: Answer) -> list[InputSet]:
        """An integer may be an index, a length or a count. Tame ones would reach only the first elements or trips."""
        sizes = {size for value in answer.inputs if isinstance(value, np.ndarray) for size in value.shape}
        longest_first = sorted((size for size in sizes if RANDOM_SIZE < size <= _LONGEST), reverse=True)[:4]
        recipe = replace(recipe, integers=dict.fromkeys(self._integers, Integers.LANDMARKS))
        found = []
        indices, lengths = [range(size) for size in longest_first], [[size] for size in longest_first]
        for choices, growth in ((indices, 1000), (lengths, 1000), (_LONG_COUNTS, 30)):
            answers = (self._try(replace(recipe, landmarks=landmarks), growth) for landmarks in choices)
            found += [InputSet(fit, is_wide=True) for fit in islice(filter(None, answers), 1)]
        return found

    def _thresholds(self, recipe: Recipe, one_by_one: bool) -> list[InputSet]:
        """`<` and `<=` differ on a single number, which no random draw is likely to hit."""
        constants = _compared_constants(self._tame.meter.reached_ops())
        landmarks = [number + step for number in constants for step in (-1, 0, 1)]
        wide = [position for position, kind in recipe.integers.items() if kind in _WIDE]
        if not (landmarks and wide):
            return []
        recipe = replace(recipe, integers={**recipe.integers, **dict.fromkeys(wide, Integers.LANDMARKS)})
        choices = [landmarks, *([number] for number in landmarks[:_MOST_LANDMARKS] if one_by_one)]
        return [found for chosen in choices for found in self._more(replace(recipe, landmarks=chosen), 1, is_wide=True)]

    def _avoid_overflow(self) -> None:
        """Which sums overflow depends on their order, which a pass is free to change."""
        if not _is_finite(self._tame) and self._recipe.floats is None:
            recipe = replace(self._recipe, floats=as_weights)
            if (answer := self._try(recipe)) and _is_finite(answer):
                self._recipe, self._tame = recipe, answer

    def _vary_floats(self) -> None:
        """An answer of zeros or NaNs hides faults. The function may want positive numbers, or a mask with zeros."""
        if tolerance.variety(self._tame.produced) >= _ENOUGH_VARIETY or not self._runner.types:
            return
        reshapings: list[Callable[[np.ndarray], np.ndarray]] = [
            np.abs,
            lambda x: np.where(x > 0.5, x, 0),
            lambda x: np.abs(x) / 4 + 0.125,
        ]
        for floats in reshapings:
            recipe = replace(self._recipe, floats=floats)
            answer = self._try(recipe)
            if answer and tolerance.variety(answer.produced) > 1.5 * tolerance.variety(self._tame.produced):
                self._recipe, self._tame = recipe, answer

    def _small_floats(self) -> list[InputSet]:
        """A deep network is chaotic if its weights are as large as its inputs. Rounding then drowns small faults."""
        if self._recipe.floats is as_weights or not self._hangs_on_rounding(self._tame):
            return []
        reshape = self._recipe.floats or np.asarray
        answer = self._try(replace(self._recipe, floats=lambda x: as_weights(reshape(x))))
        if answer is None or tolerance.variety(answer.produced) < tolerance.variety(self._tame.produced) / 2:
            return []
        return [InputSet(answer)]

    def _large_floats(self) -> list[InputSet]:
        """These get past a clamp. They are no fair test where they overflow, or make the answer hang on rounding."""
        if not any(tolerance.is_float_array(value) for value in self._tame.inputs):
            return []
        reshape = self._recipe.floats or np.asarray
        answer = self._try(replace(self._recipe, floats=lambda x: reshape(x) * _FLOAT_SPREAD))
        if answer is None or not _is_finite(answer) or self._hangs_on_rounding(answer):
            return []
        return [InputSet(answer, is_wide=True)]

    def _hangs_on_rounding(self, answer: Answer) -> bool:
        eps = max((tolerance.epsilon(x.dtype) for x in answer.inputs if tolerance.is_float_array(x)), default=0)
        if not eps:
            return False
        try:
            jiggled = [tolerance.jiggled(value, eps, self._rng) for value in answer.inputs]
            nearby = self._runner.run(jiggled, 2 * answer.meter.steps).outputs
        except MLIRError:
            return True
        outputs = answer.outputs.items()
        return any(tolerance.compare(name, old, nearby[name], eps, None, None, lambda *_: 0) for name, old in outputs)

    def _unequal_sizes(self) -> Iterator[Recipe]:
        if not self._axes:
            return
        groups = self._free_groups()
        ranks = [sum(position == owner for position, _ in self._axes) for owner, _ in self._axes]
        second = _LARGE_SIZES if max(ranks) <= 2 else _UNEQUAL_SIZES[::-1]
        for choices in (_UNEQUAL_SIZES, second) if groups else ():
            sizes = {axis: size for group, size in zip(groups, cycle(choices)) for axis in group}
            yield replace(self._recipe, sizes={**self._recipe.sizes, **sizes})

    def _free_groups(self) -> list[tuple[Axis, ...]]:
        """The smallest groups of axes that can change their size together, while the others keep theirs."""
        groups: list[tuple[Axis, ...]] = []
        left = list(self._axes)
        tried: set[tuple[Axis, ...]] = set()
        while left and len(tried) < _MOST_TRIES:
            for group in _candidate_groups(left):
                if group in tried or len(tried) >= _MOST_TRIES:
                    continue
                tried.add(group)
                if self._can_resize(group):
                    groups.append(group)
                    left = [axis for axis in left if axis not in group]
                    break
            else:
                break
        if left and self._can_resize(tuple(left)):
            groups.append(tuple(left))
        return groups

    def _can_resize(self, group: tuple[Axis, ...]) -> bool:
        """It must manage both ways: a buffer that is only written may be larger than its source, but not smaller."""
        old = self._recipe.sizes
        grown = {axis: size + 1 if axis in group else size for axis, size in old.items()}
        if not self._try(replace(self._recipe, sizes=grown)):
            return False
        others_grown = {axis: size if axis in group else size + 1 for axis, size in old.items()}
        all_grown = {axis: size + 1 for axis, size in old.items()}
        if self._try(replace(self._recipe, sizes=others_grown)):
            return True
        return not self._try(replace(self._recipe, sizes=all_grown))  # then some other axis cannot change at all

    def _widen_integers(self, kinds: tuple[Integers, ...]) -> tuple[Recipe, Answer | None]:
        """All at once if that works. Otherwise each argument in turn takes the first of `kinds` that does."""

        def ladder(position: int) -> tuple[Integers, ...]:
            is_index = isinstance(passed_element(self._runner.types[position]), IndexType)
            return _NARROW if is_index else kinds

        recipe = replace(self._recipe, integers={position: ladder(position)[0] for position in self._integers})
        if answer := self._try(recipe):
            return recipe, answer
        recipe = self._recipe
        for position in self._integers[: _MOST_TRIES // len(kinds)]:
            for kind in ladder(position):
                wider = replace(recipe, integers={**recipe.integers, position: kind})
                if found := self._try(wider):
                    recipe, answer = wider, found
                    break
        return recipe, answer


def _is_finite(answer: Answer) -> bool:
    return all(np.isfinite(tolerance.widened(x)).all() for x in answer.outputs.values() if tolerance.is_float_array(x))


def _compared_constants(ops: Iterable[Op]) -> list[int]:
    """The integers that these ops compare something with. An index is mostly compared with the bound of a loop."""
    found: dict[int, None] = {}
    for op in ops:
        if len(op.operands) == 2 and [element_of(result.type) for result in op.results] == [i1]:
            for operand in op.operands:
                value = constant_of(operand) if isinstance(element_of(operand.type), IntegerType) else None
                if value is not None and np.size(value):
                    found[int(np.asarray(value).flat[0])] = None
    return [number for number in found if abs(number) < 2**62]


def _candidate_groups(axes: list[Axis]) -> Iterator[tuple[Axis, ...]]:
    """Small groups first, but those of one dimension in every argument before the many pairs and triples."""
    by_dimension: dict[int, list[Axis]] = {}
    for axis in axes:
        by_dimension.setdefault(axis[1], []).append(axis)
    whole = (tuple(group) for group in by_dimension.values())
    if len(axes) <= 8:
        return chain.from_iterable(combinations(axes, count) for count in range(1, len(axes)))
    return chain(combinations(axes, 1), whole, combinations(axes, 2), combinations(axes, 3))
