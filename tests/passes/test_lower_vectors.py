"""The vector lowerings keep every answer, and leave only what they promise."""

import random

import numpy as np
import pytest
import vector_programs
from oracles import mlir_opt

import mlirlab
from mlirlab.api.module import definition_of
from mlirlab.dialects import vector
from mlirlab.ir import ELEMENTWISE, VectorType

ANY_RANK = (vector.Extract, vector.Insert)
ONE_ROW = (vector.Shuffle, vector.FromElements, vector.BitCast, vector.Reduction, vector.Broadcast)
ONE_ROW += (vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore, vector.Gather, vector.Scatter)
SEEDS = 20


def program(kind, seed):
    made = vector_programs.Program(random.Random(seed))
    kind(made)
    return made


def require_same_memory(made, lowered, seed):
    before, after = (made.inputs(np.random.default_rng(seed)) for _ in range(2))
    mlirlab.parse(str(made)).f(*before)
    lowered.f(*after)
    for expected, found in zip(before, after):
        np.testing.assert_array_equal(found, expected, err_msg=str(made))


def maps_to_llvm(op):
    if op.dialect is not vector.Extract.dialect or op.has(ELEMENTWISE):
        return True
    if isinstance(op, ANY_RANK):
        whole = op.source if isinstance(op, vector.Extract) else op.dest
        return all(isinstance(at, int) for at in op.position[: whole.type.rank - 1])
    if isinstance(op, vector.Broadcast) and isinstance(op.source.type, VectorType):
        return False
    if isinstance(op, vector.Shuffle) and op.v1.type != op.v2.type:
        return False
    types = [value.type for value in (*op.operands, *op.results) if isinstance(value.type, VectorType)]
    return isinstance(op, ONE_ROW) and all(type.rank <= 1 for type in types)


@pytest.mark.parametrize("kind", vector_programs.KINDS)
def test_lower_vectors_leaves_what_llvm_has(kind):
    for seed in range(SEEDS):
        made = program(kind, seed)
        lowered = mlirlab.parse(str(made)).apply("lower-vectors")
        assert not [op for op in definition_of(lowered["f"]).walk() if not maps_to_llvm(op)], made
        require_same_memory(made, lowered, seed)


@pytest.mark.parametrize(
    ("kind", "pipeline", "gone"),
    [
        (vector_programs.multi_reduction, "lower-vector-multi-reduction", "multi_reduction"),
        (vector_programs.multi_reduction, "lower-vector-multi-reduction{lowering-strategy=inner-reduction}", "multi_"),
        (vector_programs.transfer, "lower-vector-mask,convert-vector-to-scf", "vector.mask"),
        (vector_programs.transfer, "lower-vector-mask,convert-vector-to-scf{full-unroll}", "vector.mask"),
        (vector_programs.transfer, "lower-vector-mask,convert-vector-to-scf{target-rank=2}", "vector.mask"),
    ],
)
def test_upstream_passes_keep_answers_and_print_valid_mlir(kind, pipeline, gone):
    texts = []
    for seed in range(SEEDS):
        made = program(kind, seed)
        lowered = mlirlab.parse(str(made)).apply(pipeline)
        assert gone not in str(lowered)
        require_same_memory(made, lowered, seed)
        texts.append(str(lowered))
    mlir_opt("\n// -----\n".join(texts), "--split-input-file")


@pytest.mark.parametrize("length", [16, 17])
def test_short_rows_are_transposed_and_long_ones_reduced(length):
    lowered = mlirlab.parse(f"""func.func @f(%m: vector<3x{length}xf32>, %acc: vector<3xf32>) -> vector<3xf32> {{
      %r = vector.multi_reduction <add>, %m, %acc [1] : vector<3x{length}xf32> to vector<3xf32>
      return %r : vector<3xf32>
    }}""").apply("lower-vectors")
    terms = np.arange(3.0 * length).reshape(3, length)
    assert ("vector.reduction" in lowered.op_counts()) == (length > 16)
    np.testing.assert_array_equal(lowered.f(terms, np.ones(3)), terms.sum(1) + 1)


def test_a_vector_too_large_to_take_apart_is_refused():
    module = mlirlab.parse("""func.func @f(%m: vector<900x900xf32>) -> vector<900x900xf32> {
      %t = vector.transpose %m, [1, 0] : vector<900x900xf32> to vector<900x900xf32>
      return %t : vector<900x900xf32>
    }""")
    with pytest.raises(mlirlab.MLIRError, match=r"(?s)line 2.*810,000 ops"):
        module.apply("lower-vectors")
