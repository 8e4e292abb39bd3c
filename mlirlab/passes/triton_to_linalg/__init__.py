"""From a Triton kernel to linalg on tensors, between copies from and to memrefs."""

from mlirlab.dialects.builtin import ModuleOp
from mlirlab.passes.cse import cse
from mlirlab.passes.registry import compiler_pass
from mlirlab.passes.triton_to_linalg import tensors, uniform
from mlirlab.passes.triton_to_linalg.accesses import lower_accesses
from mlirlab.passes.triton_to_linalg.functions import add_grid_arguments, triton_functions
from mlirlab.passes.triton_to_linalg.pointers import split_pointers
from mlirlab.rewrite import Journal, apply_conversion, apply_patterns, erase_dead_ops, patterns_in


@compiler_pass("triton-to-linalg", whole_module=True)
def triton_to_linalg(module: ModuleOp, journal: Journal) -> None:
    """Turns Triton kernels into functions on memrefs, with linalg for what they compute.

    Pointers become memrefs, and six i32 arguments are added: the grid's sizes, then the program's ids. Where the
    addresses are strided and the mask is a box, an access becomes a copy through `memref.reinterpret_cast` and
    `memref.subview`; elsewhere it becomes a gather or a scatter, with a remark. Offsets are taken not to overflow.
    """
    functions = add_grid_arguments(triton_functions(module), journal)
    split_pointers(functions, journal)
    for function in functions:
        apply_patterns(function, patterns_in(uniform), journal)
        lower_accesses(function, journal)
        erase_dead_ops(function)  # the pointers and masks, which no access uses any more
        apply_conversion(function, tensors.TARGET, patterns_in(tensors), journal)
        erase_dead_ops(function)
    if functions:
        cse(module, Journal())
