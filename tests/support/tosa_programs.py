"""Seeded random TOSA ops. Each family adds ops with random attributes to one function, which returns all results."""

from functools import partial

import numpy as np

from mlirlab.ir import FloatType, IntegerType, TensorType
from mlirlab.ir.attributes import constant_attribute

NAN_MODES = ["PROPAGATE", "IGNORE"]


def element_type(name):
    return IntegerType(int(name[1:])) if name[0] == "i" else FloatType(name)


class Program:
    """With `dynamic`, the sizes of the arguments and of the results are open."""

    def __init__(self, seed, dynamic=False):
        self.rng, self.dynamic = np.random.default_rng(seed), dynamic
        self.lines, self.types, self.arguments, self.results = [], {}, {}, {}

    def number(self, least, greatest):
        return int(self.rng.integers(least, greatest + 1))

    def numbers(self, count, least, greatest):
        return [self.number(least, greatest) for _ in range(count)]

    def choice(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def data(self, shape, element, limit=None, nans=False):
        """Integers take their whole range, unless there is a `limit`."""
        type = element_type(element)
        if element == "i1":
            return self.rng.random(shape) < 0.6
        if element[0] == "i":
            limit = limit or 2 ** (type.width - 1)
            return self.rng.integers(-limit, limit, shape).astype(type.dtype)
        halves = self.rng.integers(-16, 17, shape) / 4  # which give ties
        return np.where(self.rng.random(shape) < 0.3 * nans, np.nan, halves).astype(type.dtype)

    def _named(self, type):
        name = f"%v{len(self.types)}"
        self.types[name] = type
        return name

    def _tensor(self, shape, element):
        return f"tensor<{''.join('?x' if self.dynamic else f'{size}x' for size in shape)}{element}>"

    def argument(self, shape, element, data=None, **options):
        name = self._named(self._tensor(shape, element))
        self.arguments[name] = np.asarray(self.data(shape, element, **options) if data is None else data)
        return name

    def constant(self, data, element):
        type = TensorType(np.shape(data), element_type(element))
        name = self._named(str(type))
        self.lines.append(f'{name} = "tosa.const"() <{{values = {constant_attribute(data, type)}}}> : () -> {type}')
        return name

    def zero_point(self, element):
        return self.constant([self.number(-128, 127) if element == "i8" else 0], element)

    def shape(self, sizes):
        name = self._named(f"!tosa.shape<{len(sizes)}>")
        values = f"dense<{list(sizes) or ''}> : tensor<{len(sizes)}xindex>"
        self.lines.append(f"{name} = tosa.const_shape {{values = {values}}} : () -> {self.types[name]}")
        return name

    def op(self, name, operands, shape, element, count=1, **attributes):
        results = [self._named(self._tensor(shape, element)) for _ in range(count)]
        entries = ", ".join(f"{key} = {_attribute(key, value)}" for key, value in attributes.items())
        inputs, outputs = (", ".join(self.types[value] for value in values) for values in (operands, results))
        line = f"{', '.join(results)} = tosa.{name} {', '.join(operands)} {{{entries}}} : ({inputs}) -> ({outputs})"
        self.lines.append(line)
        self.results.update(dict.fromkeys(results, line))

    @property
    def text(self):
        parameters = ", ".join(f"{name}: {self.types[name]}" for name in self.arguments)
        types = ", ".join(self.types[name] for name in self.results)
        body = "\n".join([*self.lines, f"return {', '.join(self.results)} : {types}"])
        return f"func.func @f({parameters}) -> ({types}) {{\n{body}\n}}\n"


def _attribute(key, value):
    if isinstance(value, list):
        return f"array<{'i32' if key == 'perms' else 'i64'}: {', '.join(map(str, value))}>"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value} : i32" if key == "axis" else str(value)


def _windows(p, rank, dilates=True):
    """Input sizes, output sizes, a kernel, and attributes with which the window ends just at the edge."""
    kernel, stride, places = p.numbers(rank, 1, 3), p.numbers(rank, 1, 3), p.numbers(rank, 2, 4)
    dilation = p.numbers(rank, 1, 2 if dilates else 1)
    sizes, pad = [], []
    for k, s, d, count in zip(kernel, stride, dilation, places):
        extent = (count - 1) * s + (k - 1) * d + 1
        low = p.number(0, k - 1)
        high = p.number(0, min(k - 1, extent - low - 1))
        sizes.append(extent - low - high)
        pad += [low, high]
    return sizes, places, kernel, {"pad": pad, "stride": stride} | ({"dilation": dilation} if dilates else {})


def _convolve(p, name, input_shape, weight_shape, shape, **attributes):
    source, weights, total = p.choice(("f32", "f32", "f32"), ("i8", "i8", "i32"))
    bias = p.constant(p.data([p.choice(1, shape[-1])], total, limit=1000), total)
    operands = [p.argument(input_shape, source), p.constant(p.data(weight_shape, weights), weights), bias]
    p.op(name, [*operands, p.zero_point(source), p.zero_point(weights)], shape, total, acc_type=total, **attributes)


def convolutions(p):
    batch, inputs, outputs = p.numbers(3, 1, 3)
    for name, rank in (("conv2d", 2), ("conv3d", 3)):
        sizes, places, kernel, steps = _windows(p, rank)
        _convolve(p, name, [batch, *sizes, inputs], [outputs, *kernel, inputs], [batch, *places, outputs], **steps)
    sizes, places, kernel, steps = _windows(p, 2)
    shapes = [batch, *sizes, inputs], [*kernel, inputs, outputs], [batch, *places, inputs * outputs]
    _convolve(p, "depthwise_conv2d", *shapes, **steps)


def transposed_convolutions(p):
    batch, inputs, outputs = p.numbers(3, 1, 3)
    sizes, kernel, stride = p.numbers(2, 3, 4), p.numbers(2, 1, 3), p.numbers(2, 1, 3)
    pad = [p.number(1 - k, 2) for k in kernel for _ in range(2)]
    places = [(n - 1) * s + k + low + high for n, s, k, low, high in zip(sizes, stride, kernel, pad[::2], pad[1::2])]
    shapes = [batch, *sizes, inputs], [outputs, *kernel, inputs], [batch, *places, outputs]
    _convolve(p, "transpose_conv2d", *shapes, out_pad=pad, stride=stride)


def pools(p):
    (batch, channels), element = p.numbers(2, 1, 3), p.choice("f32", "i8", "i16")
    sizes, places, kernel, steps = _windows(p, 2, dilates=False)
    x, shape = p.argument([batch, *sizes, channels], element), [batch, *places, channels]
    p.op("max_pool2d", [x], shape, element, kernel=kernel, **steps)
    operands, total = [x, p.zero_point(element), p.zero_point(element)], "f32" if element == "f32" else "i32"
    p.op("avg_pool2d", operands, shape, element, kernel=kernel, acc_type=total, **steps)


def matmuls(p):
    batch, rows, depth, columns = p.numbers(4, 1, 7)
    element, total = p.choice(("f32", "f32"), ("i8", "i32"), ("f16", "f32"))
    factors = [p.argument([batch, rows, depth], element), p.argument([batch, depth, columns], element)]
    p.op("matmul", [*factors, p.zero_point(element), p.zero_point(element)], [batch, rows, columns], total)


def rescales(p):
    shape, (source, target) = p.numbers(p.number(1, 3), 1, 6), (p.choice("i8", "i16", "i32") for _ in range(2))
    scale32, per_channel = p.choice(True, True, False), p.choice(True, False)
    unsigned = p.choice(None, "input", "output") if "i32" not in (source, target) else None
    count, bits = shape[-1] if per_channel else 1, 31 if scale32 else 15
    multiplier = p.constant(p.numbers(count, 2 ** (bits - 1), 2**bits - 1), f"i{bits + 1}")
    shift = p.constant(p.numbers(count, bits - 1, bits + 10), "i8")
    operands = [p.argument(shape, source, limit=2**17 if source == "i32" else None), multiplier, shift]
    p.op(
        "rescale",
        [*operands, p.zero_point(source), p.zero_point(target)],
        shape,
        target,
        scale32=scale32,
        rounding_mode=p.choice("SINGLE_ROUND", "DOUBLE_ROUND") if scale32 else "SINGLE_ROUND",
        per_channel=per_channel,
        input_unsigned=unsigned == "input",
        output_unsigned=unsigned == "output",
    )


def resizes(p):
    mode, element = p.choice("NEAREST_NEIGHBOR", "BILINEAR"), p.choice("f32", "i8")
    is_wide = (mode, element) == ("BILINEAR", "i8")  # which mlir-opt 22 lowers wrongly for a negative offset
    sizes, scale, offset, border, places = p.numbers(2, 2, 5), [], [], [], []
    for size in sizes:
        numerator = p.number(1, 7)
        denominator, start = p.number(1, numerator + 1), p.number(0 if is_wide else -numerator, numerator - 1)
        reach = size * numerator - 1 - start  # with the largest border
        places.append(reach // denominator + 1)
        scale += [numerator, denominator]
        offset.append(start)
        border.append(numerator - 1 - reach % denominator)
    operands = [p.argument([2, *sizes, 2], element), *map(p.shape, (scale, offset, border))]
    p.op("resize", operands, [2, *places, 2], "i32" if is_wide else element, mode=mode)


def _stretched(p, shape, *elements, **options):
    """Operands that broadcast to `shape`."""
    owners = p.numbers(len(shape), 0, len(elements) - 1)
    shapes = [[size if owner == k else p.choice(1, size) for size, owner in zip(shape, owners)] for k in range(3)]
    return [p.argument(own, element, **options) for own, element in zip(shapes, elements)]


def floats(p):
    shape = p.numbers(p.number(0, 3), 1, 4)
    x, pair = p.argument(shape, "f32"), _stretched(p, shape, "f32", "f32")
    for name in "abs ceil floor exp sin cos tanh sigmoid erf".split():
        p.op(name, [x], shape, "f32")
    positive = p.argument(shape, "f32", np.abs(p.data(shape, "f32")) + np.float32(0.5))
    for name in "log rsqrt reciprocal".split():
        p.op(name, [positive], shape, "f32")
    p.op("pow", [positive, x], shape, "f32")
    p.op("negate", [x, p.zero_point("f32"), p.zero_point("f32")], shape, "f32")
    p.op("mul", [*pair, p.constant([0], "i8")], shape, "f32")
    for name in "add sub".split():
        p.op(name, pair, shape, "f32")
    p.op("select", _stretched(p, shape, "i1", "f32", "f32"), shape, "f32")


def nans(p):
    shape, mode = p.numbers(p.number(1, 3), 1, 4), p.choice(*NAN_MODES)
    x, pair = p.argument(shape, "f32", nans=True), _stretched(p, shape, "f32", "f32", nans=True)
    for name in "equal greater greater_equal".split():
        p.op(name, pair, shape, "i1")
    for name in "maximum minimum".split():
        p.op(name, pair, shape, "f32", nan_mode=mode)
    p.op("clamp", [x], shape, "f32", min_val="-1.0 : f32", max_val="2.5 : f32", nan_mode=mode)
    axis = p.number(0, len(shape) - 1)
    for name in "reduce_max reduce_min".split():
        p.op(name, [x], [*shape[:axis], 1, *shape[axis + 1 :]], "f32", axis=axis, nan_mode=mode)
    p.op("argmax", [x], shape[:axis] + shape[axis + 1 :], "i32", axis=axis, nan_mode=mode)


def integers(p):
    shape, element = p.numbers(p.number(0, 3), 1, 4), p.choice("i8", "i16", "i32")
    x, pair = p.argument(shape, element), _stretched(p, shape, element, element)
    for name in "bitwise_and bitwise_or bitwise_xor maximum minimum".split():
        p.op(name, pair, shape, element)
    for name in "equal greater greater_equal".split():
        p.op(name, pair, shape, "i1")
    places = p.argument(shape, element, p.rng.integers(0, int(element[1:]), shape).astype(f"int{element[1:]}"))
    p.op("logical_left_shift", [x, places], shape, element)
    p.op("logical_right_shift", [x, places], shape, element)
    p.op("arithmetic_right_shift", [x, places], shape, element, round=p.choice(True, False))
    p.op("bitwise_not", [x], shape, element)
    p.op("negate", [x, p.zero_point(element), p.zero_point(element)], shape, element)
    p.op("clamp", [x], shape, element, min_val=f"-70 : {element}", max_val=f"33 : {element}")
    p.op("mul", [*pair, p.constant([0], "i8")], shape, "i32")
    small = _stretched(p, shape, "i32", "i32", limit=2**19)
    p.op("mul", [*small, p.constant([p.number(9, 40)], "i8")], shape, "i32")
    for name in "add sub".split():
        p.op(name, small, shape, "i32")
    y = p.argument(shape, "i32", limit=2**19)
    for name in "abs clz".split():
        p.op(name, [y], shape, "i32")
    p.op("intdiv", [y, p.argument(shape, "i32", p.data(shape, "i32", limit=50) | np.int32(1))], shape, "i32")
    flags = _stretched(p, shape, "i1", "i1")
    for name in "logical_and logical_or logical_xor".split():
        p.op(name, flags, shape, "i1")
    p.op("logical_not", [p.argument(shape, "i1")], shape, "i1")


def tables(p):
    p.op("table", [p.argument([40], "i8"), p.constant(p.data([256], "i8"), "i8")], [40], "i8")
    p.op("table", [p.argument([40], "i16"), p.constant(p.data([513], "i16", limit=2**14), "i16")], [40], "i32")


def casts(p):
    for source, target in p.rng.permutation([(a, b) for a in _CAST for b in _CAST if a != b])[:8]:
        large = p.data([12], "f32") * np.float32(p.choice(1, 100, 1e9)) if source == "f32" else None
        p.op("cast", [p.argument([12], source, large)], [12], target)


_CAST = ["i1", "i8", "i16", "i32", "f16", "f32"]


def reductions(p):
    shape = p.numbers(p.number(1, 4), 1, 5)
    axis = p.number(0, len(shape) - 1)
    reduce = partial(p.op, shape=[*shape[:axis], 1, *shape[axis + 1 :]], axis=axis)
    for name, element in (("sum", "f32"), ("sum", "i32"), ("product", "f32"), ("max", "i8"), ("min", "i16")):
        reduce(f"reduce_{name}", [p.argument(shape, element, limit=100)], element=element)
    for name in ("all", "any"):
        reduce(f"reduce_{name}", [p.argument(shape, "i1")], element="i1")
    p.op("argmax", [p.argument(shape, "i8", limit=2)], shape[:axis] + shape[axis + 1 :], "i32", axis=axis)


def layouts(p):
    rank, element = p.number(1, 4), p.choice("f32", "i8", "i1")
    shape, axis, order = p.numbers(rank, 1, 4), p.number(0, rank - 1), p.rng.permutation(rank).tolist()
    x, shuffled = p.argument(shape, element), [shape[dim] for dim in order]
    p.op("identity", [x], shape, element)
    p.op("transpose", [x], shuffled, element, perms=order)
    p.op("reshape", [x, p.shape([*shuffled[1:], -1, 1])], [*shuffled[1:], shuffled[0], 1], element)
    p.op("reverse", [x], shape, element, axis=axis)
    start = [p.number(0, size - 1) for size in shape]
    sizes = [p.number(1, size - first) for size, first in zip(shape, start)]
    p.op("slice", [x, p.shape(start), p.shape(sizes)], sizes, element)
    counts, pad = p.numbers(rank, 1, 3), p.numbers(2 * rank, 0, 2)
    p.op("tile", [x, p.shape(counts)], np.multiply(shape, counts), element)
    padded = np.add(shape, pad[::2]) + pad[1::2]
    p.op("pad", [x, p.shape(pad), p.constant(p.data([1], element), element)], padded, element)
    other, joined = ([*shape[:axis], size, *shape[axis + 1 :]] for size in (3, 3 + 2 * shape[axis]))
    p.op("concat", [x, p.argument(other, element), x], joined, element, axis=axis)


def gathers(p):
    batch, rows, channels = p.numbers(3, 1, 5)
    values, count = p.argument([batch, rows, channels], "i16"), p.number(1, rows)
    indices = p.argument([batch, 6], "i32", p.rng.integers(0, rows, (batch, 6), np.int32))
    p.op("gather", [values, indices], [batch, 6, channels], "i16")
    distinct = np.array([p.rng.permutation(rows)[:count] for _ in range(batch)], np.int32)
    operands = [values, p.argument([batch, count], "i32", distinct), p.argument([batch, count, channels], "i16")]
    p.op("scatter", operands, [batch, rows, channels], "i16")


def fouriers(p):
    batch, height, width = p.number(1, 2), p.choice(1, 2, 8), p.choice(1, 4, 8)
    real, imag = (p.constant(p.data([batch, height, width], "f32"), "f32") for _ in range(2))
    p.op("fft2d", [real, imag], [batch, height, width], "f32", count=2, inverse=p.choice(True, False))
    p.op("rfft2d", [real], [batch, height, width // 2 + 1], "f32", count=2)


FAMILIES = [
    *(convolutions, transposed_convolutions, pools, matmuls, rescales, resizes, floats, nans, integers),
    *(tables, casts, reductions, layouts, gathers, fouriers),
]


def random_program(family, seed, rounds, dynamic=False):
    program = Program(seed, dynamic)
    for _ in range(rounds):
        family(program)
    return program
