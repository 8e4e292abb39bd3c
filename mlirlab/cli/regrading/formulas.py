"""The apostrophe that keeps a spreadsheet from taking text for a formula."""

import re

_FORMULA = r'(?=[\s"]*[=+\-@＝＋－＠])'
_START = "(^|;)"  # where Excel splits lines at semicolons, a formula could also begin after one


def guarded(text: str) -> str:
    return re.sub(_START + _FORMULA, r"\1'", text)


def unguarded(text: str) -> str:
    return re.sub(f"{_START}'{_FORMULA}", r"\1", text)
