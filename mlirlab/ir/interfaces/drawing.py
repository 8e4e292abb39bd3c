"""How an op appears in a graph."""

from abc import abstractmethod

from mlirlab.ir.operation import Op


class DrawnInline(Op):
    """Gets no node. Its operands lead straight to its users, which spell it out among their settings."""

    @abstractmethod
    def inline_text(self, operands: list[str]) -> str:
        """Such as `[1, 1]`, given the text of each operand."""
