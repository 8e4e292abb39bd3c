"""Steps that make a GPU kernel of parallel loops."""

from mlirlab.dialects import gpu
from mlirlab.ir import Bool, Flag, Int, Ints, Op, Result
from mlirlab.passes.transform.base import Made, OnEach, expect
from mlirlab.passes.transform.dialect import OpHandle, transform
from mlirlab.passes.transform.examples import BUFFERS, scheduling
from mlirlab.passes.transform.gpu_mapping import map_to_blocks, map_to_threads
from mlirlab.passes.transform.state import State
from mlirlab.syntax import Directive, OpState, Parser, Printer

_KERNEL = scheduling(
    BUFFERS,
    """
    %rows, %blocks = transform.structured.tile_using_forall %op num_threads [2] (mapping = [#gpu.block<x>])
        : (!op) -> (!op, !op)
    %one, %threads = transform.structured.tile_using_forall %rows num_threads [2, 3]
        (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
    %launch = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op
    %kernel = transform.gpu.map_nested_forall_to_threads %launch block_dims = [4, 2, 1] : (!op) -> !op
    """,
    op="linalg.square",
    f="func.func",
)


class Dims(Directive):
    """`[32, 4, 1]`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields[self.names[0]] = parser.bracketed("[", parser.integer, "]")

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(str(list(getattr(op, self.names[0]))))


@transform.op("gpu.map_forall_to_blocks")
class MapForallToBlocks(OnEach):
    """Gives each iteration of the outermost `scf.forall` to a block of a `gpu.launch`, which it may have to make."""

    syntax = (
        "$target {? generate_gpu_launch$generate_gpu_launch ?} {? grid_dims = Dims($grid_dims) ?} "
        "attr-dict : functional-type"
    )
    example = _KERNEL
    grid_dims: Ints = ()
    generate_gpu_launch: Flag = False
    result: Result[OpHandle]

    def verify(self) -> None:
        is_valid = len(self.grid_dims) in (0, 3) and all(size > 0 for size in self.grid_dims)
        self.require(is_valid, "grid_dims must be three positive sizes: x, y and z")

    def apply_to(self, op: Op, state: State) -> Made:
        return [map_to_blocks(op, self.grid_dims, self.generate_gpu_launch)]


@transform.op("gpu.map_nested_forall_to_threads")
class MapNestedForallToThreads(OnEach):
    """Gives each iteration of each `scf.forall` in a launch to a thread. Spare threads idle, and a barrier follows."""

    syntax = (
        "$target block_dims = Dims($block_dims) {? sync_after_distribute = $sync_after_distribute ?} "
        "{? warp_size = $warp_size ?} attr-dict : functional-type"
    )
    example = _KERNEL
    block_dims: Ints = ()
    sync_after_distribute: Bool = True
    warp_size: Int = 32
    result: Result[OpHandle]

    def verify(self) -> None:
        is_valid = len(self.block_dims) == 3 and min(self.block_dims) > 0
        self.require(is_valid, "block_dims must be three positive sizes: x, y and z")

    def apply_to(self, op: Op, state: State) -> Made:
        map_to_threads(expect(op, gpu.Launch, "a gpu.launch"), self.block_dims, self.sync_after_distribute)
        return [op]
