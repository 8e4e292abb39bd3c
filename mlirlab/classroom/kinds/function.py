"""Exercises whose answer is IR."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mlirlab.analysis.entry_points import functions_of
from mlirlab.api.module import Module, ModuleFunction, definition_of, entry_of, ir_of, module_of, parse
from mlirlab.classroom.behaviour import Behaviour, Reference
from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.kinds.common import not_an_answer, unindented
from mlirlab.classroom.rules import Rule
from mlirlab.diagnostics import MLIRError, MLIRWarning
from mlirlab.ir import Function
from mlirlab.rewrite import erase_dead_ops

_HEADER = re.compile(r"^\s*\w+\.func\s+(?:public\s+)?(@[^{]*)\{", re.MULTILINE)
_PYTHON_MARKER = re.compile(r"^[ \t]*#+ (BEGIN|END) SOLUTION.*", re.MULTILINE)
# What nbgrader and otter put in place of a solution, and how to say it.
_STUBS = {
    re.compile(r"^\s*raise NotImplementedError\(\)\s*$", re.MULTILINE): "`# YOUR CODE HERE` and the `raise` below",
    re.compile(r"^\s*\.\.\.\s*$", re.MULTILINE): "the `...`",
}


@dataclass(eq=False, repr=False, kw_only=True)
class WriteFunction(Behaviour, Exercise[str]):
    """The answer is IR. It must keep the signature of the starter's function, and agree with `reference`.

    That is a Python function, which returns the results and writes to the buffers, or else the text of a module.
    """

    starter: str
    reference: Reference | str
    rules: Sequence[Rule] = ()

    @property
    def cell(self) -> str:
        return f"%%mlir --exercise {self.name}\n{unindented(self.starter)}"

    def accept(self, answer: object) -> str:
        if isinstance(answer, ModuleFunction):
            answer = module_of(answer)
        if not isinstance(answer, str | Module):
            raise not_an_answer(answer, "MLIR text or a Module")
        return _PYTHON_MARKER.sub("", str(answer))

    def check(self, answer: str) -> Iterator[Finding]:
        for stub, description in _STUBS.items():
            if stub.search(answer):
                yield Finding("Is answered", False, f"write your MLIR in place of {description}")
                return
        wanted = self._declaration()
        name = wanted.__name__
        valid = Finding("Is valid IR", None)
        yield valid
        try:
            with warnings.catch_warnings(record=True, action="always", category=MLIRWarning) as caught:
                module = parse(answer)
            function = module[name]
        except MLIRError as error:
            yield replace(valid, passed=False, error=error)
            return
        if definition_of(function).function_type != definition_of(wanted).function_type:
            yield Finding(f"Keeps the signature `{wanted!r}`", False, f"found `{function!r}`")
            return
        yield replace(valid, passed=True)
        for record in caught:
            if isinstance(record.message, MLIRWarning):
                yield Finding("Draws no warning", False, "it may run here, but not in a compiler", record.message)
        reference = parse(self.reference)[name] if isinstance(self.reference, str) else self.reference
        yield from self._check_behaviour(function, reference)
        if self.rules:
            yield Finding("Has the required structure", None)
            live = _live_part(module, name)
            for rule in self.rules:
                yield from rule.check(live)

    def _check_behaviour(self, function: ModuleFunction, reference: Reference) -> Iterator[Finding]:
        return self.compare(function, reference, "Gives the right answers")

    def _declaration(self) -> ModuleFunction:
        """The starter's function. If the starter is broken, the last public header in it."""
        try:
            return entry_of(parse(self.starter))
        except MLIRError:
            module = parse(f"func.func private {_HEADER.findall(self.starter)[-1]}")
            (name,) = functions_of(ir_of(module))
            return module[name]


class FixIR(WriteFunction):
    """Like WriteFunction, with a starter that is complete but wrong. It need not parse, except for its signature."""


def _live_part(module: Module, entry: str) -> Module:
    """What a call of `entry` runs, in one function: a rule is neither met by dead code nor dodged by a helper."""
    root = ir_of(module).clone()
    for op in root.walk():
        if isinstance(op, Function):
            op.update(sym_visibility="public" if op.sym_name == entry else "private")
    root = ir_of(Module(root).apply("inline")).clone()
    erase_dead_ops(root)
    return Module(root).apply("symbol-dce")
