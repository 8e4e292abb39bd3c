"""From POSIX extended regexes, which FileCheck takes, to Python's."""

import re
import string

from mlirlab.diagnostics import MLIRError

_TOKEN = re.compile(
    r"(?P<bracket>\[\^?+\]?+(?:\[:\w+:\]|[^\]])*+\])|(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})|\\(?P<escaped>.)|\{\d|."
)
_BRACKET_ITEM = re.compile(r"\[:(?P<name>\w+):\]|(?P<low>.)-(?P<high>.)|.")
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": re.escape(string.punctuation),
    "space": r" \t\n\r\f\v",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_OPERATORS = {"(": "(?:", ")": ")", "|": "|", ".": ".", "^": "^", "$": "$"}


def translate(posix: str) -> str:
    """One group, which captures nothing. As in POSIX, `\\d` is the letter d, and `.*?` is an error."""
    regex = ""
    follows_repeat = False
    for token in _TOKEN.finditer(posix):
        if token["bracket"]:
            regex += _bracket(token[0][1:-1])
        elif token["repeat"] and follows_repeat:
            raise _invalid(posix, "one repetition cannot follow another")
        elif token["repeat"]:
            regex += token[0]
        elif token["escaped"]:
            regex += re.escape(token["escaped"])
        elif token[0] in ("[", "\\") or len(token[0]) > 1:
            raise _invalid(posix, f"its '{token[0][0]}' is left unfinished")
        else:
            regex += _OPERATORS.get(token[0]) or re.escape(token[0])
        follows_repeat = token["repeat"] is not None
    try:
        re.compile(regex)
    except re.error as error:
        raise _invalid(posix, error.msg) from None
    except (OverflowError, RecursionError):
        raise _invalid(posix, "it is too large") from None
    return f"(?:{regex})"


def _bracket(inside: str) -> str:
    """A backslash is an ordinary character here, and `[^x]` matches no newline."""
    regex = r"[^\n" if inside.startswith("^") else "["
    for item in _BRACKET_ITEM.finditer(inside.removeprefix("^")):
        if item["name"] in _CLASSES:
            regex += _CLASSES[item["name"]]
        elif item["name"]:
            raise _invalid(f"[{inside}]", f"there is no class {item[0]}")
        elif item["low"]:
            regex += f"{re.escape(item['low'])}-{re.escape(item['high'])}"
        else:
            regex += re.escape(item[0])
    return regex + "]"


def _invalid(posix: str, reason: str) -> MLIRError:
    return MLIRError(f"the regex '{posix}' is not valid: {reason}")


def search_longest(regex: str, text: str, flags: re.RegexFlag) -> re.Match[str] | None:
    """Of the matches that start first, POSIX takes the longest, where Python takes the first that it finds."""
    found = re.search(regex, text, flags)
    has_choices = re.search(r"(?<!\\)(?:\||\)[*+?{])", regex)
    while found and has_choices:
        ends_later = f"(?<=(?s:.){{{found.end() + 1}}})"
        longer = re.compile(regex + ends_later, flags).match(text, found.start())
        if longer is None:
            break
        found = longer
    return found
