"""The small functions that several exercises try a pattern on."""


def with_constant(op: str, constant: object, type: str, constant_first: bool = False) -> str:
    """A function that applies `op` to its argument and a constant."""
    return f"""
        func.func @f(%x: {type}) -> {type} {{
          %c = arith.constant {constant} : {type}
          %y = {op} {"%c, %x" if constant_first else "%x, %c"} : {type}
          return %y : {type}
        }}"""


def with_arguments(op: str, type: str, operands: str = "%a, %b") -> str:
    return f"""
        func.func @f(%a: {type}, %b: {type}) -> {type} {{
          %y = {op} {operands} : {type}
          return %y : {type}
        }}"""
