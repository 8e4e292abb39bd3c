"""Python's operators for values that build IR, so that a lowering reads like the formula that it stands for."""

from typing import Self

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.elementwise import Binary


class Operators:
    """Python numbers may stand on either side. `==` keeps its usual meaning: use `equals`."""

    def binary(self, op: type[Binary], lhs: Self | float, rhs: Self | float) -> Self:
        """Builds what that StableHLO op does. One side is `self`."""
        raise NotImplementedError

    def compare(self, direction: str, other: Self | float) -> Self:
        raise NotImplementedError

    def equals(self, other: Self | float) -> Self:
        return self.compare("EQ", other)

    def differs(self, other: Self | float) -> Self:
        return self.compare("NE", other)

    def __add__(self, other: Self | float) -> Self:
        return self.binary(hlo.Add, self, other)

    def __radd__(self, other: Self | float) -> Self:
        return self.binary(hlo.Add, other, self)

    def __sub__(self, other: Self | float) -> Self:
        return self.binary(hlo.Subtract, self, other)

    def __rsub__(self, other: Self | float) -> Self:
        return self.binary(hlo.Subtract, other, self)

    def __mul__(self, other: Self | float) -> Self:
        return self.binary(hlo.Mul, self, other)

    def __rmul__(self, other: Self | float) -> Self:
        return self.binary(hlo.Mul, other, self)

    def __truediv__(self, other: Self | float) -> Self:
        return self.binary(hlo.Div, self, other)

    def __rtruediv__(self, other: Self | float) -> Self:
        return self.binary(hlo.Div, other, self)

    def __and__(self, other: Self | float) -> Self:
        return self.binary(hlo.And, self, other)

    def __or__(self, other: Self | float) -> Self:
        return self.binary(hlo.Or, self, other)

    def __xor__(self, other: Self | float) -> Self:
        return self.binary(hlo.Xor, self, other)

    def __lt__(self, other: Self | float) -> Self:
        return self.compare("LT", other)

    def __le__(self, other: Self | float) -> Self:
        return self.compare("LE", other)

    def __gt__(self, other: Self | float) -> Self:
        return self.compare("GT", other)

    def __ge__(self, other: Self | float) -> Self:
        return self.compare("GE", other)

    def __bool__(self) -> bool:
        raise TypeError("this is known only at run time: use `choose`")
