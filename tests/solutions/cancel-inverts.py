from mlirlab.classroom import pixel
from mlirlab.extend import pattern


@pattern
def cancel_inverts(outer: pixel.Invert, build):
    inner = outer.input.owner
    if isinstance(inner, pixel.Invert):
        return inner.input


@pattern
def invert_first(outer: pixel.Invert, build):
    inner = outer.input.owner
    if isinstance(inner, pixel.Brighten):
        return build(pixel.Brighten, build(pixel.Invert, inner.input), amount=-inner.amount)


patterns = [cancel_inverts, invert_first]
