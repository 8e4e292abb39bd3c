from mlirlab.ir import Dialect

tensor = Dialect("tensor")
