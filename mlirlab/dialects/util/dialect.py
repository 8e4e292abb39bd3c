"""The util dialect's name."""

from mlirlab.ir import STAYS_ON_HOST, Dialect

util = Dialect("util", traits=STAYS_ON_HOST)
util.not_modelled(
    """buffer.alloc buffer.compare buffer.copy buffer.dealloc buffer.fill buffer.hash buffer.load
    buffer.slice buffer.storage buffer.store buffer.subspan hoistable_conversion range.extents
    string.format string.itoa list.construct"""
)
