"""What is being reduced: a program, with inputs for the functions that Python calls."""

import hashlib
import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mlirlab.analysis.entry_points import entry_candidates, find_function
from mlirlab.diagnostics import MLIRError, MLIRWarning
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import CONSTANT, Function, Op, Value
from mlirlab.logs.answers import Answer, Runner
from mlirlab.logs.input_sets import random_input_sets
from mlirlab.reading import read_module
from mlirlab.reduction.first_values import FirstValues
from mlirlab.syntax.printer import Printer

Inputs = Sequence[object]


@dataclass(frozen=True)
class Case:
    """It is its text, so that what is tested is just what the user gets."""

    text: str
    calls: Mapping[str, Inputs] = field(default_factory=dict)  # by function; there are none if nothing can run
    grid: Sequence[int] | None = None
    constants: Sequence[int] | None = None

    @cached_property
    def root(self) -> ModuleOp:
        """Raises MLIRError if it does not verify."""
        return read_quietly(self.text)

    @cached_property
    def ops(self) -> list[Op]:
        """Those that the text shows, in its order. The body of a named linalg op is not among them."""
        printer = Printer()
        printer.file(self.root)
        return [op for op in self.root.walk() if op in printer.lines and op is not self.root]

    @property
    def lines(self) -> int:
        return self.text.count("\n")

    @cached_property
    def size(self) -> tuple[int, int]:
        """An op that has become a constant is a step forward, though the program has as many lines."""
        return sum(not op.has(CONSTANT) for op in self.ops), len(self.ops)

    @cached_property
    def suspicions(self) -> int:
        return sum(len(list(op.suspicions())) for op in self.ops)

    @property
    def digest(self) -> bytes:
        digest = hashlib.blake2b(repr((self.text, list(self.calls))).encode())
        for inputs in self.calls.values():
            for array in map(np.asarray, inputs):
                digest.update(repr(array.shape).encode() + array.tobytes())
        return digest.digest()

    def function(self, name: str | None) -> Function:
        return find_function(self.root, name)

    def runner(self, name: str) -> Runner:
        return Runner(self.function(name), self.grid, self.constants)

    def run(self, budget: float = math.inf) -> dict[str, Answer]:
        """Raises MLIRError if a call fails, or if MLIR does not say what its answer is."""
        answers = {name: self.runner(name).run(inputs, budget) for name, inputs in self.calls.items()}
        for answer in answers.values():
            require_defined(answer)
        return answers

    @cached_property
    def first_values(self) -> dict[Value, np.ndarray]:
        watcher = FirstValues()
        for name, inputs in self.calls.items():
            watcher.watch(self.function(name), inputs, self.grid, self.constants)
        return watcher.values

    def entries(self) -> list[str]:
        return [function.sym_name for function in entry_candidates(self.root)]

    def with_calls(self, entry: str | None, inputs: Inputs | None, seed: int) -> "Case":
        """On these inputs, or else on random ones: then a function with no well-defined answer is not called."""
        if inputs is not None:
            name = find_function(self.root, entry).sym_name
            answer = self.runner(name).run(inputs)
            require_defined(answer)
            return replace(self, calls={name: answer.inputs})
        calls = {}
        for name in [self.function(entry).sym_name] if entry else self.entries():
            with suppress(MLIRError):
                answer = random_input_sets(self.runner(name), seed)[0].answer
                require_defined(answer)
                calls[name] = answer.inputs
        return replace(self, calls=calls)


def read_quietly(text: str) -> ModuleOp:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MLIRWarning)
        return read_module(text)


def require_defined(answer: Answer) -> None:
    """No compiler is to blame for what it makes of undefined behaviour."""
    if answer.warnings:
        warning = answer.warnings[0]
        raise MLIRError(f"the program's behaviour is undefined: {warning.message}", warning.location, hint=warning.hint)
    if answer.flaws:
        raise MLIRError("on these inputs the program has an index out of range, or an overflow that it rules out")
