"""Runs a real compiler on a program, and reads its pass log."""

import os
import re
import shlex
from pathlib import Path

from mlirlab.diagnostics import Location, MLIRError, Source
from mlirlab.files import stream_blocks
from mlirlab.logs.entries import EntryReader
from mlirlab.logs.headers import INPUT, Entry
from mlirlab.logs.log import Log
from mlirlab.logs.processes import captured, find_tool

_DEFAULT_TARGET = ["--iree-hal-target-backends=llvm-cpu"]
_ERROR = re.compile(r"^<stdin>:(\d+):(\d+): error: (.*)", re.MULTILINE)
_BARE_PASS = re.compile(r"(?:[^\s,{}]|\{(?:[^{}]|\{[^{}]*\})*\})+")


def run_tool(tool: str, pipeline: str, text: str, filename: str | None = None) -> Log:
    """The program goes to the tool's standard input, and no shell is involved."""
    path = find_tool(tool)
    name = Path(path).name
    is_driver = is_iree_driver(path)
    # With no passes the tool prints the input in its own spelling, which the first pass is compared with.
    reader = EntryReader()
    source = "" if is_driver else _run([path, "-"], text, reader, from_errors=False)[1][0].text
    flags = driver_flags(pipeline) if is_driver else opt_flags(pipeline)
    command = [path, "-", *flags, "--mlir-print-ir-after-all", "--mlir-disable-threading", "-o", os.devnull]
    status, (preamble, *entries) = _run(command, text, reader, from_errors=True)
    if status and not entries:
        raise _refusal(name, status, preamble.text, Source(text, filename))
    if status:
        last_words = f"\n{name}: error: exited with status {status}\n"
        entries[-1] = entries[-1]._replace(text=entries[-1].text + last_words)
    if not (source or entries):
        raise MLIRError(f"{tool} printed no IR", hint="it must take MLIR's --mlir-print-ir-after-all, as mlir-opt does")
    if source:  # what precedes the first header now follows the input
        log = Log([Entry(INPUT, source + preamble.text), *entries], name, pool=reader.pool)
    else:
        log = Log(entries, name, preamble.text.strip(), reader.pool)
    log.tool, log.pipeline = tool, pipeline
    return log


def is_iree_driver(path: str) -> bool:
    return Path(path).stem == "iree-compile"


def opt_flags(pipeline: str) -> list[str]:
    """Passes given as flags find their own nesting, which --pass-pipeline would want spelled out."""
    pipeline = pipeline.strip()
    if pipeline.startswith("-"):
        return _words(pipeline)
    if "(" in re.sub(r"\{.*?\}", "", pipeline):
        is_anchored = pipeline.startswith(("builtin.module(", "any("))
        return [f"--pass-pipeline={pipeline if is_anchored else f'builtin.module({pipeline})'}"]
    passes = (found.partition("{") for found in _BARE_PASS.findall(pipeline))
    return [f"--{name}={options[:-1]}" if options else f"--{name}" for name, _, options in passes]


def driver_flags(pipeline: str) -> list[str]:
    """iree-compile has one fixed pipeline. A word such as `flow` is the phase to stop after; `end` is the last."""
    words = [word if word.startswith("-") else f"--compile-to={word}" for word in _words(pipeline)]
    return words + ([] if any("hal-target" in word for word in words) else _DEFAULT_TARGET)


def _words(pipeline: str) -> list[str]:
    try:
        return shlex.split(pipeline)
    except ValueError:
        raise MLIRError(f"a quote is never closed in: {pipeline}") from None


def _run(command: list[str], text: str, reader: EntryReader, from_errors: bool) -> tuple[int, list[Entry]]:
    with captured(command, text) as (status, output, errors):
        return status, reader.read(stream_blocks(errors if from_errors else output, f"the output of {command[0]}"))


def _refusal(name: str, status: int, output: str, source: Source) -> MLIRError:
    found = _ERROR.search(output)
    if found and 0 < int(found[1]) <= len(source.line_starts):
        offset = source.line_starts[int(found[1]) - 1] + max(int(found[2]) - 1, 0)
        return MLIRError(f"{name}: {found[3]}", Location(source, min(offset, len(source.text))))
    return MLIRError(f"{name} exited with status {status}:\n{output.strip()[:2000]}")
