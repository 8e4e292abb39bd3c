"""Finds the bug again that the check of a log has found, by running the compiler on what the guilty pass was given."""

from collections.abc import Iterator

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.func import Func
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.stand_ins import StandIns
from mlirlab.logs.verdict import SAME, SOURCE, Check
from mlirlab.reduction.bugs import Bug, Call, find_bug
from mlirlab.reduction.case import Case
from mlirlab.reduction.compilers import Compiler, compiler_named
from mlirlab.reduction.symptoms import Tolerances
from mlirlab.syntax import to_text


def needs_tool(check: Check) -> bool:
    """Nothing in a file says which compiler printed it."""
    return check.log.tool is None and check.log[0].journal is None


def bug_of_check(check: Check, tool: str | None, passes: str | None) -> Bug:
    if check.divergence is None:
        raise MLIRError(f"there is no bug to report. {check.headline}")
    if tool is None and needs_tool(check):
        hint = "name it, as in tool='mlir-opt' or --tool mlir-opt"
        raise MLIRError("the log does not say which compiler printed it", hint=hint)
    compiler, request = compiler_named(tool or check.log.tool), check.request
    call = Call(check.divergence.entry, check.divergence.inputs)
    stand_ins, obstacle = StandIns(check.log, request.seed), None
    assembler = Assembler([snapshot.dump for snapshot in check.log], check.log.pool, stand_ins.put_in)
    if check.last_same == SOURCE and request.source is None:
        raise MLIRError("no snapshot has the right answer, so there is nothing to reduce", hint="pass the source too")
    for start, pipeline in _starts(check, compiler, passes):
        try:
            root = request.source if request.source and start == SOURCE else check.log[start].require_ir(assembler)
            case = Case(to_text(root), grid=request.grid, constants=request.constants)
            return find_bug(compiler, pipeline, case, call, Tolerances(request.rtol, request.atol))
        except MLIRError as error:
            obstacle = obstacle or error
    reason = obstacle.message if obstacle else "the log does not say how the pass is spelled in a pipeline"
    hint = "give the passes and flags that the log was printed with, or reduce the compiler's input file"
    raise MLIRError(f"{compiler.name} does not repeat what the log shows: {reason}", hint=hint)


def _starts(check: Check, compiler: Compiler, passes: str | None) -> Iterator[tuple[int, str]]:
    """Where to begin and with which passes; the shortest way to the bug first."""
    assert check.first_divergence is not None
    log, before = check.log, check.last_same
    between = log[max(before, 0) : check.first_divergence + 1]
    ran = between[:-1] if between[0].header.before else log[before + 1 : check.first_divergence + 1]
    headers = [each.header for each in ran]
    named = dict.fromkeys(f"{each.argument}{{{each.options}}}" if each.options else each.argument for each in headers)
    guilty = ",".join(named)
    if compiler.has_passes and passes is None and all(header.argument for header in headers):
        yield before, guilty
        yield before, f"{Func.name}({guilty})"  # a pass on any kind of function cannot be given as a flag
    if compiler.has_passes and passes is not None:
        yield before, passes
    if passes is not None or log.pipeline or not compiler.has_passes:
        first = next((index for index, mark in enumerate(check.marks[: before + 1]) if mark.status == SAME), SOURCE)
        yield first, log.pipeline if passes is None else passes
