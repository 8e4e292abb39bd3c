"""Says which stage of a compiler each dump belongs to, and which dispatch. It goes by the text, and parses nothing."""

import re
from enum import Enum
from typing import NamedTuple

from mlirlab.logs.headers import Header
from mlirlab.logs.outline import Dump, Unit
from mlirlab.logs.splice import Placement


class Stage(Enum):
    INPUT = "Input"
    LINALG = "Linalg"
    BUFFERS = "Buffers and loops"
    LLVM = "LLVM dialect"
    CONSTANTS = "Evaluating constants"
    FLOW = "Flow"
    STREAM = "Stream"
    KERNELS = "Kernels"
    HAL = "HAL host code"
    VM = "VM"
    TRITON = "Triton"
    TRITON_GPU = "Triton GPU"
    TRITON_LLVM = "Triton's LLVM stage"


NEED_NOT_RUN = {Stage.HAL: "HAL host code", Stage.VM: "the VM", Stage.TRITON_LLVM: "Triton's LLVM stage"}
"""The stages that a check leaves out, as a sentence names them."""

# What a dump holds once a stage has begun. Each pattern starts with a literal, so that searching is quick.
_SIGNS = {
    Stage.LINALG: re.compile(r"linalg\."),
    Stage.BUFFERS: re.compile(r"memref<"),
    Stage.LLVM: re.compile(r"llvm\.func"),
    Stage.FLOW: re.compile(r"flow\.(?:dispatch\b(?!\.tensor)|executable)"),
    Stage.STREAM: re.compile(r"stream\.(?:tensor|async|cmd|resource|timepoint)\."),
    Stage.HAL: re.compile(r"hal\.(?:command_buffer\.|device\.queue\.|allocator\.|buffer_view\.create)"),
    Stage.VM: re.compile(r"vm\.(?<!llvm\.)(?:module|func)"),
    Stage.TRITON: re.compile(r"tt\.func"),
    Stage.TRITON_GPU: re.compile(r"#(?:ttg|triton_gpu)\."),
    Stage.TRITON_LLVM: re.compile(r"llvm\.func"),
}
_LAST = (*NEED_NOT_RUN, Stage.LLVM)
_IREE = (Stage.VM, Stage.STREAM, Stage.FLOW)
# Where a compiler can go from each stage, the farthest first.
_NEXT = {
    Stage.INPUT: (*_IREE, Stage.TRITON_GPU, Stage.TRITON, Stage.LLVM, Stage.LINALG, Stage.BUFFERS),
    Stage.LINALG: (*_IREE, Stage.LLVM, Stage.BUFFERS),
    Stage.BUFFERS: (*_IREE, Stage.LLVM),
    Stage.LLVM: _IREE,  # an executable may be written by hand
    Stage.FLOW: (Stage.VM, Stage.STREAM),
    Stage.STREAM: (Stage.VM, Stage.HAL),
    Stage.HAL: (Stage.VM,),
    Stage.TRITON: (Stage.TRITON_GPU, Stage.LLVM),
    Stage.TRITON_GPU: (Stage.TRITON_LLVM,),
}


class Group(NamedTuple):
    """Snapshots that belong together. With several threads, those of different dispatches are interleaved."""

    stage: Stage
    dispatch: str = ""  # the name of its executable
    kernel: str = ""  # the name of the function in it, which says what it computes

    @property
    def title(self) -> str:
        return f"@{self.kernel or self.dispatch}" if self.dispatch else self.stage.value


class Grouper:
    """Give it every dump in order."""

    def __init__(self) -> None:
        self._stage = Stage.INPUT
        self._latest = Group(Stage.INPUT)
        self._kernels: dict[str, Group] = {}
        self._searched: set[Dump] = set()  # in this stage

    def group(self, header: Header, dump: Dump, placement: Placement) -> Group:
        if placement.is_on_side:
            return Group(Stage.CONSTANTS)
        if self._starts_again(dump, placement):
            self._enter(Stage.INPUT)
        if self._stage not in NEED_NOT_RUN and (executable := _executable_of(header, placement)):
            self._latest = self._kernel_group(executable)
            return self._latest
        self._advance(dump)
        # With --mlir-print-ir-module-scope, a pass on a nameless module does not say where that stands.
        is_in_kernel = self._latest.dispatch and self._stage is Stage.STREAM and header.is_nested
        if not (is_in_kernel and placement.new is placement.root):
            self._latest = Group(self._stage)
        return self._latest

    def _starts_again(self, dump: Dump, placement: Placement) -> bool:
        """As for the next program of a --split-input-file run, or Triton's next kernel."""
        is_whole = placement.new is not None and placement.new is placement.root
        if self._stage not in _LAST or not is_whole or dump in self._searched:
            return False
        return not any(_SIGNS[stage].search(dump.raw) for stage in _LAST)

    def _advance(self, dump: Dump) -> None:
        if dump in self._searched:
            return
        ahead = (stage for stage in _NEXT.get(self._stage, ()) if _has_begun(stage, dump))
        if stage := next(ahead, None):
            self._enter(stage)
        self._searched.add(dump)

    def _enter(self, stage: Stage) -> None:
        self._stage, self._searched = stage, set()

    def _kernel_group(self, executable: Unit) -> Group:
        name = executable.name or ""
        if name not in self._kernels:
            functions = [member for role, member in executable.members if role == "func"]
            self._kernels[name] = Group(Stage.KERNELS, name, functions[0] if len(functions) == 1 else "")
        return self._kernels[name]


def _has_begun(stage: Stage, dump: Dump) -> bool:
    start, end = dump.contents.start, dump.contents.end
    if not _SIGNS[stage].search(dump.raw, start, end):
        return False
    return stage is not Stage.HAL or not _SIGNS[Stage.STREAM].search(dump.raw, start, end)


def _executable_of(header: Header, placement: Placement) -> Unit | None:
    """The HAL executable that the pass ran in, if the dump or its header tells."""
    root, new = placement.root, placement.new
    if root is None or new is None:
        return None
    executables = [child for child in root.children if child.op_name == "hal.executable"]
    if new is root:
        found = [unit for unit in executables if header.anchor and unit.holds(header.anchor)]
    else:
        found = [unit for unit in executables if unit is new or (unit.label,) == placement.parents[:1]]
    return found[0] if len(found) == 1 else None
