"""Small logs for the tests."""

from mlirlab import parse_log

CALLER = """func.func @main(%a: f32, %b: f32) -> f32 {
  %0 = call @f(%a, %b) : (f32, f32) -> f32
  return %0 : f32
}
"""


def function(name, op, dead=False):
    unused = "  %unused = arith.negf %a : f32\n" * dead
    return f"func.func @{name}(%a: f32, %b: f32) -> f32 {{\n{unused}  %0 = {op} %a, %b : f32\n  return %0 : f32\n}}\n"


def dump(name, text, when="After"):
    return f"// -----// IR Dump {when} {name} //----- //\n{text}\n"


def log_of(*texts, when="After"):
    """Its passes are called P0, P1 and so on."""
    return parse_log("".join(dump(f"P{index}", text, when) for index, text in enumerate(texts)))
