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
