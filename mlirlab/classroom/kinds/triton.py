"""Exercises whose answer is a `@triton.jit` function, which is graded by its IR."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mlirlab.api.frontends import from_triton
from mlirlab.api.module import Module, definition_of, entry_of, ir_of, parse
from mlirlab.classroom.behaviour import SEED, Behaviour, Reference
from mlirlab.classroom.findings import Finding, Listing
from mlirlab.classroom.kinds.common import unwrapped
from mlirlab.classroom.kinds.python import PythonExercise
from mlirlab.classroom.rules import Rule, measures_at_most
from mlirlab.diagnostics import Location, MLIRError

_COMPILES = "Triton compiles it"


class Compiled(NamedTuple):
    """Text keeps the IR alone. With the ops' places, an error quotes the student's Python."""

    text: str
    locations: list[Location | None]

    def module(self) -> Module:
        module = parse(self.text)
        for op, location in zip(ir_of(module).walk(), self.locations, strict=True):
            op.location = location
        return module


@dataclass(eq=False, repr=False, kw_only=True)
class WriteTriton(Behaviour, PythonExercise[Compiled | MLIRError]):
    """The kernel is compiled once, with `constexprs` and for the dtypes of the first of `inputs`, and run on `grid`.

    It must write what `reference` does. `most_bytes` limits the `cost().bytes` of the largest input.
    """

    reference: Reference
    constexprs: Mapping[str, object] = field(default_factory=dict)
    most_bytes: int | None = None
    rules: Sequence[Rule] = ()

    def __post_init__(self) -> None:
        if not (self.inputs and self.grid):
            raise MLIRError(f"{self.name} needs inputs= and grid=, since a pointer has no size")
        super().__post_init__()

    @property
    def cell(self) -> str:
        return f"%%needs triton\n{super().cell}"

    def accept(self, answer: object) -> Compiled | MLIRError:
        """It is compiled here, so that the process that grades need not import Triton."""
        assert self.inputs
        examples = next(iter(self.inputs(np.random.default_rng(SEED))))
        try:
            module = from_triton(answer, *examples, **self.constexprs)
        except MLIRError as error:
            return error
        return Compiled(str(module), [op.location for op in ir_of(module).walk()])

    def check(self, answer: Compiled | MLIRError) -> Iterator[Finding]:
        if isinstance(answer, MLIRError):
            yield Finding(_COMPILES, False, error=answer)
            return
        module = answer.module()
        yield Finding(_COMPILES, True, listings=(Listing("its IR", unwrapped(module)),))
        for finding in self.compare(entry_of(module), self.reference, "Gives the right answers"):
            yield finding
        if finding.passed and self.most_bytes is not None:
            yield from measures_at_most(self.most_bytes, "bytes loaded and stored", self._bytes_moved).check(module)
        for rule in self.rules:
            yield from rule.check(module)

    def _bytes_moved(self, module: Module) -> int:
        assert self.grid
        kernel = entry_of(module)
        largest = self.calls(definition_of(kernel).function_type.inputs, None)[-1]
        return kernel.cost(*largest, grid=tuple(map(int, self.grid(*largest)))).bytes
