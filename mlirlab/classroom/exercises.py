"""What all kinds of exercise share. Making one registers it under its name."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from inspect import cleandoc
from typing import Generic, TypeVar

from mlirlab.classroom.findings import Finding
from mlirlab.diagnostics import MLIRError

Answer = TypeVar("Answer")

DIFFICULTIES = ("easy", "medium", "hard")
REGISTERED: dict[str, "Exercise"] = {}


@dataclass(eq=False, repr=False)
class Exercise(Generic[Answer]):
    """`task` is Markdown. `seconds` of processor time and `megabytes` of memory are the budget for one grading."""

    name: str
    _: KW_ONLY
    task: str
    title: str = ""
    difficulty: str = "medium"
    hints: Sequence[str] = ()
    seconds: float = 5
    megabytes: int = 512
    drawn_for: str | None = field(default=None, init=False)  # if it varies: a student's id, or "" until one is set
    _hints_given: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.difficulty not in DIFFICULTIES:
            raise MLIRError(f"the difficulty of {self.name} must be one of {', '.join(DIFFICULTIES)}")
        self.title = self.title or self.name
        self.hints = (self.hints,) if isinstance(self.hints, str) else tuple(self.hints)
        REGISTERED[self.name] = self

    @property
    def prompt(self) -> str:
        """Markdown: the task, with any program that it is about."""
        return cleandoc(self.task)

    @property
    def cell(self) -> str:
        """The source of the cell that a student starts from."""
        raise NotImplementedError

    def hint(self) -> None:
        """Print the hints so far, and one more."""
        self._hints_given += 1
        for number, hint in enumerate(self.hints[: self._hints_given], 1):
            print(f"Hint {number} of {len(self.hints)}: {hint}")
        if self._hints_given > len(self.hints):
            print("There are no more hints.")

    def accept(self, answer: object) -> Answer:
        """The answer in the form that `check` takes. Raises MLIRError if it is not of the kind that was asked for."""
        raise NotImplementedError

    def check(self, answer: Answer) -> Iterator[Finding]:
        """This runs in another process, which is ended if it goes over the budget."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{self.title} ({self.name}, {self.difficulty})\n\n{self.prompt}"

    def _repr_markdown_(self) -> str:
        return f"**{self.title}** (`{self.name}`, {self.difficulty})\n\n{self.prompt}"
