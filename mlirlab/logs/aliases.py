"""Aliases such as #map1, which mean something else in every dump."""

import re
from collections.abc import Mapping

STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*+"?'  # one left open ends with its line, or a search would be quadratic
_ALIAS = re.compile(rf"{STRING}|[#!][A-Za-z_][\w$]*+(?![.<])")
_LONGEST_ALIAS = 100_000  # past this a digest stands for it, since aliases of aliases can grow exponentially


def expand_aliases(text: str, aliases: Mapping[str, str]) -> str:
    if not aliases or ("#" not in text and "!" not in text):
        return text
    return _ALIAS.sub(lambda match: aliases.get(match[0], match[0]), text)


def resolve_aliases(aliases: Mapping[str, str]) -> dict[str, str]:
    """Each alias in terms of no other."""
    resolved: dict[str, str] = {}
    for name, text in aliases.items():
        if not text.startswith("loc("):
            full = expand_aliases(text, resolved)
            resolved[name] = full if len(full) <= max(len(text), _LONGEST_ALIAS) else f"<{hash(full):x}>"
    return resolved
