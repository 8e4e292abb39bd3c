"""`PassLog`, a sequence of snapshots, and the functions that make one."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, overload

from mlirlab.caps import limits
from mlirlab.diagnostics import Location, MLIRError, Source, plural
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.headers import Header, split
from mlirlab.logs.outline import Dump
from mlirlab.logs.splice import Placement, Splicer
from mlirlab.module import Module
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.rewrite import Journal
from mlirlab.syntax.paste import normalize_newlines

INPUT = Header("input")


def parse_log(text: str, filename: str | None = None) -> PassLog:
    """Split the output of --mlir-print-ir-after-all, or its kin, into snapshots. Each is parsed when first used."""
    if len(text) > limits.text_bytes:
        raise limits.exceeded("text_bytes", f"the log has {len(text):,} characters")
    (_, preamble, _), *pieces = split(normalize_newlines(text))
    if not pieces:
        hint = "run the compiler with --mlir-print-ir-after-all and save its standard error, as in 2> passes.log"
        message = "found no line such as '// -----// IR Dump After ... //----- //'"
        raise MLIRError(message, Location(Source(preamble, filename), 0), hint=hint)
    dumps: dict[str, Dump] = {}
    entries = [(header, dumps.setdefault(raw, Dump(raw, line, filename))) for header, raw, line in pieces if header]
    return PassLog(entries, filename, preamble.strip())


def load_log(path: str | PathLike[str]) -> PassLog:
    """Read a pass log from a file, which may be gzipped."""
    try:
        with open(path, "rb") as file:
            data = _read_capped(gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file, path)
    except (OSError, zlib.error) as error:
        raise MLIRError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"  # PowerShell's 2> writes UTF-16
    text = data.decode(encoding, errors="replace")
    del data
    return parse_log(text, str(path))


def _read_capped(file: Any, path: str | PathLike[str]) -> bytearray:
    data = bytearray()
    try:
        while chunk := file.read1(2**20):
            data += chunk
            if len(data) > limits.text_bytes:
                raise limits.exceeded("text_bytes", f"the text of {path} is too large")
    except EOFError:  # an archive that was cut off holds a log that was cut off
        pass
    return data


def trace(module: Module, pipeline: str) -> PassLog:
    steps, root = parse_pipeline(pipeline), module._root.clone()
    headers, modules, journals = [INPUT], [module], [Journal()]
    remarks: list[str] = []
    for step, journal in run_steps(root, steps):
        name = step.definition.name
        remarks += [f"{name}: {remark}" for remark in journal.remarks]
        headers.append(Header(name, name, step.text.removeprefix(name).strip("{} ")))
        modules.append(Module(root.clone(), remarks))
        journals.append(journal)
    log = PassLog([(header, Dump(f"{module}".rstrip() + "\n")) for header, module in zip(headers, modules)])
    for snapshot, result, journal in zip(log, modules, journals):
        snapshot._module, snapshot._journal = result, journal
    return log


class Snapshot:
    """The program at one point of a pipeline."""

    def __init__(self, log: PassLog, index: int, header: Header, dump: Dump) -> None:
        self._log, self._index, self._header, self._dump = log, index, header, dump
        self._module: Module | None = None  # a trace has its modules already, and what each pass reported
        self._journal: Journal | None = None

    @property
    def pass_name(self) -> str:
        """The pass that the dump's header names."""
        return self._header.name

    @property
    def text(self) -> str:
        """The IR as the log has it, which is often one function."""
        return self._dump.text

    @property
    def messages(self) -> str:
        """Whatever else stands between this header and the next: diagnostics, a crash trace."""
        return self._dump.messages

    @property
    def truncated(self) -> bool:
        return self._dump.contents.truncated

    @property
    def module(self) -> Module | None:
        """The whole program at this point, or None if it cannot be read: `error` says why."""
        try:
            return self._require_module()
        except MLIRError:
            return None

    @property
    def error(self) -> MLIRError | None:
        """Why `module` is None."""
        try:
            self._require_module()
        except MLIRError as error:
            return error
        return None

    def __repr__(self) -> str:
        return f"<snapshot {self._index}, {'before' if self._header.before else 'after'} {self.pass_name}>"

    @property
    def _placement(self) -> Placement:
        return self._log._placement(self._index)

    def _require_module(self) -> Module:
        if self._module is not None:
            return self._module
        root = self._placement.root
        if self.truncated or root is None:
            raise MLIRError("the dump is cut off", Location(self._dump.source, max(self._dump.contents.end - 1, 0)))
        return self._log._assembler.module(root)


class PassLog(Sequence[Snapshot]):
    """The snapshots of one run of a compiler. In a notebook it displays as the pass viewer."""

    def __init__(self, entries: Sequence[tuple[Header, Dump]], filename: str | None = None, preamble: str = "") -> None:
        self._snapshots = [Snapshot(self, index, *entry) for index, entry in enumerate(entries)]
        self._filename, self._preamble = filename, preamble
        self._splicer = Splicer()
        self._placements: list[Placement] = []

    def __len__(self) -> int:
        return len(self._snapshots)

    @overload
    def __getitem__(self, index: int) -> Snapshot: ...
    @overload
    def __getitem__(self, index: slice) -> list[Snapshot]: ...
    def __getitem__(self, index: int | slice) -> Snapshot | list[Snapshot]:
        try:
            return self._snapshots[index]
        except IndexError:
            raise IndexError(f"there is no snapshot {index}: this log has {len(self)}") from None

    def __repr__(self) -> str:
        return f"<mlirlab.PassLog of {plural(len(self), 'snapshot')}>"

    def _placement(self, index: int) -> Placement:
        for snapshot in self._snapshots[len(self._placements) : index + 1]:
            self._placements.append(self._splicer.place(snapshot._dump))
        return self._placements[index]

    @cached_property
    def _assembler(self) -> Assembler:
        return Assembler(snapshot._dump for snapshot in self)
