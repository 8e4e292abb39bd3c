"""The usual ways down, each a list of passes."""

from mlirlab.passes.registry import named_pipeline

named_pipeline(
    "to-linalg",
    "From StableHLO, MHLO, CHLO and TOSA to linalg on tensors, cleaned up but not yet fused.",
    "inline",
    "chlo-legalize-to-stablehlo",
    "stablehlo-legalize-to-linalg",
    "tosa-to-linalg",
    "convert-elementwise-to-linalg",
    "canonicalize",
    "cse",
    "symbol-dce",
)

named_pipeline(
    "to-dispatch",
    "From StableHLO, TOSA or linalg to fused kernels, each in a flow.dispatch.workgroups.",
    "to-linalg",
    "linalg-fold-unit-extent-dims,canonicalize,cse",
    "linalg-fuse-elementwise-ops,canonicalize,cse",
    "form-dispatch-regions,cse",
)

named_pipeline(
    "to-loops",
    "From linalg on tensors to plain loops over memrefs.",
    "convert-elementwise-to-linalg",
    "one-shot-bufferize",
    "convert-linalg-to-loops",
    "canonicalize",
    "cse",
)

named_pipeline(
    "buffer-deallocation-pipeline",
    "Frees each buffer after its last use, with plain memref.dealloc.",
    "ownership-based-buffer-deallocation,canonicalize,bufferization-lower-deallocations,cse,canonicalize",
)

named_pipeline(
    "optimize-for-cpu",
    "From a model with no schedule to fused loops and matmul kernels that make fast machine code. Sums are reordered.",
    "erase-schedule,inline-dispatches,triton-to-linalg,to-linalg,convert-linalg-ext-to-loops",
    "linalg-decompose-softmax,linalg-generalize-named-ops,linalg-fold-unit-extent-dims,canonicalize,cse",
    "linalg-fuse-elementwise-ops,canonicalize",
    "linalg-reassociate-sums,linalg-order-loops",
    "one-shot-bufferize,generate-runtime-verification,outline-linalg-ops",
    "linalg-contractions-to-kernels,math-polynomial-approximation",
)

named_pipeline(
    "to-llvm",
    "From any of the dialects above to the llvm dialect, as it stands: nothing is fused, tiled or vectorized.",
    "erase-schedule,inline-dispatches,triton-to-linalg,record-signatures",
    "to-linalg,convert-globals-to-memref,convert-linalg-ext-to-loops",
    # To loops over buffers that are freed.
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map borders}",
    "generate-runtime-verification,split-full-tiles,convert-linalg-to-loops",
    "lower-affine,lower-vectors,vector-split-rows,lower-affine,memref-expand",
    "outline-parallel-loops,promote-buffers-to-stack,ownership-based-buffer-deallocation,bufferization-lower-deallocations",
    "memref-expand-atomics,expand-strided-metadata",
    # To the arithmetic that a processor has.
    "convert-index-to-arith,convert-complex-to-standard,math-expand-ops,arith-emulate-unsupported-floats,arith-expand",
    "convert-math-to-libm,convert-scf-to-cf",
    # To the llvm dialect.
    "convert-vector-to-llvm,finalize-memref-to-llvm,convert-complex-to-llvm,convert-math-to-llvm",
    "convert-arith-to-llvm,convert-cf-to-llvm,convert-func-to-llvm,reconcile-unrealized-casts,require-llvm",
)
