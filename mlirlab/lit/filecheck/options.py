"""FileCheck's flags."""

import re
from dataclasses import dataclass, field


@dataclass
class Options:
    prefixes: list[str] = field(default_factory=list)  # none means CHECK
    comment_prefixes: list[str] = field(default_factory=lambda: ["COM", "RUN"])
    implicit_nots: list[str] = field(default_factory=list)
    definitions: dict[str, str] = field(default_factory=dict)  # from -DNAME=text and -D#NAME=number
    strict_whitespace: bool = False
    match_full_lines: bool = False
    ignore_case: bool = False
    enable_var_scope: bool = False
    allow_empty: bool = False
    allow_unused_prefixes: bool = False

    def canonical(self, text: str) -> str:
        """Patterns and output alike have one space for each run of spaces and tabs."""
        return text if self.strict_whitespace else re.sub(r"[ \t]+", " ", text)
