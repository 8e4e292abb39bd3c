"""A pipeline as a list, so that passes can be dropped from it, and back as text."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

_PIPELINE_FLAG = re.compile(r"--?pass-pipeline[= ]")
_TOKEN = re.compile(r"([\w.-]+)\s*\(|\)|(?:[^\s,(){}]|\s*\{(?:[^{}]|\{[^{}]*\})*\})+")


class Stage(NamedTuple):
    """A pass with its options, or a flag of a tool."""

    text: str
    anchors: tuple[str, ...] = ()  # the ops that it is nested on, from the outside in

    @property
    def is_flag(self) -> bool:
        return self.text.startswith("-")


def stages_of_flags(flags: Sequence[str]) -> list[Stage]:
    joined: list[str] = []
    for word in flags:
        if joined and not word.startswith("-") and "=" not in joined[-1]:  # `--flag value`
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    stages = []
    for flag in joined:
        found = _PIPELINE_FLAG.match(flag)
        stages += _nested_stages(flag[found.end() :]) if found else [Stage(flag)]
    return stages


def _nested_stages(pipeline: str) -> list[Stage]:
    stages: list[Stage] = []
    anchors: list[str] = []
    for token in _TOKEN.finditer(pipeline):
        if token[1]:
            anchors.append(token[1])
        elif token[0] == ")":
            del anchors[-1:]
        else:
            stages.append(Stage(token[0], tuple(anchors)))
    return stages


def pipeline_text(stages: Sequence[Stage]) -> str:
    parts = []
    for anchors, group in groupby(stages, lambda stage: stage.anchors[:1]):
        if anchors:
            parts.append(f"{anchors[0]}({pipeline_text([Stage(each.text, each.anchors[1:]) for each in group])})")
        else:
            parts += [stage.text for stage in group]
    return ",".join(parts)


def flags_of(stages: Sequence[Stage]) -> list[str]:
    passes = [stage for stage in stages if not stage.is_flag]
    flags = [stage.text for stage in stages if stage.is_flag]
    return [*flags, f"--pass-pipeline={pipeline_text(passes)}"] if passes else flags
