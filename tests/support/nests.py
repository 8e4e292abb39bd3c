"""Linalg ops of any size, for the tests of tilings."""

import mlirlab


def one_op(name, *shapes, attributes="", element="f32"):
    """A function of one named op. Its arguments are %a, %b and so on, and the last is the output."""
    types = [f"tensor<{shape}x{element}>" for shape in shapes]
    names = [f"%{letter}" for letter in "abcd"[: len(types)]]
    arguments = ", ".join(f"{name}: {type}" for name, type in zip(names, types))
    operands = f"ins({', '.join(names[:-1])} : {', '.join(types[:-1])}) outs({names[-1]} : {types[-1]})"
    return mlirlab.parse(f"""func.func @f({arguments}) -> {types[-1]} {{
      %r = linalg.{name} {attributes} {operands} -> {types[-1]}
      return %r : {types[-1]}
    }}""")


def matmul(rows, columns, depth):
    return one_op("matmul", f"{rows}x{depth}", f"{depth}x{columns}", f"{rows}x{columns}")


def copy(loops, read_at, source, result):
    """A function that fills a tensor of the shape `result` from `source[read_at]`."""
    maps = f"affine_map<({loops}) -> ({read_at})>, affine_map<({loops}) -> ({loops})>"
    iterators = ", ".join('"parallel"' for _ in loops.split(","))
    return mlirlab.parse(f"""
    func.func @f(%a: tensor<{source}xf32>, %b: tensor<{result}xf32>) -> tensor<{result}xf32> {{
      %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}
          ins(%a : tensor<{source}xf32>) outs(%b : tensor<{result}xf32>) {{
      ^bb0(%x: f32, %old: f32):
        linalg.yield %x : f32
      }} -> tensor<{result}xf32>
      return %r : tensor<{result}xf32>
    }}""")
