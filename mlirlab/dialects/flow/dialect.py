"""The flow dialect's name."""

from mlirlab.ir import STAYS_ON_HOST, Dialect

flow = Dialect("flow", traits=STAYS_ON_HOST)
flow.not_modelled(
    """call func channel.count channel.default channel.rank channel.split parameter.load parameter.write
    collective.all_gather collective.all_reduce collective.all_to_all collective.reduce_scatter collective.send_recv"""
)
