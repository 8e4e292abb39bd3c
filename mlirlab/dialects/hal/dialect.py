"""The hal dialect's name."""

from mlirlab.ir import STAYS_ON_HOST, Dialect

hal = Dialect("hal", traits=STAYS_ON_HOST)
hal.not_modelled(
    """return executable dispatch.extern buffer.assert buffer.length buffer.load buffer.store buffer.subspan
    buffer_view.assert buffer_view.buffer buffer_view.create buffer_view.trace buffer_view.dims devices.count
    fence.fail fence.join fence.query interface.binding interface.load.constant"""
)
