"""Reads the words after a magic's name."""

import argparse
from typing import NoReturn

from mlirlab.diagnostics import MLIRError, did_you_mean


def split(line: str) -> list[str]:
    """Like a shell, but brackets hold a word together too: `f(a, b)` and `tile{sizes=4 fuse=true}` need no quotes."""
    words: list[str] = []
    word: str | None = None  # "" after a pair of quotes, which is a word too
    quote = ""
    depth = 0
    for char in line:
        if char.isspace() and not quote and depth == 0:
            if word is not None:
                words.append(word)
            word = None
            continue
        if word is None:
            if char == "#":
                break
            word = ""
        is_quote = char == quote or (not quote and char in "\"'")
        if is_quote:
            quote = "" if quote else char
        elif not quote and char in "([{":
            depth += 1
        elif not quote and char in ")]}":
            depth = max(depth - 1, 0)
        if depth > 0 or not is_quote:  # inside brackets, quotes belong to Python or to the pipeline
            word += char
    if quote or depth:
        raise MLIRError(f"a {'quote' if quote else 'bracket'} is never closed in: {line.strip()}")
    return words if word is None else [*words, word]


class LineParser(argparse.ArgumentParser):
    """Its mistakes are MLIRErrors, which fail the cell without a traceback."""

    def __init__(self, magic: str) -> None:
        super().__init__(magic, add_help=False, allow_abbrev=False)

    def read(self, line: str) -> argparse.Namespace:
        flags = {flag: action for action in self._actions for flag in action.option_strings}
        words: list[str] = []
        for word in split(line):
            if words and words[-1] in flags and flags[words[-1]].nargs is None and word not in flags:
                words[-1] += f"={word}"  # or a value such as --cse would be taken for a flag
            elif word.startswith("--") and (flag := word.partition("=")[0]) not in flags:
                raise MLIRError(
                    f"{self.prog} has no option {flag}", hint=did_you_mean(flag, flags) or self._help_hint()
                )
            else:
                words.append(word)
        return self.parse_args(words)

    def error(self, message: str) -> NoReturn:
        raise MLIRError(f"{self.prog}: {message}", hint=self._help_hint())

    def _help_hint(self) -> str:
        return f"run {self.prog}? to see how it is used"
