"""Runs one snapshot after another, compares each with the reference, and decides whether a pass is to blame."""

from contextlib import suppress

from mlirlab.analysis.entry_points import entry_candidates, find_function, functions_of
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import llvm
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.workgroups import WorkgroupQuery
from mlirlab.dialects.stream.memo import host_ops
from mlirlab.dialects.tt.programs import GridQuery
from mlirlab.ir import ISOLATED, Function, Op, OpaqueOp
from mlirlab.logs.answers import Runner
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.culprit.result import Diagnosis
from mlirlab.logs.expected import Unfit, known_outputs
from mlirlab.logs.findings import Finding, in_words, pass_at
from mlirlab.logs.input_sets import InputSet, random_input_sets
from mlirlab.logs.log import Log
from mlirlab.logs.lowered_calls import adapter_for
from mlirlab.logs.programs import Programs
from mlirlab.logs.reference import Difference, Reference, Trial
from mlirlab.logs.request import Request
from mlirlab.logs.restarts import restarts
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.stand_ins import StandIns, are_used_otherwise
from mlirlab.logs.tolerance import Drift
from mlirlab.logs.verdict import DIFFERENT, DRIFTED, NOT_RUNNABLE, SAME, SOURCE, STAND_INS_LOST, Divergence, Mark
from mlirlab.runtime import arguments
from mlirlab.runtime.run import Program
from mlirlab.syntax import scalable

_SAME = Finding(Mark(SAME))


class Judge:
    """The reference is the source, or else the first snapshot that runs.

    A later snapshot takes its place where comparing would be unfair.
    """

    def __init__(self, log: Log, request: Request) -> None:
        self._log, self._request = log, request
        self.stand_ins = StandIns(log, request.seed)
        self.programs = Programs(Assembler([snapshot.dump for snapshot in log], log.pool, self.stand_ins.put_in))
        self.entry = self._first_entry()
        self.reference: Reference | None = None
        self.references: dict[int, Reference] = {}  # by snapshot
        self.wrong_call: MLIRError | None = None
        self.is_call_right = False
        self._restarts = restarts(log)
        self._latest_runner: Runner | None = None  # it serves for as long as only kernels change
        self._latest_host: list[Op] = []
        self._previous: Finding | None = None
        self._last_same: Snapshot | None = None
        self._is_astray = False  # whether a divergence has been found since `_last_same`
        self._has_skipped = False  # whether snapshots were left out just before this one
        if request.source:
            self._start_from_source(request.source)

    def _start_from_source(self, source: ModuleOp) -> None:
        runner = self._runner(source)
        self.reference = self.references[SOURCE] = self._reference_from(runner)
        difference = self._against_expected(runner)
        if difference and not isinstance(difference.cause, Drift):
            hint = "so no pass is needed to explain it: look at the export, and at the inputs"
            raise MLIRError(f"the source itself does not give the expected results: {difference.cause}", hint=hint)

    def _first_entry(self) -> str:
        if self._request.entry:
            return str(self._request.entry).removeprefix("@")
        if self._request.source:
            return find_function(self._request.source, None).sym_name
        return self._log.entry().sym_name if self._log.entry_candidates() else ""

    def examine(self, snapshot: Snapshot) -> Finding:
        if snapshot.truncated:  # later dumps are spliced into the program as it was before this one
            return self._finding(snapshot)
        has_changed = self.programs.move_to(snapshot)
        if self._previous is not None and not has_changed and not snapshot.traced_ir:
            return self._noted(snapshot, self._previous)
        return self._noted(snapshot, self._finding(snapshot))

    def resume_at(self, snapshot: Snapshot) -> Finding:
        """After snapshots that were not asked for. If one of them changed the answer, no later pass is to blame."""
        was_astray, self._has_skipped = self._is_astray, True
        finding = self.examine(snapshot)
        if finding.divergence is None or was_astray:
            return finding
        doubt = f"the answer changes by snapshot {snapshot.index}, in a pass that was not asked for"
        self.reference = None
        return self._noted(snapshot, self._finding(snapshot))._replace(doubt=doubt)

    def _noted(self, snapshot: Snapshot, finding: Finding) -> Finding:
        # What holds for the same program again: the pass after a gap is compared with the new reference.
        is_new_start = snapshot.index in self.references and finding.divergence is None and finding.mark != DRIFTED
        self._previous = _SAME._replace(doubt=finding.doubt) if is_new_start else finding
        if self._previous.mark.status == SAME or finding.mark == DRIFTED:
            self._last_same, self._is_astray = snapshot, False
        self._is_astray |= finding.divergence is not None
        return finding

    def _finding(self, snapshot: Snapshot) -> Finding:
        may_become_reference = self.reference is None or snapshot.index in self._restarts
        try:
            root = self.programs.lasting(snapshot) if may_become_reference else self.programs.current(snapshot)
        except MLIRError as error:
            return Finding(Mark(NOT_RUNNABLE, in_words(error)), doubt=self._unreadable(snapshot))
        try:
            return self._run(snapshot, root)
        except Unfit:
            raise
        except MLIRError as error:
            if isinstance(error, arguments.Mismatch):
                self.wrong_call = self.wrong_call or error
            doubt = self._unreadable(snapshot) if _stopped_at_misread_op(root, error) else ""
            return Finding(Mark(NOT_RUNNABLE, in_words(error)), doubt=doubt)

    def _unreadable(self, snapshot: Snapshot) -> str:
        """That may be the pass's fault or ours, so it is a doubt."""
        if self.reference is None or snapshot.truncated:
            return ""
        doubt = f"the IR after {pass_at(snapshot)} does not parse or verify"
        if self._log.had_pretty_locations:
            doubt += "; try a log printed without --mlir-pretty-debuginfo"
        return doubt

    def _run(self, snapshot: Snapshot, root: ModuleOp) -> Finding:
        may_be_another = snapshot.index in self._restarts
        if may_be_another and self._is_another_program(snapshot, root):
            self.reference = None
            if not self._request.entry and (candidates := entry_candidates(root)):
                self.entry = candidates[0].sym_name
        self._follow_rename(snapshot, root)
        if self.reference is None:
            first = self._start(snapshot)
            mistake = self._against_expected(first) if len(self.references) == 1 else None
            return self._unlike_outside(snapshot) or self._blame(snapshot, first, mistake) if mistake else _SAME
        runner = self._runner(root)
        if self._has_skipped and (unlowered := self._before_lowering(runner.function, snapshot)):
            self.reference.last_unlowered = unlowered
        self._has_skipped = False
        difference = self.reference.difference(runner)
        if difference is None:
            return _SAME
        if may_be_another and not self._is_astray:
            doubt = (
                f"the answer changes at snapshot {snapshot.index}, where the pipeline starts again: either that is "
                f"the next program of a --split-input-file run, or {snapshot.cause} is at fault"
            )
            self._start(snapshot)
            return Finding(Mark(SAME), doubt=doubt)
        excuse = self._unlike_outside(snapshot) or self._lost_stand_ins(snapshot)
        return excuse or self._blame(snapshot, runner, difference)

    def _follow_rename(self, snapshot: Snapshot, root: ModuleOp) -> None:
        if self.reference is None or self.entry in functions_of(root):
            return
        first_name = self.reference.runner.function.sym_name
        if first_name in functions_of(root):  # the renamed one was in a module compiled on the side
            self.entry = first_name
        else:
            self.entry = snapshot.diff().renames.get(self.entry, self.entry)

    def _runner(self, root: ModuleOp) -> Runner:
        try:
            function = find_function(root, self.entry or None)
        except MLIRError as error:
            if self.entry and not error.location:
                self.wrong_call = self.wrong_call or error
            raise
        host = host_ops(root)
        if self._latest_runner is None or self._latest_runner.function is not function or host != self._latest_host:
            self._latest_runner, self._latest_host = Runner(function, self._request.grid, self._request.constants), host
        return self._latest_runner

    def _is_another_program(self, snapshot: Snapshot, root: ModuleOp) -> bool:
        """The first pass of a pipeline does not take away the entry or change its type, if it did not before."""
        if self.reference is None:
            return not snapshot.placement.root or not snapshot.placement.root.is_stand_in
        function = functions_of(root).get(self.entry)
        return function is None or function.function_type != self.reference.runner.function.function_type

    def _start(self, snapshot: Snapshot) -> Runner:
        """Makes it the reference."""
        runner = self._runner(self.programs.lasting(snapshot))
        unlowered = self._before_lowering(runner.function, snapshot)
        if unlowered and (adapter := adapter_for(runner.function, unlowered)):
            runner.call_through(adapter)
        self.reference = self.references[snapshot.index] = self._reference_from(runner)
        self.reference.last_unlowered = unlowered or runner.function
        return runner

    def _before_lowering(self, function: Function, snapshot: Snapshot) -> Function | None:
        """Only its last version outside the llvm dialect tells which of an `llvm.func`'s arguments are one array."""
        if not isinstance(function, llvm.Func):
            return None
        name = function.sym_name.removeprefix("_mlir_ciface_")
        for earlier in reversed(self._log[: snapshot.index]):
            if earlier.changed and name in earlier.dump.text:
                with suppress(MLIRError):
                    found = functions_of(self.programs.lasting(earlier)).get(name)
                    if not isinstance(found, llvm.Func):
                        return found
        return None

    def _reference_from(self, runner: Runner) -> Reference:
        request = self._request
        if request.expected is not None and runner.types and not request.arguments:
            raise Unfit("expected results need the inputs that they are for", hint="pass those too")
        try:
            if request.arguments:
                sets = [InputSet(runner.run(request.arguments))]
            else:
                sets = random_input_sets(runner, request.seed)
        except MLIRError as error:
            self.is_call_right |= not isinstance(error, arguments.Mismatch)
            raise
        return Reference(runner, sets, request.rtol, request.atol)

    def _against_expected(self, runner: Runner) -> Difference | None:
        """Puts the expected results in the place of the reference's own, and compares it with them."""
        if self._request.expected is None:
            return None
        assert self.reference is not None
        trial = self.reference.trials[0]
        trial.wanted |= known_outputs(self._request.expected, runner.function, trial.expected)
        return self.reference.difference(runner)

    def _unlike_outside(self, snapshot: Snapshot) -> Finding | None:
        """Stand-ins cannot give the answer that the true constants do."""
        if self._last_same or self._is_astray or not self.stand_ins.were_used:
            return None
        self._start(snapshot)
        doubt = "the log leaves constants out, so it cannot be compared with the source or the expected results"
        return Finding(Mark(SAME), doubt=doubt)

    def diagnose(self, divergence: Divergence, last_same: int, had_drifted: bool) -> Diagnosis:
        """Looks for the first wrong op. If that fails, the verdict stands all the same."""
        try:
            return self._diagnosis(divergence, last_same, had_drifted)
        except MLIRError as error:
            return Diagnosis(None, f"The two programs cannot be compared op by op: {in_words(error)}.")

    def _diagnosis(self, divergence: Divergence, last_same: int, had_drifted: bool) -> Diagnosis:
        from mlirlab.logs.culprit.search import diagnose  # only a divergence needs it

        request = self._request
        before = request.source if last_same == SOURCE else self.programs.as_printed(self._log[last_same])
        if before is None:
            return Diagnosis(None, "There is no program with the right answer to compare with. Pass the source too.")
        reference = self.references[max(index for index in self.references if index <= last_same)]
        trial = next(trial for trial in reference.trials if trial.expected.inputs is divergence.inputs)

        def make_runner(root: ModuleOp, program: Program) -> Runner:
            name = divergence.entry if divergence.entry in functions_of(root) else reference.runner.function.sym_name
            runner = Runner(find_function(root, name), request.grid, request.constants, program)
            reference.adapt(runner)
            return runner

        if had_drifted:  # undoing the fault brings back the answer of `last_same`, and not the reference's
            runner = make_runner(before, Program())
            trial = Trial(runner, InputSet(runner.run(divergence.inputs)), request.rtol, request.atol)
        return diagnose(before, self.programs.as_printed(self._log[divergence.snapshot]), make_runner, trial)

    def _lost_stand_ins(self, snapshot: Snapshot) -> Finding | None:
        """The answer changes with no fault if a pass computes new data for an elided constant."""
        stand_ins, before = self.stand_ins, self._last_same
        if before is None or self._is_astray or not stand_ins.were_used:
            return None
        if not stand_ins.may_be_rewritten(before, snapshot):
            return None
        if stand_ins.were_rewritten(before, snapshot):
            gap = f"{pass_at(snapshot)} folded, transposed or packed elided constants, so that pass was not checked."
            finding = Finding(STAND_INS_LOST, gap=gap)
        elif are_used_otherwise(before, snapshot):
            doubt = (
                f"the answer changes at {pass_at(snapshot)}, which may have changed the data of an elided constant; "
                "print the log without the --mlir-elide-... flags to tell"
            )
            finding = Finding(STAND_INS_LOST, doubt=doubt)
        else:
            return None
        self._start(snapshot)
        return finding

    def _blame(self, snapshot: Snapshot, runner: Runner, difference: Difference) -> Finding:
        """A difference is the pass's fault only if the comparison was fair."""
        assert self.reference is not None
        cause, where = difference.cause, pass_at(snapshot)
        reason = in_words(cause) if isinstance(cause, MLIRError) else str(cause)
        if self.lacks_grid(runner.function) and not self.lacks_grid(self.reference.runner.function):
            doubt = f"from {where} on, the kernel shares its work among workgroups; pass its grid"
            return Finding(Mark(NOT_RUNNABLE, "it does only a part of its work without a grid"), doubt=doubt)
        if difference.undefined:
            doubt = f"the answer changes at {where}, but MLIR leaves it undefined: {in_words(difference.undefined)}"
            return Finding(Mark(NOT_RUNNABLE, f"{reason}, but the reference's answer is undefined"), doubt=doubt)
        if isinstance(cause, Drift):
            doubt = (
                f"the answer changes at {where}, but on these inputs rounding alone moves it as far; "
                "pass inputs that suit the function"
            )
            return Finding(DRIFTED, doubt=doubt)
        divergence = Divergence(snapshot.index, self.entry, difference.inputs, isinstance(cause, MLIRError))
        return Finding(Mark(DIFFERENT, reason, None if isinstance(cause, MLIRError) else cause), divergence)

    def lacks_grid(self, function: Function) -> bool:
        return self._request.grid is None and _reads_grid(function)


def _stopped_at_misread_op(root: ModuleOp, error: MLIRError) -> bool:
    """In a log, a known op that is written in an unknown way stays opaque. A broken one looks just the same."""
    misread = (op for op in root.walk() if isinstance(op, OpaqueOp) and op.reason and op.reason != scalable.REFUSAL)
    return any(op.location and op.location.line == error.line for op in misread)


def _reads_grid(op: Op) -> bool:
    """A dispatch in the function, which is isolated, brings a grid of its own."""
    inner = (nested for region in op.regions for block in region.blocks for nested in block)
    return any(
        isinstance(nested, WorkgroupQuery | GridQuery) or (not nested.has(ISOLATED) and _reads_grid(nested))
        for nested in inner
    )
