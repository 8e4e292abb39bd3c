"""The util dialect's name."""

from mlirlab.ir import Dialect

util = Dialect("util")
util.not_modelled(
    """buffer.alloc buffer.compare buffer.constant buffer.copy buffer.dealloc buffer.fill buffer.hash buffer.load
    buffer.size buffer.slice buffer.storage buffer.store buffer.subspan hoistable_conversion range.extents
    string.format string.itoa list.construct"""
)
