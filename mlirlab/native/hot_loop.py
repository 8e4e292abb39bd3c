"""Finds the loop in which machine code runs most instructions, by counting the trips of each block in one call.

The counters go into the IR that LLVM has already optimized, so they see the loops as they are after unrolling and
vectorizing. The assembly's comments say which block each of its own came from, and which loop that is in.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from typing import NamedTuple

import numpy as np

from mlirlab.native.compiled import MachineCode
from mlirlab.native.harness import SHARE_OUT
from mlirlab.native.process import worker
from mlirlab.runtime.buffers import with_arrays_copied
from mlirlab.runtime.launch import Grid

_NAME = r'[-\w.$]+|"[^"]*"'
_LABEL = re.compile(rf"({_NAME}):")
_TERMINATOR = re.compile(r"  (br|switch|ret|unreachable)\b")
_MACHINE_LABEL = re.compile(r"(?:\.?LBB(\d+_\d+):|(?:#|//|;) %bb\.\d+:)(?:\s*(?:#|//|;) %(\S+))?")
_MEMORY_PROMISE = re.compile(r" memory\([^)]*\)")


class HotLoop(NamedTuple):
    ir_lines: list[int]  # counted from 1
    assembly_lines: list[int]  # empty if the loop has not kept its name there
    trips: int
    share: float  # of all the IR instructions that ran


class _Block(NamedTuple):
    function: str
    name: str
    lines: range  # counted from 0, with the label first
    successors: list[str]


def hot_loop(code: MachineCode, arguments: Sequence[object], grid: Grid) -> HotLoop | None:
    """None if no loop runs. A loop's instructions are its own, and not those of the loops inside it."""
    lines = code.optimized.split("\n")
    blocks = list(_blocks(lines))
    counts = _counts(code, lines, blocks, arguments, grid)
    graphs: dict[str, dict[str, list[str]]] = {}
    for block in blocks:
        graphs.setdefault(block.function, {})[block.name] = block.successors
    headers = {function: _innermost_headers(graph) for function, graph in graphs.items()}
    loop_of = [(block.function, headers[block.function].get(block.name)) for block in blocks]
    instructions: Counter[tuple[str, str | None]] = Counter()
    for loop, block, count in zip(loop_of, blocks, counts):
        instructions[loop] += count * (len(block.lines) - 1)
    hottest = next((loop for loop, count in instructions.most_common() if loop[1] and count), None)
    if hottest is None:
        return None
    members = [(count, block) for loop, block, count in zip(loop_of, blocks, counts) if loop == hottest]
    by_count = [block.name for _, block in sorted(members, key=lambda member: -member[0])]
    return HotLoop(
        [line + 1 for _, block in members for line in block.lines],
        _assembly_lines(code.assembly, hottest[0], by_count),
        max(count for count, _ in members),
        instructions[hottest] / instructions.total(),
    )


def _blocks(lines: Sequence[str]) -> Iterator[_Block]:
    function = ""
    for start, line in enumerate(lines):
        if line.startswith("define "):
            function = line.partition("@")[2].partition("(")[0].strip('"')
        elif label := _LABEL.match(line):
            end = next(number for number in range(start, len(lines)) if lines[number] in ("", "}"))
            successors = re.findall(rf"label %({_NAME})", " ".join(lines[start:end]))
            yield _Block(function, label[1], range(start, end), successors)


def _counts(
    code: MachineCode, lines: Sequence[str], blocks: Sequence[_Block], arguments: Sequence[object], grid: Grid
) -> list[int]:
    with worker() as process, redirect_stdout(io.StringIO()):
        counts = process.arena.copy_of(np.zeros(len(blocks), np.int64))
        counted, start = list(lines), process.address_of(counts)
        for number, block in enumerate(blocks):
            end = next(line for line in block.lines if _TERMINATOR.match(lines[line]))
            counted[end] = (
                _increment(number, start + number * counts.itemsize, SHARE_OUT in code.optimized) + lines[end]
            )
        code.with_ir(_MEMORY_PROMISE.sub("", "\n".join(counted))).call(with_arrays_copied(arguments), grid)
    return list(map(int, counts))


def _increment(number: int, address: int, has_threads: bool) -> str:
    counter, old, new = f"ptr inttoptr (i64 {address} to ptr)", f"%-old{number}", f"%-new{number}"
    if has_threads:
        return f"{old} = atomicrmw add {counter}, i64 1 monotonic\n"
    return f"{old} = load i64, {counter}\n{new} = add i64 {old}, 1\nstore i64 {new}, {counter}\n"


def _innermost_headers(graph: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each block in a loop, the header of the innermost. The first block is the entry.

    A depth-first search meets a loop's header before the rest of it, and the header of a loop before those inside it.
    """
    entry = next(iter(graph))
    predecessors: dict[str, list[str]] = {block: [] for block in graph}
    latches: dict[str, list[str]] = {entry: []}  # by the order in which the search meets the blocks
    path = {entry: iter(graph[entry])}
    while path:
        block = next(reversed(path))
        successor = next(path[block], None)
        if successor is None:
            del path[block]
            continue
        predecessors[successor].append(block)
        if successor in path:
            latches[successor].append(block)
        elif successor not in latches:
            latches[successor], path[successor] = [], iter(graph[successor])
    headers: dict[str, str] = {}
    for header, pending in latches.items():
        members = {header} if pending else set()
        while pending:
            if (block := pending.pop()) not in members:
                members.add(block)
                pending += predecessors[block]
        headers |= dict.fromkeys(members, header)
    return headers


class _MachineBlock(NamedTuple):
    origin: str | None  # the name of the IR block
    header: str | None  # of its innermost loop
    lines: range


def _assembly_lines(assembly: str, function: str, names: Sequence[str]) -> list[int]:
    """Those of the loop around the first of these IR blocks that is still in one."""
    blocks = list(_machine_blocks(assembly.split("\n"), function))
    headers = (block.header for name in names for block in blocks if block.origin == name.strip('"'))
    header = next(filter(None, headers), None)
    return [line + 1 for block in blocks if header and block.header == header for line in block.lines]


def _machine_blocks(lines: Sequence[str], function: str) -> Iterator[_MachineBlock]:
    first = next((k for k, line in enumerate(lines) if re.match(rf"(_|\.?L)?{re.escape(function)}:", line)), len(lines))
    last = next((k for k in range(first, len(lines)) if "-- End function" in lines[k] or "func_end" in lines[k]), first)
    labels = {k: label for k in range(first, last) if (label := _MACHINE_LABEL.match(lines[k]))}
    for (start, label), end in zip(labels.items(), [*list(labels)[1:], last]):
        text = " ".join(lines[start:end])
        inside = re.search(r"in Loop: Header=BB(\d+_\d+)", text)
        header = label[1] if "Loop Header" in text else inside and inside[1]
        yield _MachineBlock(label[2], header or None, range(start, end))
