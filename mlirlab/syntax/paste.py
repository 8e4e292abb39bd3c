"""Text as people save and paste it, made ready to parse. What is dropped is blanked, so positions stay true."""

import re

from mlirlab.ir.registry import dialect_names

_STRING_OR_BLANK = re.compile(r'("[^"\\\n]*(?:\\.[^"\\\n]*)*+"?)|//.*|[\u200b-\u200d\u2060\ufeff]')
_FENCE = re.compile(r"^[^\S\n]*(?:```|~~~)[^`\n]*$", re.MULTILINE)
_BARE_CHECK = re.compile(r"^[^\S\n]*(?:CHECK(?:-[A-Z0-9-]+)?|RUN):.*", re.MULTILINE)
_IR_SIGNS = re.compile(r"""[%@^][\w"]|[{}]|^\s*[#!][\w.]+\s*=|^\s*"\w+\.|^(?>.*?\w<).*>|^\s*(?:module|return)\s*$""")
_DOTTED_WORD = re.compile(r"\s*(\w+)\.([\w.]+)")
_FILE_ENDINGS = ("mlir", "txt", "log", "ttir", "ir")


def normalize_newlines(text: str) -> str:
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def on_one_line(text: str) -> str:
    if "\n" not in text:
        return text
    return re.sub(r"\s+", lambda gap: " " if "\n" in gap[0] else gap[0], text)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def without_comments(text: str) -> str:
    if "//" not in text and text.isascii():
        return text
    return _STRING_OR_BLANK.sub(lambda match: match[1] or _blank(match), text)


def might_be_ir(line: str) -> bool:
    """Such a line is never skipped: if it is damaged, the parser must say so."""
    word = _DOTTED_WORD.match(line)
    names_an_op = word and word[1] in dialect_names() and word[2].rpartition(".")[2] not in _FILE_ENDINGS
    return bool(names_an_op or _IR_SIGNS.search(line))


def code_of(text: str) -> str:
    """`text` with its comments, title, Markdown fences and the prose around them turned to spaces."""
    code = without_comments(text)
    if "CHECK" in code or "RUN:" in code:
        code = _BARE_CHECK.sub(_blank, code)
    if "```" in code or "~~~" in code:
        code = _without_fences(code)
    return _without_title(code)


def _without_fences(code: str) -> str:
    lines = code.split("\n")
    fences = sum(bool(_FENCE.match(line)) for line in lines)
    is_one_missing = fences % 2 == 1  # then nothing is known to be prose
    inside = is_one_missing
    for number, line in enumerate(lines):
        if _FENCE.match(line):
            inside = is_one_missing or not inside
        elif inside or not fences or might_be_ir(line):
            continue
        lines[number] = " " * len(line)
    return "\n".join(lines)


def _without_title(code: str) -> str:
    for line in re.finditer(r"\S.*", code):
        # `# words` is a Python comment more often than a title, and its author should learn MLIR's.
        if might_be_ir(line[0]) or line[0].startswith(("#", "!", '"', "module")):
            return re.sub(r"\S", " ", code[: line.start()]) + code[line.start() :]
    return code
