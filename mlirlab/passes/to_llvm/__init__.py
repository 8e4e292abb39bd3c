"""The conversions to the llvm dialect, a file and a pass for each dialect that is left by then.

    types.py         what each type becomes
    building.py      constants, members of structs, and calls of the C library
    descriptors.py   a memref as a struct, and the addresses of its elements
    leftovers.py     cancels the casts between the conversions, and names what none of them took

Until all have run, an `unrealized_conversion_cast` joins each converted op to those that are still to come.
"""

from mlirlab.dialects import arith, cf, func, ub
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.llvm.calling import SIGNATURE
from mlirlab.ir import Op, rewriter
from mlirlab.passes.common.formulas import expand
from mlirlab.passes.registry import compiler_pass
from mlirlab.passes.to_llvm import (
    from_arith,
    from_cf,
    from_complex,
    from_func,
    from_index,
    from_math,
    from_memref,
    from_vector,
    leftovers,
    printing,
)
from mlirlab.passes.to_llvm.types import TO_LLVM
from mlirlab.rewrite import Journal, patterns_in

_ARITHMETIC = (arith.Constant.dialect, ub.Poison.dialect)


@compiler_pass("record-signatures")
def record_signatures(root: Op, journal: Journal) -> None:
    """Gives each public function its type as an attribute, so that Python can call it as before once it is lowered."""
    for op in root.walk():
        if isinstance(op, func.Func) and op.is_public and not op.is_external and SIGNATURE not in op.attributes:
            rewriter.set_attribute(op, SIGNATURE, op.function_type)


@compiler_pass("convert-math-to-libm", whole_module=True)
def convert_math_to_libm(module: ModuleOp, journal: Journal) -> None:
    """Turns each math op that LLVM has no intrinsic for, such as `erf`, into a call of the C library."""
    expand(module, [from_math.call_libm], journal, from_math.needs_libm)


@compiler_pass("convert-vector-to-llvm", whole_module=True)
def convert_vector_to_llvm(module: ModuleOp, journal: Journal) -> None:
    """Converts what `lower-vectors` leaves. A vector of several dimensions becomes an array of its rows."""
    expand(module, [from_vector.row_by_row], journal, from_vector.has_rows)
    patterns = [each for each in patterns_in(from_vector, printing) if each is not from_vector.row_by_row]
    expand(module, patterns, journal, types=TO_LLVM)


@compiler_pass("finalize-memref-to-llvm", whole_module=True)
def finalize_memref_to_llvm(module: ModuleOp, journal: Journal) -> None:
    """A memref becomes a struct of two pointers, an offset, sizes and strides; an access becomes address arithmetic.

    Views must have gone through `expand-strided-metadata`.
    """
    expand(module, patterns_in(from_memref), journal, types=TO_LLVM)


@compiler_pass("convert-complex-to-llvm")
def convert_complex_to_llvm(root: Op, journal: Journal) -> None:
    """A complex number becomes a struct of its parts. Run `convert-complex-to-standard` first."""
    expand(root, patterns_in(from_complex), journal, types=TO_LLVM)


@compiler_pass("convert-math-to-llvm")
def convert_math_to_llvm(root: Op, journal: Journal) -> None:
    """Turns math ops into LLVM's intrinsics."""
    expand(root, [from_math.to_intrinsic], journal, from_math.has_intrinsic, TO_LLVM)


@compiler_pass("convert-index-to-arith")
def convert_index_to_arith(root: Op, journal: Journal) -> None:
    """Turns the index dialect's ops into those of arith that mean the same."""
    expand(root, patterns_in(from_index), journal)


@compiler_pass("convert-arith-to-llvm")
def convert_arith_to_llvm(root: Op, journal: Journal) -> None:
    """Turns arith ops and `ub.poison` into LLVM's instructions. `index` becomes `i64`. Run `arith-expand` first."""
    expand(root, patterns_in(from_arith), journal, lambda op: op.dialect in _ARITHMETIC, TO_LLVM)


@compiler_pass("convert-cf-to-llvm", whole_module=True)
def convert_cf_to_llvm(module: ModuleOp, journal: Journal) -> None:
    """Converts branches, and the arguments of their blocks. A failed `cf.assert` prints its message and aborts."""
    for op in reversed([op for op in module.walk() if isinstance(op, cf.Assert)]):
        from_cf.branch_to_abort(op, journal)
    expand(module, patterns_in(from_cf), journal, types=TO_LLVM)


@compiler_pass("convert-func-to-llvm", whole_module=True)
def convert_func_to_llvm(module: ModuleOp, journal: Journal) -> None:
    """A function takes each field of a memref as an argument of its own, and returns several results as a struct."""
    expand(module, patterns_in(from_func), journal, types=TO_LLVM)


@compiler_pass("reconcile-unrealized-casts")
def reconcile_unrealized_casts(root: Op, journal: Journal) -> None:
    """Erases each chain of `unrealized_conversion_cast` that ends with the type that it began with."""
    leftovers.cancel_casts(root, journal)


@compiler_pass("require-llvm", whole_module=True)
def require_llvm(root: Op, journal: Journal) -> None:
    """Changes nothing. An op or a type that LLVM does not have is an error, at the line that it came from."""
    leftovers.require_only_llvm(root)
