"""The matmul family. Each op is a line in the notation of `einsum`, with a letter per loop."""

from functools import cache
from typing import Any, ClassVar

from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.functions import CastKind, multiply_add
from mlirlab.dialects.linalg.named import Named, Remappable, example_of
from mlirlab.dialects.linalg.structured import INS_OUTS
from mlirlab.ir import AffineMap, Value
from mlirlab.rewrite import Builder
from mlirlab.syntax import OpState, Upgradable


@cache
def _maps(layouts: str, loops: str) -> tuple[AffineMap, ...]:
    return tuple(AffineMap.projection(len(loops), map(loops.index, layout)) for layout in layouts.split(","))


class Contraction(Named):
    """`out += lhs * rhs`, summed over the loops that do not index the output."""

    layouts: ClassVar[str]  # the loops that index each operand; none index a zero point
    loops: ClassVar[str]

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return _maps(self.layouts, self.loops)

    def compute(self, build: Builder, *elements: Any) -> Value:
        return multiply_add(build, *elements)


_TRANSPOSED = {
    "linalg.matmul_transpose_a": "km,kn,mn",
    "linalg.matmul_transpose_b": "mk,nk,mn",
    "linalg.batch_matmul_transpose_a": "bkm,bkn,bmn",
    "linalg.batch_matmul_transpose_b": "bmk,bnk,bmn",
}


class RemappableContraction(Remappable, Contraction, Upgradable):
    syntax = f"OwnMaps($indexing_maps) attr-dict {INS_OUTS} Arrow($results)"
    other_syntax = (
        f"attr-dict OwnMaps($indexing_maps) {INS_OUTS} Arrow($results)",
        f"attr-dict {INS_OUTS} OwnMaps($indexing_maps) attr-dict Arrow($results)",
        f"attr-dict {INS_OUTS} Arrow($results) OwnMaps($indexing_maps)",
    )
    cast: CastKind = "cast_signed"

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if state.spelling in _TRANSPOSED:
            state.fields["indexing_maps"] = _maps(_TRANSPOSED[state.spelling], cls.loops)
        elif state.spelling == "linalg.matmul_unsigned":
            state.fields["cast"] = "cast_unsigned"

    def default_maps(self) -> tuple[AffineMap, ...]:
        return _maps(self.layouts, self.loops)

    def compute(self, build: Builder, *elements: Any) -> Value:
        return multiply_add(build, *elements, cast=self.cast)


@linalg.op("contract")
class Contract(RemappableContraction):
    """Any sum of products of two operands: the maps say which loops index each, as in `einsum`."""

    example = example_of(
        "contract",
        [(2, 3), (3,), (2,)],
        header="indexing_maps = [\n"
        "    affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]",
    )
    input_count = 2

    def default_maps(self) -> tuple[AffineMap, ...]:
        return ()


def _contraction(name: str, layouts: str, loops: str, doc: str, family: Any = Contraction, **more: Any) -> Any:
    *inputs, output = layouts.split(",")
    shapes = [[2 + loops.index(loop) for loop in layout] or None for layout in inputs]
    example = example_of(name, [*shapes, [2 + loops.index(loop) for loop in output]], "f32" if all(inputs) else "i32")
    return linalg.member(
        family, name, doc, layouts=layouts, loops=loops, input_count=len(inputs), example=example, **more
    )


def _old_names(name: str) -> list[str]:
    return [old for old in (*_TRANSPOSED, "linalg.matmul_unsigned") if old.startswith(f"linalg.{name}")]


def _remappable(name: str, layouts: str, loops: str, doc: str) -> Any:
    return _contraction(name, layouts, loops, doc, RemappableContraction, spellings=_old_names(name))


Matmul = _remappable("matmul", "mk,kn,mn", "mnk", "Adds the product of two matrices to the output.")
BatchMatmul = _remappable("batch_matmul", "bmk,bkn,bmn", "bmnk", "A matmul for each index of the first dimension.")
BatchReduceMatmul = _remappable("batch_reduce_matmul", "bmk,bkn,mn", "bmnk", "Sums a batch of matmuls into one matrix.")
Dot = _contraction("dot", "k,k,", "k", "Adds the inner product of two vectors to a 0-d output.")
Matvec = _contraction("matvec", "mk,k,m", "mk", "Adds a matrix times a vector to the output.")
Vecmat = _contraction("vecmat", "k,kn,n", "nk", "Adds a vector times a matrix to the output.")
BatchMatvec = _contraction("batch_matvec", "bmk,bk,bm", "bmk", "A matvec for each index of the first dimension.")
BatchVecmat = _contraction("batch_vecmat", "bk,bkn,bn", "bnk", "A vecmat for each index of the first dimension.")
Mmt4D = _contraction(
    "mmt4d", "MKmk,NKnk,MNmn", "MNKmnk", "A matmul on matrices that are packed into tiles, the second transposed."
)
BatchMmt4D = _contraction(
    "batch_mmt4d", "bMKmk,bNKnk,bMNmn", "bMNKmnk", "An mmt4d for each index of the first dimension."
)
QuantizedMatmul = _contraction(
    "quantized_matmul", "mk,kn,,,mn", "mnk", "A matmul that first subtracts a zero point from each operand."
)
QuantizedBatchMatmul = _contraction(
    "quantized_batch_matmul", "bmk,bkn,,,bmn", "bmnk", "A batch_matmul that first subtracts the zero points."
)
