"""The matmul family. An op's layouts are in the notation of `einsum`, with a letter per loop."""

from functools import cache
from typing import ClassVar

from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.examples import example_of
from mlirlab.dialects.linalg.functions import CastKind, multiply_add
from mlirlab.dialects.linalg.named import Named, Remappable
from mlirlab.dialects.linalg.structured import INS_OUTS
from mlirlab.ir import AffineMap, Value
from mlirlab.rewrite import Builder
from mlirlab.syntax import OpState, Upgradable


@cache
def _maps(layouts: str, loops: str) -> tuple[AffineMap, ...]:
    return tuple(AffineMap.projection(len(loops), map(loops.index, layout)) for layout in layouts.split(","))


def _example(inputs: list[str], output: str) -> str:
    sizes = {"n": 3, "M": 1, "N": 1}  # the other loops run twice
    shapes = [[sizes.get(loop, 2) for loop in layout] or None for layout in inputs]
    has_zero_points = None in shapes
    return example_of([*shapes, [sizes.get(loop, 2) for loop in output]], "i32" if has_zero_points else "f32")


class Contraction(Named):
    """`out += lhs * rhs`, summed over the loops that do not index the output."""

    layouts: ClassVar[str]  # the loops that index each operand; none index a zero point
    loops: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "layouts" in vars(cls):
            *inputs, output = cls.layouts.split(",")
            cls.input_count = len(inputs)
            cls.example = _example(inputs, output)

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return _maps(self.layouts, self.loops)

    def compute(self, build: Builder, *elements: Value) -> Value:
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

    def compute(self, build: Builder, *elements: Value) -> Value:
        return multiply_add(build, *elements, cast=self.cast)


@linalg.op("contract")
class Contract(RemappableContraction):
    """Any sum of products of two operands: the maps say which loops index each, as in `einsum`."""

    example = example_of(
        [(2, 3), (3,), (2,)],
        header="indexing_maps = [\n"
        "    affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]",
    )
    input_count = 2

    def default_maps(self) -> tuple[AffineMap, ...]:
        return ()


@linalg.op("matmul", spellings=["linalg.matmul_transpose_a", "linalg.matmul_transpose_b", "linalg.matmul_unsigned"])
class Matmul(RemappableContraction):
    """Adds the product of two matrices to the output."""

    layouts = "mk,kn,mn"
    loops = "mnk"


@linalg.op("batch_matmul", spellings=["linalg.batch_matmul_transpose_a", "linalg.batch_matmul_transpose_b"])
class BatchMatmul(RemappableContraction):
    """A matmul for each index of the first dimension."""

    layouts = "bmk,bkn,bmn"
    loops = "bmnk"


@linalg.op("batch_reduce_matmul")
class BatchReduceMatmul(RemappableContraction):
    """Sums a batch of matmuls into one matrix."""

    layouts = "bmk,bkn,mn"
    loops = "bmnk"


@linalg.op("dot")
class Dot(Contraction):
    """Adds the inner product of two vectors to a 0-d output."""

    layouts = "k,k,"
    loops = "k"


@linalg.op("matvec")
class Matvec(Contraction):
    """Adds a matrix times a vector to the output."""

    layouts = "mk,k,m"
    loops = "mk"


@linalg.op("vecmat")
class Vecmat(Contraction):
    """Adds a vector times a matrix to the output."""

    layouts = "k,kn,n"
    loops = "nk"


@linalg.op("batch_matvec")
class BatchMatvec(Contraction):
    """A matvec for each index of the first dimension."""

    layouts = "bmk,bk,bm"
    loops = "bmk"


@linalg.op("batch_vecmat")
class BatchVecmat(Contraction):
    """A vecmat for each index of the first dimension."""

    layouts = "bk,bkn,bn"
    loops = "bnk"


@linalg.op("mmt4d")
class Mmt4D(Contraction):
    """A matmul on matrices that are packed into tiles, the second transposed."""

    layouts = "MKmk,NKnk,MNmn"
    loops = "MNKmnk"


@linalg.op("batch_mmt4d")
class BatchMmt4D(Contraction):
    """An mmt4d for each index of the first dimension."""

    layouts = "bMKmk,bNKnk,bMNmn"
    loops = "bMNKmnk"


@linalg.op("quantized_matmul")
class QuantizedMatmul(Contraction):
    """A matmul that first subtracts a zero point from each operand."""

    layouts = "mk,kn,,,mn"
    loops = "mnk"


@linalg.op("quantized_batch_matmul")
class QuantizedBatchMatmul(Contraction):
    """A batch_matmul that first subtracts the zero points."""

    layouts = "bmk,bkn,,,bmn"
    loops = "bmnk"
