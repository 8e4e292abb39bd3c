"""The ops that linalg has nothing for. Each of these patterns only declines, so that the user learns why."""

from mlirlab.dialects import chlo
from mlirlab.dialects import stablehlo as hlo
from mlirlab.rewrite import Builder, Decline, pattern


@pattern
def keep_custom_call(op: hlo.CustomCall, build: Builder) -> None:
    raise Decline("the code that it calls is not in the IR")


@pattern
def keep_rng(op: hlo.Rng, build: Builder) -> None:
    raise Decline("linalg has no source of random numbers")


@pattern
def keep_bit_generator(op: hlo.RngBitGenerator, build: Builder) -> None:
    raise Decline("its generators are not spelled out as arithmetic")


@pattern
def keep_tuple(op: hlo.Tuple, build: Builder) -> None:
    raise Decline("linalg has no tuples, and this one is not just taken apart again")


@pattern
def keep_tuple_member(op: hlo.GetTupleElement, build: Builder) -> None:
    raise Decline("linalg has no tuples, and this one is not made nearby")


@pattern
def keep_token(op: hlo.AfterAll, build: Builder) -> None:
    raise Decline("linalg has no tokens")


@pattern
def keep_chlo(
    op: chlo.UnaryFunction | chlo.BinaryFunction | chlo.Broadcasting | chlo.ConstantLike | chlo.TopK | chlo.Scan,
    build: Builder,
) -> None:
    raise Decline("run chlo-legalize-to-stablehlo first")


@pattern
def keep_ragged_dot(op: chlo.RaggedDot, build: Builder) -> None:
    raise Decline("it is not expanded into one product per group")
