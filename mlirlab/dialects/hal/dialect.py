"""The hal dialect's name."""

from mlirlab.ir import STAYS_ON_HOST, Dialect

hal = Dialect("hal", traits=STAYS_ON_HOST)
hal.not_modelled(
    """dispatch.extern buffer.assert buffer.load buffer.store buffer.subspan buffer_view.create buffer_view.trace
    buffer_view.dims buffer_view.element_type buffer_view.encoding_type devices.count executable.binary
    executable.condition executable.constant.block executable.constant.load executable.create executable.lookup
    executable.source executable.source_end fence.fail fence.join fence.query interface.binding
    interface.load.constant"""
)
