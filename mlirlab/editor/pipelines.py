"""Completes and describes the passes of a pipeline, and their options."""

import re
from inspect import Parameter

from mlirlab.editor.candidates import Candidate, Completions, first_sentence, starting_with
from mlirlab.passes.registry import Pass, all_passes

_OPEN_OPTIONS = re.compile(r"""(?<![\w-])-*(?P<name>\w[\w-]*)(?:\s*\{|=["'])(?P<options>[^{}"']*)$""")
_LAST_WORD = re.compile(r"(?:\w[\w-]*)?$")


def complete_pipeline(before: str, cursor: int) -> Completions:
    """`before` is the pipeline up to the cursor."""
    last_word = _LAST_WORD.search(before)
    typed = last_word[0] if last_word else ""
    passes = all_passes()
    opened = _OPEN_OPTIONS.search(before)
    if opened and opened["name"] in passes:
        return starting_with(typed, cursor, _options(passes[opened["name"]], opened["options"].removesuffix(typed)))
    candidates = [Candidate(name, first_sentence(passes[name].doc), passes[name].doc) for name in sorted(passes)]
    return starting_with(typed, cursor, candidates)


def option_lines(definition: Pass) -> list[str]:
    return [f"{name}: {_default(option)}" for name, option in definition.options.items()]


def _options(definition: Pass, written: str) -> list[Candidate]:
    options = definition.options
    if written.endswith("="):
        option = options.get(written.split()[-1].removesuffix("="))
        is_switch = option is not None and isinstance(option.default, bool)
        return [Candidate("true"), Candidate("false")] if is_switch else []
    given = re.findall(r"([\w-]+)=", written)
    return [Candidate(f"{name}=", _default(options[name]), definition.doc) for name in options if name not in given]


def _default(option: Parameter) -> str:
    if option.default is Parameter.empty:
        return "must be given"
    if option.default in (None, "", ()):
        return "optional"
    if isinstance(option.default, tuple):
        return f"default {','.join(map(str, option.default))}"
    if isinstance(option.default, bool):
        return f"default {str(option.default).lower()}"
    return f"default {option.default}"
