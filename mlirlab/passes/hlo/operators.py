"""Python's operators for values that build IR, so that a lowering reads like the formula that it stands for."""

from typing import Any, Self


class Operators:
    """Python numbers may stand on either side. `==` keeps its usual meaning: use `equals`."""

    def binary(self, name: str, lhs: Any, rhs: Any) -> Self:
        """`name` is StableHLO's for the op."""
        raise NotImplementedError

    def compare(self, direction: str, other: Any) -> Self:
        raise NotImplementedError

    def equals(self, other: Any) -> Self:
        return self.compare("EQ", other)

    def differs(self, other: Any) -> Self:
        return self.compare("NE", other)

    def __add__(self, other: Any) -> Self:
        return self.binary("add", self, other)

    def __radd__(self, other: Any) -> Self:
        return self.binary("add", other, self)

    def __sub__(self, other: Any) -> Self:
        return self.binary("subtract", self, other)

    def __rsub__(self, other: Any) -> Self:
        return self.binary("subtract", other, self)

    def __mul__(self, other: Any) -> Self:
        return self.binary("multiply", self, other)

    def __rmul__(self, other: Any) -> Self:
        return self.binary("multiply", other, self)

    def __truediv__(self, other: Any) -> Self:
        return self.binary("divide", self, other)

    def __rtruediv__(self, other: Any) -> Self:
        return self.binary("divide", other, self)

    def __and__(self, other: Any) -> Self:
        return self.binary("and", self, other)

    def __or__(self, other: Any) -> Self:
        return self.binary("or", self, other)

    def __xor__(self, other: Any) -> Self:
        return self.binary("xor", self, other)

    def __lt__(self, other: Any) -> Self:
        return self.compare("LT", other)

    def __le__(self, other: Any) -> Self:
        return self.compare("LE", other)

    def __gt__(self, other: Any) -> Self:
        return self.compare("GT", other)

    def __ge__(self, other: Any) -> Self:
        return self.compare("GE", other)

    def __bool__(self) -> bool:
        raise TypeError("this is known only at run time: use `choose`")
