"""Steps that spare a buffer or a copy, or choose how a copy is spelled."""

from mlirlab.dialects import linalg, memref, scf, tensor
from mlirlab.dialects.tensor.slices import SliceInsertion
from mlirlab.ir import MemRefType, Op, Result, element_of
from mlirlab.passes.restructure.buffers import compute_inputs_in_outputs
from mlirlab.passes.restructure.dead_stores import erase_unread_buffers, forward_transfers
from mlirlab.passes.transform.base import Made, OnEach, expect
from mlirlab.passes.transform.dialect import OpHandle, transform
from mlirlab.passes.transform.examples import BUFFERS, MATMUL, TILE, on_matmul, scheduling
from mlirlab.passes.transform.state import State
from mlirlab.rewrite import Builder, Decline

_SQUARES_INTO_C = MATMUL.replace(
    "return %r :",
    """%empty = tensor.empty() : tensor<4x4xf32>
      %sum = linalg.add ins(%r, %r : tensor<4x4xf32>, tensor<4x4xf32>)
          outs(%empty : tensor<4x4xf32>) -> tensor<4x4xf32>
      %squares = linalg.square ins(%sum : tensor<4x4xf32>) outs(%r : tensor<4x4xf32>) -> tensor<4x4xf32>
      return %squares :""",
)


@transform.op("structured.eliminate_empty_tensors")
class EliminateEmptyInputs(OnEach):
    """What is computed into an empty tensor, and then mapped by a generic to its output, is computed in that output."""

    syntax = "$target attr-dict : type($target)"
    consumes_target = False
    example = scheduling(
        _SQUARES_INTO_C,
        """
        %generic = transform.structured.generalize %op : (!op) -> !op
        transform.structured.eliminate_empty_tensors %f : !op
        """,
        op="linalg.square",
        f="func.func",
    )

    def apply_to(self, op: Op, state: State) -> Made:
        compute_inputs_in_outputs(op, state.journal)
        return ()


@transform.op("memref.erase_dead_alloc_and_stores")
class EraseDeadAllocAndStores(OnEach):
    """Within each block, hands a written vector straight to its reader, and erases a write that is overwritten.

    Then it erases each buffer that is only stored to.
    """

    consumes_target = False
    example = scheduling(
        BUFFERS,
        """
        %new = transform.structured.vectorize_children_and_apply_patterns %f : (!op) -> !op
        transform.memref.erase_dead_alloc_and_stores %new : (!op) -> ()
        """,
        f="func.func",
    )

    def apply_to(self, op: Op, state: State) -> Made:
        forward_transfers(op, state.journal)
        erase_unread_buffers(op, state.journal)
        return ()


@transform.op("structured.insert_slice_to_copy")
class InsertSliceToCopy(OnEach):
    """Gives the insertion of a slice a `linalg.copy`, which can then be tiled or vectorized."""

    example = on_matmul(f"""
        {TILE}
        %insert = transform.structured.match ops{{["tensor.insert_slice"]}} in %j : (!op) -> !op
        %copy = transform.structured.insert_slice_to_copy %insert : (!op) -> !op
    """)
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        insertion = expect(op, SliceInsertion, "the insertion of a slice")
        source = insertion.source
        if not isinstance(source.owner, linalg.Copy):
            build = Builder.before(op.parent if isinstance(op.parent, scf.InParallel) else op)
            window = insertion.offsets, insertion.sizes, insertion.strides
            room = build(tensor.ExtractSlice, insertion.dest, *window, type=source.type)
            insertion.update(source=build(linalg.Copy, [source], [room]))
        return [insertion.source.defining_op]


@transform.op("structured.linalg_copy_to_memref")
class LinalgCopyToMemref(OnEach):
    """Turns a `linalg.copy` between memrefs into a `memref.copy`."""

    example = scheduling(
        BUFFERS.replace("linalg.square", "linalg.copy"),
        "%new = transform.structured.linalg_copy_to_memref %copy : (!op) -> !op",
        copy="linalg.copy",
    )
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        source, target = expect(op, linalg.Copy, "linalg.copy").operands
        if not isinstance(source.type, MemRefType) or element_of(source.type) != element_of(target.type):
            raise Decline("it must copy between memrefs with one type of element")
        copy = Builder.before(op).op(memref.Copy, source, target)
        op.erase()
        return [copy]
