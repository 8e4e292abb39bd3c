"""Reads a pipeline in mlir-opt's syntax, and runs it."""

import re
from collections.abc import Callable, Iterator
from inspect import Parameter
from pathlib import Path
from traceback import extract_tb
from typing import NamedTuple, get_args, get_origin

from mlirlab.caps import limits
from mlirlab.diagnostics import InternalError, Location, MLIRError, Source, did_you_mean
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Op, verify
from mlirlab.passes.anchors import ANY, anchored_ops, check_anchor, modules_around
from mlirlab.passes.registry import Pass, all_passes
from mlirlab.rewrite import Journal

_PACKAGE = str(Path(__file__).parent.parent)
_TOKEN = re.compile(
    r"""
    (?:--?)? (?P<name> \w[\w.-]* ) \s*                    # a pass or an anchor, perhaps written as a flag
    (?: (?P<nest> \( )                                    # then the start of what the anchor holds,
      | \{ (?P<options> (?: [^{}] | \{[^{}]*\} )* ) \}    # or options, in which a list may have braces too
    )?
    | [^\s,]                                              # anything else: a closing parenthesis, or a mistake
    """,
    re.VERBOSE,
)
_OPTION = re.compile(r"(?P<key>[^\s=]+)(?:\s*=\s*(?P<value>(?:,\s*|\S)*))?")
_BOOLEANS = {None: True, "true": True, "1": True, "false": False, "0": False}  # None is an option with no `=`


class Step(NamedTuple):
    """One pass with its options. `text` is how the pipeline spelled them."""

    definition: Pass
    options: dict[str, object]
    text: str
    location: Location
    anchors: tuple[str, ...] = ()  # the names of the ops that lead from the module to those that it runs on


class _Nest(NamedTuple):
    """An anchor whose parenthesis is still open."""

    name: str
    location: Location


def parse_pipeline(text: str, depth: int = 0) -> list[Step]:
    """Named pipelines are expanded; `depth` is how many of them this text stands in."""
    source = Source(text, "pipeline")
    steps: list[Step] = []
    open_nests: list[_Nest] = []
    for token in _TOKEN.finditer(text):
        location, name = Location(source, token.start()), token["name"]
        if token["nest"]:
            check_anchor(name, location)
            open_nests.append(_Nest(name, location))
        elif token[0] == ")" and open_nests:
            open_nests.pop()
        elif name is None:
            raise MLIRError(f"expected a pass, found '{token[0]}'", location)
        elif (name := _spelled_as_registered(name)) not in all_passes():
            raise MLIRError(f"there is no pass named {name}", location, hint=did_you_mean(name, all_passes()))
        elif token["options"] is None and text.startswith("{", token.end()):
            raise MLIRError("this '{' is never closed", Location(source, token.end()))
        else:
            definition = all_passes()[name]
            options = _options(definition, source, token)
            anchors = _anchors(open_nests)
            if not isinstance(definition.body, str):
                steps.append(Step(definition, options, token[0].strip().lstrip("-"), location, anchors))
            elif depth > limits.nesting:
                raise limits.exceeded("nesting", f"the pipeline {name} contains itself", location)
            else:
                expanded = parse_pipeline(definition.body, depth + 1)
                steps += [step._replace(anchors=anchors + step.anchors) for step in expanded]
    if open_nests:
        raise MLIRError("this '(' is never closed", open_nests[-1].location)
    return steps


def _anchors(open_nests: list[_Nest]) -> tuple[str, ...]:
    """An outermost `builtin.module` or `any` is the module itself."""
    names = tuple(nest.name for nest in open_nests)
    return names[1:] if names and names[0] in (ModuleOp.name, ANY) else names


def _spelled_as_registered(name: str) -> str:
    return name if name in all_passes() else name.replace("_", "-")


def _options(definition: Pass, source: Source, token: re.Match[str]) -> dict[str, object]:
    known = definition.options
    given: dict[str, object] = {}
    written = _OPTION.finditer(source.text, *token.span("options")) if token["options"] else ()
    for option in written:
        key, location = option["key"], Location(source, option.start())
        if key not in known:
            hint = did_you_mean(key, known) or f"its options: {', '.join(known) or 'none'}"
            raise MLIRError(f"{definition.name} has no option {key}", location, hint=hint)
        try:
            given[known[key].name] = _value(option["value"], _type_of(known[key]))
        except (KeyError, ValueError):
            wanted = {bool: "true or false", int: "an integer"}.get(known[key].annotation, "a list such as 4,8")
            raise MLIRError(f"expected {wanted} for {key}, found '{option['value'] or ''}'", location) from None
    for key, parameter in known.items():
        if parameter.default is Parameter.empty and parameter.name not in given:
            raise MLIRError(
                f"{definition.name} needs the option {key}",
                Location(source, token.start()),
                hint=f"write {definition.name}{{{key}=...}}",
            )
    return given


def _type_of(option: Parameter) -> object:
    return type(option.default) if option.annotation is Parameter.empty else option.annotation


def _value(text: str | None, annotation: object) -> object:
    if annotation is bool:
        return _BOOLEANS[text]
    text = (text or "").strip("\"'{}[], ")
    if get_origin(annotation) is tuple:
        items = text.split(",") if text else []
        return tuple(_value(item, get_args(annotation)[0]) for item in items)
    if annotation is int:
        return int(text)
    return float(text) if annotation is float else text


def run_steps(
    module: ModuleOp,
    steps: list[Step],
    check_symbols: bool = True,
    new_journal: Callable[[], Journal] = Journal,
    verify_each: bool = True,
) -> Iterator[tuple[Step, Journal]]:
    """Change `module` in place, pausing after each pass. The verifier checks the work of each, or of the last."""
    for step in steps:
        name = step.definition.name
        try:
            journal = new_journal()
            run_step(step, module, journal)
        except MLIRError as error:
            error.location = error.location or step.location
            raise
        except Exception as error:
            if not step.definition.is_builtin:
                raise _users_error(name, error) from None
            raise InternalError(f"the pass {name} failed ({type(error).__name__}: {error})", module.location) from error
        try:
            if verify_each or step is steps[-1]:
                verify(module, check_symbols)
        except MLIRError as error:
            error.message = f"the pass {name} left invalid IR: {error.message}"
            raise
        forget_numbers(module)
        yield step, journal


def run_step(step: Step, root: Op, journal: Journal) -> None:
    function = step.definition.body
    assert not isinstance(function, str), "named pipelines have been expanded"
    roots = anchored_ops(root, step.anchors, journal)
    if step.definition.whole_module:
        roots = modules_around(roots, journal)
    for anchored in roots:
        function(anchored, journal, **step.options)


def _users_error(name: str, error: Exception) -> MLIRError:
    """A mistake in a pass of the user's own, with the line of their Python that made it."""
    frames = [frame for frame in extract_tb(error.__traceback__) if not frame.filename.startswith(_PACKAGE)]
    where = f"in {frames[-1].name}, line {frames[-1].lineno}: {frames[-1].line}" if frames else None
    return MLIRError(f"the pass {name} raised {type(error).__name__}: {error}", hint=where)


def forget_numbers(module: ModuleOp) -> None:
    """%7 is a position, not a name: let the printer count again."""
    for op in module.walk():
        for result in op.results:
            if result.name and result.name[0].isdigit():
                result.name = None
