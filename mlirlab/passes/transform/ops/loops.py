"""Steps on loops."""

from collections.abc import Sequence

from mlirlab.diagnostics import plural
from mlirlab.dialects import scf
from mlirlab.ir import Bool, Int, Op, Operand, Result, Results, Str, Value
from mlirlab.passes.loop_unroll import LARGEST_FACTOR, unroll_by, unwrap_if_single
from mlirlab.passes.restructure import jamming, loops
from mlirlab.passes.scf_for_loop_peeling import peel_last
from mlirlab.passes.transform.base import Made, OnEach, expect
from mlirlab.passes.transform.dialect import OpHandle, Payload, transform
from mlirlab.passes.transform.examples import BUFFERS, MATMUL, TILE, on_matmul, scheduling
from mlirlab.passes.transform.state import State, Step
from mlirlab.rewrite import Decline, integer_of

_NO_RESULTS = "$target attr-dict : type($target)"


def _on_forall(steps: str) -> str:
    tiling = "%tile, %forall = transform.structured.tile_using_forall %op tile_sizes [2, 2] : (!op) -> (!op, !op)"
    return scheduling(BUFFERS, f"{tiling}\n{steps}", op="linalg.square")


@transform.op("loop.peel")
class Peel(OnEach):
    """Splits off a loop's last, partial step, or with `peel_front` its first. Gives the main and the peeled loop."""

    example = on_matmul("""
        %tile, %i = transform.structured.tile_using_for %mm tile_sizes [3] : (!op) -> (!op, !transform.op<"scf.for">)
        %main, %rest = transform.loop.peel %i : (!transform.op<"scf.for">) -> (!op, !op)
    """)
    peel_front: Bool = False
    fail_if_already_divisible: Bool = False  # MLIR fails on such a loop either way
    main: Result[OpHandle]
    peeled: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        loop = expect(op, scf.For, "scf.for")
        loops.require_plain_counter(loop)
        if self.peel_front:
            return [loops.peel_first(loop), loop]
        step = integer_of(loop.step)
        if step is None or step < 1:
            raise Decline("its step must be a positive constant")
        rest = peel_last(loop, step)
        if rest is None:
            raise Decline(f"its step of {step} divides its range already, so there is nothing to peel")
        return [loop, rest]


@transform.op("loop.unroll")
class Unroll(OnEach):
    """Repeats a loop's body `factor` times. A second loop does the iterations that are left over."""

    syntax = _NO_RESULTS
    example = on_matmul(f"{TILE}\ntransform.loop.unroll %j {{factor = 2}} : !op")
    factor: Int

    def verify(self) -> None:
        self.require(1 <= self.factor <= LARGEST_FACTOR, f"the factor must be from 1 to {LARGEST_FACTOR}")

    def apply_to(self, op: Op, state: State) -> Made:
        unroll_by(expect(op, scf.For, "scf.for"), self.factor)
        return ()


@transform.op("loop.unroll_and_jam")
class UnrollAndJam(Unroll):
    """Unrolls an outer loop on memrefs, and lets the copies of its body share the inner loops."""

    example = scheduling(
        BUFFERS,
        """
        %loops = transform.structured.convert_to_loops %op : (!op) -> !op
        %i, %j = transform.split_handle %loops : (!op) -> (!op, !op)
        transform.apply_patterns to %f { transform.apply_patterns.canonicalization } : !op
        transform.loop.unroll_and_jam %i {factor = 2} : !op
        """,
        op="linalg.square",
        f="func.func",
    )

    def apply_to(self, op: Op, state: State) -> Made:
        loop = expect(op, scf.For, "scf.for")
        jamming.unroll_and_jam(loop, self.factor)
        unwrap_if_single(loop)
        return ()


@transform.op("loop.fuse_sibling")
class FuseSibling(Step):
    """Moves a loop into another that has the same bounds, if neither needs the other. Gives the joint loop."""

    syntax = "$target into $source attr-dict : functional-type"
    example = scheduling(
        MATMUL.replace(
            "return %r :",
            """%s = linalg.matmul ins(%a, %b : tensor<4x2xf32>, tensor<2x4xf32>) outs(%c : tensor<4x4xf32>)
          -> tensor<4x4xf32>
      %sum = arith.addf %r, %s : tensor<4x4xf32>
      return %sum :""",
        ),
        """
        %tiles, %loops = transform.structured.tile_using_forall %mm tile_sizes [2] : (!op) -> (!op, !op)
        %first, %second = transform.split_handle %loops : (!op) -> (!op, !op)
        %both = transform.loop.fuse_sibling %first into %second : (!op, !op) -> !op
        """,
        mm="linalg.matmul",
    )
    target: Operand[OpHandle]
    source: Operand[OpHandle]
    result: Result[OpHandle]

    def consumed(self) -> Sequence[Value]:
        return [self.target, self.source]

    def apply(self, state: State) -> Sequence[Payload]:
        return [[jamming.fuse_siblings(_sibling(state.one_op(self.target)), _sibling(state.one_op(self.source)))]]


def _sibling(op: Op) -> jamming.Sibling:
    if not isinstance(op, scf.For | scf.Forall):
        raise Decline(f"it applies to scf.for or scf.forall, not to {op.name}")
    return op


@transform.op("loop.promote_if_one_iteration")
class PromoteIfOneIteration(OnEach):
    """Replaces an `scf.for` by its body, if it is known to run once."""

    syntax = _NO_RESULTS
    example = on_matmul(f"{TILE.replace('[2, 2]', '[2, 4]')}\ntransform.loop.promote_if_one_iteration %j : !op")

    def apply_to(self, op: Op, state: State) -> Made:
        unwrap_if_single(expect(op, scf.For, "scf.for"))
        return ()


@transform.op("loop.coalesce")
class Coalesce(OnEach):
    """Turns a perfect nest of `scf.for` into one loop."""

    example = on_matmul(f"{TILE}\n%one = transform.loop.coalesce %i : (!op) -> !op")
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        return [loops.coalesce(expect(op, scf.For, "scf.for"))]


@transform.op("loop.forall_to_for")
class ForallToFor(OnEach):
    """Turns an `scf.forall` into an `scf.for` for each of its dimensions."""

    example = _on_forall("%i, %j = transform.loop.forall_to_for %forall : (!op) -> (!op, !op)")
    made: Results[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        loop = expect(op, scf.Forall, "scf.forall")
        if len(loop.upper) != len(self.results):
            raise Decline(f"it makes {plural(len(loop.upper), 'loop')}, but has results for {len(self.results)}")
        return loops.to_sequential(loop)


@transform.op("loop.forall_to_parallel")
class ForallToParallel(OnEach):
    """Turns an `scf.forall` on memrefs into an `scf.parallel`."""

    example = _on_forall("%parallel = transform.loop.forall_to_parallel %forall : (!op) -> !op")
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        return [loops.to_parallel(expect(op, scf.Forall, "scf.forall"))]


@transform.op("loop.outline")
class Outline(OnEach):
    """Moves an op, such as a loop, into a new function. Gives that function and the call of it."""

    example = on_matmul(f'{TILE}\n%new, %call = transform.loop.outline %j {{func_name = "row"}} : (!op) -> (!op, !op)')
    func_name: Str
    function: Result[OpHandle]
    call: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        return loops.outline(op, self.func_name)
