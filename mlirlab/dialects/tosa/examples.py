"""Sample values, so that an op's example can be as short as the op."""

import re

_TENSORS = {
    "x": ("[-2.5, 0.3, 0.5, 1.7]", "4xf32"),
    "y": ("[2.0, -3.0, 0.5, 1.0]", "4xf32"),
    "positive": ("[0.5, 7.0, 2.0, 1.25]", "4xf32"),
    "i": ("[-7, 0, 12, 5]", "4xi32"),
    "j": ("[2, 1, 3, 5]", "4xi32"),
    "p": ("[true, true, false, false]", "4xi1"),
    "q": ("[true, false, true, false]", "4xi1"),
    "flags": ("[[true, false], [true, true], [false, false]]", "3x2xi1"),
    "matrix": ("[[1.0, 5.0, 3.0], [4.0, 2.0, 6.0]]", "2x3xf32"),
    "weights": ("[[1.0, 0.0, -1.0], [0.5, 2.0, 1.0]]", "2x3xf32"),
    "stack": ("[[[1.0, 2.0], [3.0, 5.0]]]", "1x2x2xf32"),
    "signal": ("[[[9.0, -2.0, 4.0, 3.0]]]", "1x1x4xf32"),
    "other": ("[[[0.5, -1.0], [2.0, 7.0]]]", "1x2x2xf32"),
    "image": ("[[[[1.0], [2.0], [3.0]], [[6.0], [5.0], [4.0]]]]", "1x2x3x1xf32"),
    "filter": ("[[[[1.0], [-2.0]]]]", "1x1x2x1xf32"),
    "taps": ("[[[[1.0, 3.0]], [[-2.0, 0.5]]]]", "1x2x1x2xf32"),
    "volume": ("[[[[[1.0], [2.0]]], [[[3.0], [5.0]]]]]", "1x2x1x2x1xf32"),
    "cube": ("[[[[[1.0]]], [[[-2.0]]]]]", "1x2x1x1x1xf32"),
    "bias": ("0.5", "1xf32"),
    "zero": ("0.0", "1xf32"),
    "rows": ("[[1, 0]]", "1x2xi32"),
    "bytes": ("[-128, -3, 10, 127]", "4xi8"),
    "multiplier": ("1610612736", "1xi32"),
    "shift": ("31", "1xi8"),
    "zero8": ("0", "1xi8"),
    "two8": ("2", "1xi8"),
    "five8": ("5", "1xi8"),
    "one32": ("1", "1xi32"),
    "table": (str([entry // 2 for entry in range(-128, 128)]), "256xi8"),
    "block": (str([[float(entry % 7 - 3) for entry in range(32)]]), "1x32xf32"),
    "nibbles": (str([[[float(entry % 7 - 3) for entry in range(32)]]]), "1x1x32xf4E2M1FN"),
    "factor": ("4.0", "1x1x1xf8E8M0FNU"),
}


def example_of(operands: str, result: str, attributes: str = "", **shapes: list[int]) -> str:
    """One op on the samples that `operands` names, and on these constant shapes. `result` is as in `2x3xf32`."""
    lines, types = {}, []
    for name in operands.split():
        lines[name], type = sample(name, shapes.get(name))
        types.append(type)
    results = [f"tensor<{part}>" for part in result.split()]
    names = "%r" if len(results) == 1 else "%r, %s"
    returned = results[0] if len(results) == 1 else f"({', '.join(results)})"
    written = ", ".join(f"%{name}" for name in operands.split()) + (f" {{{attributes}}}" if attributes else "")
    return "\n".join([*lines.values(), f"{names} = $OP {written}\n  : ({', '.join(types)}) -> {returned}"])


def sample(name: str, sizes: list[int] | None = None) -> tuple[str, str]:
    """The line that defines a sample tensor, or else a shape of these `sizes`; and its type."""
    if sizes is not None:
        type = f"!tosa.shape<{len(sizes)}>"
        values = f"dense<{sizes}> : tensor<{len(sizes)}xindex>"
        return f"%{name} = tosa.const_shape {{values = {values}}} : () -> {type}", type
    values, type = _TENSORS[name][0], f"tensor<{_TENSORS[name][1]}>"
    return f'%{name} = "tosa.const"() <{{values = dense<{values}> : {type}}}> : () -> {type}', type


def shape_example(operands: str, attributes: str = "", length: int = 1, **shapes: list[int]) -> str:
    """A shape cannot be returned, so the example shows it as the shape of a tensor."""
    computed = re.sub(r"tensor<shape>$", f"!tosa.shape<{length}>", example_of(operands, "shape", attributes, **shapes))
    single, tiled = f"tensor<{'1x' * length}i32>", f"tensor<{'?x' * length}i32>"
    return (
        f"{computed}\n"
        f'%one = "tosa.const"() <{{values = dense<1> : {single}}}> : () -> {single}\n'
        f"%ones = tosa.tile %one, %r : ({single}, !tosa.shape<{length}>) -> {tiled}"
    )
