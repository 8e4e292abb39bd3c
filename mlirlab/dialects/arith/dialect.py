from mlirlab.ir import Dialect

arith = Dialect("arith")
