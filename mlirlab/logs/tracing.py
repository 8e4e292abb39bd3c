"""Running mlirlab's own passes, and keeping the program after each. A schedule is kept after each of its steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.logs.headers import INPUT, Header
from mlirlab.passes.pipeline import Step, parse_pipeline, run_steps
from mlirlab.rewrite import Journal

MOST_STAGES = 200  # of one pass; its later steps share one snapshot


class Version(NamedTuple):
    header: Header
    root: ModuleOp
    journal: Journal


class _StagedJournal(Journal):
    """At the end of a stage, it hands its entries over to a version of their own."""

    wants_stages = True

    def __init__(self, changing: ModuleOp) -> None:
        super().__init__()
        self.stages: list[Version] = []
        self._changing = changing

    def end_stage(self, name: str, notes: Sequence[str]) -> None:
        entries = Journal()
        entries.matches, entries.remarks, entries.notes = self.matches, self.remarks, list(notes)
        self.matches, self.remarks = [], []
        self.stages.append(Version(Header(name, name), self._changing.clone(), entries))
        if len(self.stages) == MOST_STAGES:
            self.wants_stages = False
            self.notes.append(f"Only {MOST_STAGES} steps get a snapshot each. This one holds all the later steps.")


def traced(root: ModuleOp, pipeline: str) -> Iterator[Version]:
    """If a pass fails, the stages that it had finished come before its error."""
    changing = root.clone()
    yield Version(INPUT, root, Journal())
    for step in parse_pipeline(pipeline):
        journal = _StagedJournal(changing)
        try:
            _run(step, changing, journal)
        except MLIRError:
            yield from journal.stages
            raise
        yield from journal.stages
        if not journal.stages or journal.notes or journal.remarks or journal.matches:
            name = step.definition.name
            header = Header(name, name, step.text.removeprefix(name).strip("{} "))
            yield Version(header, changing.clone(), journal)


def _run(step: Step, root: ModuleOp, journal: Journal) -> None:
    next(run_steps(root, [step], new_journal=lambda: journal))
