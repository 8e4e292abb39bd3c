from mlirlab.ir import Dialect

torch = Dialect("torch")
# TorchScript's objects, which the first passes of torch-mlir flatten away.
torch.not_modelled("prim.CallMethod prim.CreateObject prim.GetAttr prim.SetAttr prim.Load prim.Store")
torch.not_modelled("prim.Enter prim.Exit prim.DictConstruct")

VECTOR = "!torch.vtensor<[3],f32>"
LITERAL = f"%t = torch.vtensor.literal(dense<[1.0, -2.0, 3.0]> : tensor<3xf32>) : {VECTOR}"
"""Defines `%t`, for the examples."""
