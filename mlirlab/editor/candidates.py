"""What a completion offers."""

from collections.abc import Iterable
from typing import NamedTuple


class Candidate(NamedTuple):
    text: str
    detail: str = ""  # shown beside it: a type, an op's syntax, or a few words
    documentation: str = ""


class Completions(NamedTuple):
    """Each candidate replaces the text from `start` to the cursor."""

    start: int
    candidates: list[Candidate]


def starting_with(typed: str, cursor: int, candidates: Iterable[Candidate]) -> Completions:
    return Completions(cursor - len(typed), [candidate for candidate in candidates if candidate.text.startswith(typed)])


def first_sentence(prose: str) -> str:
    paragraph = " ".join(prose.partition("\n\n")[0].split())
    return paragraph.partition(". ")[0].removesuffix(".")
