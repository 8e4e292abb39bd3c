from mlirlab.ir import Dialect

linalg = Dialect("linalg")
