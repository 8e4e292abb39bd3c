"""A 1-D convolution or pooling: each operand is read once, and each tap works on a slice of the input's vector."""

from collections.abc import Sequence
from itertools import product

from mlirlab.dialects import arith, memref, tensor, vector
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.dialects.linalg.sliding import Pooling, Sliding
from mlirlab.dialects.vector.building import Laid, broadcast, contract, extract
from mlirlab.ir import DYNAMIC, MemRefType, Value, element_of, shape_of
from mlirlab.passes.lower_vectors.contractions import multiply_accumulate
from mlirlab.passes.vectorize.relayouts import read_corner, write_corner
from mlirlab.passes.vectorize.sizes import require_small_and_static, vector_sizes
from mlirlab.rewrite import Builder, Decline

# The letters of `Sliding.layouts`, in the order that vectors have them: window, batch, width, channel, filter.
_VECTOR_ORDER = "Wnwcf"
_CONTRACTION_ORDER = "nwfc"


def vectorized_convolution(op: Sliding, build: Builder, sizes: Sequence[int]) -> list[Value]:
    if op.window_rank > 1:
        raise Decline("only 1-D windows are vectorized: tile the others to 1, then use transform.structured.decompose")
    if not set(op.loops) <= set(_VECTOR_ORDER):
        raise Decline("it has a channel multiplier")
    length = _lengths(op, sizes)
    (stride,), (dilation,) = op.strides or (1,), op.dilations or (1,)
    reach = (length["w"] - 1) * stride + (length["W"] - 1) * dilation + 1
    layouts = op.layouts.split(",")
    image = _read(
        build, op, _cropped(build, op.inputs[0], layouts[0].index("w"), reach), layouts[0], length | {"w": reach}
    )
    window = None if isinstance(op, Pooling) else _read(build, op, op.inputs[1], layouts[1], length)
    output = _read(build, op, op.inits[0], layouts[2], length)

    # A slice of a vector has no gaps, so with a stride each output position needs a slice of its own.
    width = length["w"] if stride == 1 else 1
    parts = {start: _slice(build, output, start, width) for start in range(0, length["w"], width)}
    for tap, start in product(range(length["W"]), parts):
        pixels = _slice(build, image, start * stride + tap * dilation, width)
        weights = Laid(extract(build, window.value, (tap,)), window.loops[1:]) if window else None
        parts[start] = parts[start]._replace(value=_accumulate(build, op, pixels, weights, parts[start]))

    whole = output.value
    for start, part in parts.items():
        if part.value.type == whole.type:
            whole = part.value
        else:
            offsets = _at_width(output, start)
            whole = build(vector.InsertStridedSlice, part.value, whole, offsets=offsets, strides=[1] * len(offsets))
    return write_corner(build, output._replace(value=whole).along(build, _loops(layouts[2])), op.inits[0])


def _lengths(op: Sliding, sizes: Sequence[int]) -> dict[str, int]:
    """Of the vectors, by the loop's letter. Only channels that stay apart in the output can be masked."""
    length = dict(zip(op.loops, op.extents))
    if length.get("c") == DYNAMIC and "f" not in op.loops:
        length["c"] = vector_sizes(sizes, op.extents)[op.loops.index("c")]
    lengths = list(length.values())
    if DYNAMIC in lengths:
        raise Decline(f"its loop d{lengths.index(DYNAMIC)} is not static, and cannot be masked: peel first")
    require_small_and_static(lengths)
    return length


def _cropped(build: Builder, image: Value, axis: int, width: int) -> Value:
    """An image of unknown width may be wider than the windows reach, which a mask's size must not be."""
    if shape_of(image.type)[axis] != DYNAMIC:
        return image
    sizes = tensor.sizes_of(build, image)
    sizes[axis] = width
    slicing = memref.SubView if isinstance(image.type, MemRefType) else tensor.ExtractSlice
    return build(slicing, image, [0] * len(sizes), sizes, [1] * len(sizes))


def _loops(layout: str) -> tuple[int, ...]:
    return tuple(map(_CONTRACTION_ORDER.find, layout))


def _read(build: Builder, op: Sliding, operand: Value, layout: str, length: dict[str, int]) -> Laid:
    """In the vectors' order of dimensions, and with the output's type of element."""
    value = read_corner(build, operand, [length[letter] for letter in layout])
    value = arith.convert(build, value, element_of(op.inits[0].type), op.function.endswith("unsigned"))
    order = _loops("".join(sorted(layout, key=_VECTOR_ORDER.index)))
    return Laid(Laid(value, _loops(layout)).along(build, order), order)


def _at_width(whole: Laid, start: int) -> list[int]:
    return [start if (loop,) == _loops("w") else 0 for loop in whole.loops]


def _slice(build: Builder, whole: Laid, start: int, width: int) -> Laid:
    shape = shape_of(whole.value.type)
    sizes = tuple(at or size for at, size in zip(_at_width(whole, width), shape))
    if sizes == shape:
        return whole
    offsets, strides = _at_width(whole, start), [1] * len(sizes)
    part = build(vector.ExtractStridedSlice, whole.value, offsets=offsets, sizes=sizes, strides=strides)
    return Laid(part, whole.loops)


def _accumulate(build: Builder, op: Sliding, pixels: Laid, weights: Laid | None, total: Laid) -> Value:
    """The work of one tap."""
    combiner = combiners(op)[0]
    if combiner is None or (weights and not isinstance(combiner, arith.AddF | arith.AddI)):
        raise Decline("its terms are not simply added up")
    if weights is None:
        return build(type(combiner), total.value, pixels.value)
    if "f" in op.loops:
        return contract(build, pixels, weights, total).result
    if "c" in op.loops:  # depthwise: each channel has its own weight
        factor = broadcast(build, weights.value, pixels.value.type)
        return multiply_accumulate(build, "add", pixels.value, factor, total.value, None)
    return build(vector.OuterProduct, pixels.value, weights.value, total.value)
