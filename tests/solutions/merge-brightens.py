from mlirlab.classroom import pixel
from mlirlab.extend import pattern


@pattern
def merge_brightens(outer: pixel.Brighten, build):
    inner = outer.input.owner
    if isinstance(inner, pixel.Brighten) and inner.amount * outer.amount > 0:
        total = inner.amount + outer.amount
        return build(pixel.Brighten, inner.input, amount=max(-255, min(total, 255)))
