"""Steps that turn one linalg op into another form."""

from typing import Annotated

from mlirlab.analysis.dependences import body_writes, has_overlap, interchange_obstacle
from mlirlab.diagnostics import plural
from mlirlab.dialects import linalg, scf, tensor
from mlirlab.dialects.linalg.composite import transposed
from mlirlab.dialects.linalg.sliding import Sliding
from mlirlab.ir import AffineMap, Enum, Ints, Op, Result, i32
from mlirlab.ir.types import is_permutation
from mlirlab.passes.convert_linalg_to_loops import structured_to_loops
from mlirlab.passes.linalg_interchange import reorder_loops
from mlirlab.passes.one_shot_bufferize.destinations import DESTINATION_PATTERNS
from mlirlab.passes.restructure.convolutions import drop_unit_window, to_im2col
from mlirlab.passes.restructure.naming import specialize
from mlirlab.passes.tile.legality import MAY_ROUND, reordering_on_request
from mlirlab.passes.transform.base import Made, OnEach, expect
from mlirlab.passes.transform.dialect import OpHandle, transform
from mlirlab.passes.transform.examples import BUFFERS, CONVOLUTION, DENSE, on_matmul, scheduling
from mlirlab.passes.transform.state import State
from mlirlab.rewrite import Builder, Decline, Pattern, Reordering, replace

_GENERALIZED = "%generic = transform.structured.generalize %mm : (!op) -> !op"


class Rewriting(OnEach):
    """Gives one handle, to what takes the target's place."""

    result: Result[OpHandle]


@transform.op("structured.generalize")
class Generalize(Rewriting):
    """Spells out a named op as a `linalg.generic`."""

    example = on_matmul(_GENERALIZED)

    def apply_to(self, op: Op, state: State) -> Made:
        if isinstance(op, linalg.Generic):
            return [op]
        generic = linalg.generalize(Builder.before(op), expect(op, linalg.Structured, "a linalg op with one loop nest"))
        replace(op, generic.results)
        return [generic]


@transform.op("structured.specialize")
class Specialize(Rewriting):
    """Turns a `linalg.generic` into the named op that it is."""

    example = on_matmul(f"{_GENERALIZED}\n%named = transform.structured.specialize %generic : (!op) -> !op")

    def apply_to(self, op: Op, state: State) -> Made:
        expect(op, linalg.Structured, "a linalg op")
        return [specialize(op) if isinstance(op, linalg.Generic) else op]


@transform.op("structured.interchange")
class Interchange(Rewriting):
    """Reorders the loops of a `linalg.generic`: the new loop `i` is the old loop `iterator_interchange[i]`."""

    syntax = "$target {? iterator_interchange = $iterator_interchange ?} attr-dict : functional-type"
    example = on_matmul(f"""
        {_GENERALIZED}
        %ikj = transform.structured.interchange %generic iterator_interchange = [0, 2, 1] : (!op) -> !op
    """)
    iterator_interchange: Ints = ()

    def verify(self) -> None:
        order = self.iterator_interchange
        self.require(is_permutation(order, len(order)), f"{list(order)} must name each loop once, counting from 0")

    def apply_to(self, op: Op, state: State) -> Made:
        generic, order = (
            expect(op, linalg.Generic, "a linalg.generic, which generalize makes"),
            self.iterator_interchange,
        )
        if not order:
            return [op]
        if len(order) != generic.loop_count:
            raise Decline(f"the target has {plural(generic.loop_count, 'loop')}, but the order names {len(order)}")
        if obstacle := interchange_obstacle(generic, order):
            if reordering_on_request(generic) is not Reordering.MAY_ROUND or body_writes(op) or has_overlap(generic):
                raise Decline(obstacle)
            state.journal.remark(op, MAY_ROUND)
        return [reorder_loops(generic, order)]


@transform.op("structured.transpose_matmul")
class TransposeMatmul(Rewriting):
    """Makes a matmul read a transposed copy of its left factor, or with `<rhs>` of its right one."""

    syntax = "$target {? <$inputToTranspose> ?} attr-dict : functional-type"
    example = on_matmul("%turned = transform.structured.transpose_matmul %mm <rhs> : (!op) -> !op")
    inputToTranspose: Annotated[str, Enum("lhs rhs", i32)] = "lhs"

    def apply_to(self, op: Op, state: State) -> Made:
        if not isinstance(op, linalg.Matmul | linalg.BatchMatmul) or not op.is_on_tensors:
            raise Decline("it applies to linalg.matmul or linalg.batch_matmul on tensors")
        side, inputs, maps = ("lhs", "rhs").index(self.inputToTranspose), list(op.inputs), list(op.maps)
        rank = len(maps[side].results)
        if rank < 2:
            raise Decline("that factor is no matrix")
        order = [*range(rank - 2), rank - 1, rank - 2]
        inputs[side] = transposed(Builder.before(op), inputs[side], order)
        maps[side] = AffineMap.of(op.loop_count, [maps[side].results[axis] for axis in order])
        op.update(inputs=inputs, indexing_maps=maps)
        return [op]


@transform.op("structured.decompose")
class Decompose(Rewriting):
    """Turns a 2-D convolution or pooling whose window and output are 1 high, or 1 wide, into one of 1-D."""

    example = scheduling(
        CONVOLUTION, "%narrow = transform.structured.decompose %conv : (!op) -> !op", conv="linalg.conv_2d_nhwc_hwcf"
    )

    def apply_to(self, op: Op, state: State) -> Made:
        return [drop_unit_window(expect(op, Sliding, "a named convolution or pooling"))]


@transform.op("structured.convert_conv2d_to_img2col")
class ConvertConv2DToImg2Col(OnEach):
    """Turns a convolution into an op that copies each window into a row, and a matmul of those rows."""

    example = Decompose.example.replace("%narrow =", "%patches, %result =").replace(
        "decompose %conv : (!op) -> !op", "convert_conv2d_to_img2col %conv : (!op) -> (!op, !op)"
    )
    patches: Result[OpHandle]
    transformed: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        return to_im2col(op)


@transform.op("structured.decompose_interface")
class DecomposeInterface(Rewriting):
    """Takes an op such as softmax apart into simple loop nests, and gives the last of them."""

    example = scheduling(
        DENSE.replace("linalg.square", "linalg.softmax dimension(1)"),
        "%last = transform.structured.decompose_interface %softmax : (!op) -> !op",
        softmax="linalg.softmax",
    )

    def apply_to(self, op: Op, state: State) -> Made:
        composite, build = (
            expect(op, linalg.Composite, "an op of several loop nests, such as softmax"),
            Builder.before(op),
        )
        if not composite.is_on_tensors:
            raise Decline("only on tensors can it be taken apart")
        value = composite.decompose(build)
        replace(op, [tensor.cast(build, value, op.result.type)])
        return [value.defining_op]


def _rewritten(op: Op, pattern: Pattern, state: State) -> list[Op] | None:
    """Apply a pattern to this op alone. Returns what it built, or None if it did not match."""
    build = Builder.before(op)
    values = pattern.attempt(op, build) if isinstance(op, pattern.roots) else None
    if values is None or isinstance(values, Op):
        return None
    state.journal.match(op, pattern.name, pattern.doc)
    replace(op, values)
    return build.built


@transform.op("structured.convert_to_loops")
class ConvertToLoops(Rewriting):
    """Turns a linalg op on memrefs into `scf.for` loops around loads and stores. Gives the loops, outermost first."""

    example = scheduling(
        BUFFERS, "%loops = transform.structured.convert_to_loops %op : (!op) -> !op", op="linalg.square"
    )

    def apply_to(self, op: Op, state: State) -> Made:
        count = expect(op, linalg.Structured, "a linalg op with one loop nest").loop_count
        built = _rewritten(op, structured_to_loops, state) or []
        loops: list[Op] = [loop for loop in reversed(built) if isinstance(loop, scf.For)]
        return [loops[:count]]


@transform.op("structured.rewrite_in_destination_passing_style")
class RewriteInDestinationPassingStyle(Rewriting):
    """Spells `tensor.pad`, `tensor.generate` or `tensor.from_elements` as writes into an empty tensor."""

    example = on_matmul("""
        %padded, %pads, %copy = transform.structured.pad %mm pad_to_multiple_of [3] {padding_dimensions = [0]}
            : (!op) -> (!op, !op, !op)
        %inserts = transform.structured.rewrite_in_destination_passing_style %pads : (!op) -> !op
    """)

    def apply_to(self, op: Op, state: State) -> Made:
        if isinstance(op, linalg.Structured):
            return [op]
        for pattern in DESTINATION_PATTERNS:
            if built := _rewritten(op, pattern, state):
                return [built[-1]]
        raise Decline(f"{op.name} has no form that writes into a destination")
