"""What well-known passes are for.

Each entry of descriptions.txt is a line of the names that a pass has had, then its purpose. A name also matches
the end of a longer one, and a class name: `cse` stands for CSEPass, and `ipo` for iree-util-ipo.
"""

import re
from functools import cache
from importlib.resources import files

from mlirlab.ir.registry import find_op
from mlirlab.logs.snapshot import Snapshot
from mlirlab.passes.registry import all_passes


def describe(snapshot: Snapshot) -> str:
    """One or two sentences, or none for a pass that is not well known."""
    header = snapshot.header
    if snapshot.journal is not None and header.argument in all_passes():
        return " ".join(all_passes()[header.argument].doc.split("\n\n")[0].split())
    if snapshot.journal is not None and (step := find_op(f"transform.{header.argument}")):
        return " ".join((step.__doc__ or "").split("\n\n")[0].split())
    spellings = [_words(header.argument), _words(header.name)]
    endings = ("".join(words[start:]) for words in spellings for start in range(len(words)))
    return next((_by_name()[ending] for ending in endings if ending in _by_name()), "")


def _words(name: str) -> list[str]:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name[:200].removesuffix("Pass"))
    return [word.lower() for word in words]


@cache
def _by_name() -> dict[str, str]:
    text = files(__package__).joinpath("descriptions.txt").read_text(encoding="utf-8")
    entries = (entry.split("\n", 1) for entry in text.split("\n\n"))
    return {name.replace("-", ""): " ".join(purpose.split()) for names, purpose in entries for name in names.split()}
