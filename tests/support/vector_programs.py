"""Seeded random functions that each hold one vector op, on memrefs."""

import itertools
import math


def shaped(kind, shape, element="f32"):
    return f"{kind}<{''.join(f'{size}x' for size in shape)}{element}>"


def vec(shape, element="f32"):
    return shaped("vector", shape, element)


def vector_or_scalar(shape, element="f32"):
    return vec(shape, element) if shape else element


def affine_map(count, results):
    dims = ", ".join(f"d{k}" for k in range(count))
    return f"affine_map<({dims}) -> ({', '.join('0' if k is None else f'd{k}' for k in results)})>"


class Program:
    """Each input and each output is a memref argument of @f. The numbers are small integers, so sums are exact."""

    def __init__(self, random):
        self.random, self.lines, self.arguments = random, [], []
        self.names = (f"%v{k}" for k in itertools.count())

    def emit(self, text):
        name = next(self.names)
        self.lines.append(f"{name} = {text}")
        return name

    def shape(self, least=1, most=3):
        return [self.random.choice([1, 2, 3, 4, 5]) for _ in range(self.random.randint(least, most))]

    def index(self, number):
        """One that folding cannot see."""
        self.arguments.append((f"%a{len(self.arguments)}", "index", number))
        return self.arguments[-1][0]

    def buffer(self, shape, element="f32"):
        self.arguments.append((f"%a{len(self.arguments)}", shaped("memref", shape, element), (shape, element)))
        return self.arguments[-1][0]

    def _whole(self, shape, element):
        bounds = f" {{in_bounds = [{', '.join(['true'] * len(shape))}]}}" if shape else ""
        return f"{self.buffer(shape, element)}[{', '.join(['%c0'] * len(shape))}]", bounds

    def input(self, shape, element="f32"):
        if not shape:
            return self.emit(f"memref.load {self.buffer([], element)}[] : memref<{element}>")
        place, bounds = self._whole(shape, element)
        padding = self.emit(f"arith.constant {'0.0' if element[0] == 'f' else 0} : {element}")
        types = f"{shaped('memref', shape, element)}, {vec(shape, element)}"
        return self.emit(f"vector.transfer_read {place}, {padding}{bounds} : {types}")

    def output(self, value, shape, element="f32"):
        place, bounds = self._whole(shape, element)
        memref = shaped("memref", shape, element)
        if shape:
            self.lines.append(f"vector.transfer_write {value}, {place}{bounds} : {vec(shape, element)}, {memref}")
        else:
            self.lines.append(f"memref.store {value}, {place} : {memref}")

    def mask(self, shape):
        if self.random.random() < 0.3:
            sizes = [self.random.randint(1, size) for size in shape]
            return self.emit(f"vector.constant_mask {sizes} : {vec(shape, 'i1')}")
        sizes = ", ".join(self.index(self.random.choice([-1, 1, 2, 2, 3, 3, 4, 2**40])) for _ in shape)
        return self.emit(f"vector.create_mask {sizes} : {vec(shape, 'i1')}")

    def maybe_masked(self, text, mask_shape, result):
        if self.random.random() < 0.6:
            return self.emit(text)
        return self.emit(f"vector.mask {self.mask(mask_shape)} {{ {text} }} : {vec(mask_shape, 'i1')} -> {result}")

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def __str__(self):
        arguments = ", ".join(f"{name}: {type}" for name, type, _ in self.arguments)
        return "\n".join([f"func.func @f({arguments}) {{", "%c0 = arith.constant 0 : index", *self.lines, "return }"])

    def inputs(self, numbers):
        """`numbers` is a NumPy generator."""
        dtypes = {"f32": "float32", "f16": "float16", "i32": "int32", "i8": "int8", "i16": "int16"}
        return [
            held if type == "index" else numbers.integers(-4, 5, held[0]).astype(dtypes[held[1]])
            for _, type, held in self.arguments
        ]


def contraction(p):
    roles = p.shuffled(
        ["sum", *p.random.choices(["sum", "batch", "left", "left", "right", "right"], k=p.random.randint(0, 3))]
    )
    sizes = p.shape(len(roles), len(roles))
    narrow, wide = p.random.choice([("f32", "f32"), ("i32", "i32"), ("i8", "i32"), ("f16", "f32")])
    loops = [p.shuffled([k for k, role in enumerate(roles) if role != lacks]) for lacks in ("right", "left", "sum")]
    lhs, rhs, acc = ([sizes[k] for k in own] for own in loops)
    maps = ", ".join(affine_map(len(roles), own) for own in loops)
    kinds = ", ".join('"reduction"' if role == "sum" else '"parallel"' for role in roles)
    result = vector_or_scalar(acc, wide)
    text = (
        f"vector.contract {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} {p.input(lhs, narrow)},"
        f" {p.input(rhs, narrow)}, {p.input(acc, wide)} : {vec(lhs, narrow)}, {vec(rhs, narrow)} into {result}"
    )
    p.output(p.maybe_masked(text, sizes, result), acc, wide)


def outer_product(p):
    shape, kind = p.shape(1, 2), p.random.choice(["add", "mul", "maximumf"])
    operands = f"{p.input(shape[:1])}, {p.input(shape[1:])}, {p.input(shape)}"
    types = f"{vec(shape[:1])}, {vector_or_scalar(shape[1:])}"
    text = f"vector.outerproduct {operands} {{kind = #vector.kind<{kind}>}} : {types}"
    p.output(p.maybe_masked(text, shape, vec(shape)), shape)


def multi_reduction(p):
    shape = p.shape()
    dims = p.random.sample(range(len(shape)), p.random.randint(1, len(shape)))
    kept = [size for axis, size in enumerate(shape) if axis not in dims]
    kind, element = p.random.choice(
        [("add", "f32"), ("maximumf", "f32"), ("minnumf", "f32"), ("mul", "i32"), ("minui", "i32")]
    )
    result = vector_or_scalar(kept, element)
    operands = f"{p.input(shape, element)}, {p.input(kept, element)}"
    text = f"vector.multi_reduction <{kind}>, {operands} {dims} : {vec(shape, element)} to {result}"
    p.output(p.maybe_masked(text, shape, result), kept, element)


def scan(p):
    shape = p.shape(2, 3)
    axis, inclusive = p.random.randrange(len(shape)), p.random.choice(["true", "false"])
    rest = shape[:axis] + shape[axis + 1 :]
    operands = f"{p.input(shape)}, {p.input(rest)} {{inclusive = {inclusive}, reduction_dim = {axis} : i64}}"
    p.lines.append(f"%all, %last = vector.scan <add>, {operands} : {vec(shape)}, {vec(rest)}")
    p.output("%all", shape)
    p.output("%last", rest)


def _move(p, value, shape):
    """One op that moves elements. Returns its result and shape."""
    source, choice = vec(shape), p.random.randrange(8)
    if choice == 0:
        order = p.shuffled(range(len(shape)))
        new = [shape[axis] for axis in order]
        return p.emit(f"vector.transpose {value}, {order} : {source} to {vec(new)}"), new
    if choice == 1:
        new = p.shape(0, 1 if len(shape) < 4 else 0) + [3 if size == 1 else size for size in shape]
        return p.emit(f"vector.broadcast {value} : {source} to {vec(new)}"), new
    if choice == 2:
        total = math.prod(shape)
        first = p.random.choice([size for size in range(1, total + 1) if total % size == 0])
        new = p.random.choice([[total], [first, total // first], [first, 1, total // first]])
        return p.emit(f"vector.shape_cast {value} : {source} to {vec(new)}"), new
    sizes = [p.random.randint(1, size) for size in shape]
    offsets = [p.random.randint(0, size - part) for size, part in zip(shape, sizes)]
    if choice == 3:
        window = f"offsets = {offsets}, sizes = {sizes}, strides = {[1] * len(shape)}"
        return p.emit(f"vector.extract_strided_slice {value} {{{window}}} : {source} to {vec(sizes)}"), sizes
    if choice == 4:
        part = sizes[p.random.randrange(len(shape)) :]
        window = f"offsets = {offsets}, strides = {[1] * len(part)}"
        return p.emit(
            f"vector.insert_strided_slice {p.input(part)}, {value} {{{window}}} : {vec(part)} into {source}"
        ), shape
    if choice == 5:
        other = [p.random.randint(1, 4), *shape[1:]]
        picks = [p.random.randrange(shape[0] + other[0]) for _ in range(3)]
        return p.emit(f"vector.shuffle {value}, {p.input(other)} {picks} : {source}, {vec(other)}"), [3, *shape[1:]]
    depth = p.random.randint(1, len(shape))
    at = ", ".join(p.random.choice([str, p.index])(offset) for offset in offsets[:depth])
    part = vector_or_scalar(shape[depth:])
    if choice == 6 and depth < len(shape):
        return p.emit(f"vector.extract {value}[{at}] : {part} from {source}"), shape[depth:]
    return p.emit(f"vector.insert {p.input(shape[depth:])}, {value}[{at}] : {part} into {source}"), shape


def moves(p):
    shape = p.shape()
    value = p.input(shape)
    for _ in range(3):
        value, shape = _move(p, value, shape)
    p.output(value, shape)


def interleaving(p):
    shape = p.shape()
    doubled = [*shape[:-1], 2 * shape[-1]]
    p.output(p.emit(f"vector.interleave {p.input(shape)}, {p.input(shape)} : {vec(shape)} -> {vec(doubled)}"), doubled)
    p.lines.append(f"%even, %odd = vector.deinterleave {p.input(doubled)} : {vec(doubled)} -> {vec(shape)}")
    p.output("%even", shape)
    p.output(p.emit(f"vector.bitcast %odd : {vec(shape)} to {vec(doubled, 'i16')}"), doubled, "i16")


def transfer(p):
    extents = [size + 2 for size in p.shape()]
    is_read = p.random.random() < 0.5
    dims = p.random.sample(range(len(extents)), p.random.randint(1, len(extents)))
    dims = p.shuffled(dims + [None] * (is_read and p.random.random() < 0.4))
    shape, starts = p.shape(len(dims), len(dims)), [p.random.randrange(3) for _ in extents]
    fits = [axis is None or starts[axis] + size <= extents[axis] for axis, size in zip(dims, shape)]
    bounds = [inside and (axis is None or p.random.random() < 0.7) for axis, inside in zip(dims, fits)]
    attributes = f"{{in_bounds = {str(bounds).lower()}, permutation_map = {affine_map(len(extents), dims)}}}"
    place, memref = f"{p.buffer(extents)}[{', '.join(map(p.index, starts))}]", shaped("memref", extents)
    mask_shape = [shape[dims.index(axis)] for axis in range(len(extents)) if axis in dims]
    if is_read:
        text = f"vector.transfer_read {place}, {p.input([])} {attributes} : {memref}, {vec(shape)}"
        p.output(p.maybe_masked(text, mask_shape, vec(shape)), shape)
    else:
        mask = f", {p.mask(mask_shape)}" if p.random.random() < 0.5 else ""
        p.lines.append(f"vector.transfer_write {p.input(shape)}, {place}{mask} {attributes} : {vec(shape)}, {memref}")


def accesses(p):
    shape, memref = p.shape(1, 2), "memref<8x8xf32>"
    value, mask = vec(shape), vec(shape, "i1")

    def place():
        return f"{p.buffer([8, 8])}[{p.index(2)}, {p.index(1)}]"

    steps = (
        f"[{p.input(shape, 'i32')}], {p.mask(shape)}, {p.input(shape)} : {memref}, {vec(shape, 'i32')}, {mask}, {value}"
    )
    p.output(p.emit(f"vector.gather {place()} {steps} into {value}"), shape)
    p.lines.append(f"vector.scatter {place()} {steps}")
    loaded = p.emit(f"vector.load {place()} : {memref}, {value}")
    p.lines.append(f"vector.store {loaded}, {place()} : {memref}, {value}")
    load, store = p.random.choice([("maskedload", "maskedstore"), ("expandload", "compressstore")])
    rest = f"{p.mask(shape)}, {p.input(shape)} : {memref}, {mask}, {value}"
    p.output(p.emit(f"vector.{load} {place()}, {rest} into {value}"), shape)
    p.lines.append(f"vector.{store} {place()}, {rest}")


KINDS = [contraction, outer_product, multi_reduction, scan, moves, interleaving, transfer, accesses]
