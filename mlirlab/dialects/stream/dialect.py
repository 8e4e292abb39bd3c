"""The stream dialect's name, and what many of its ops share."""

from mlirlab.ir import MAY_FAIL, NEVER_FOLDED, PURE, STAYS_ON_HOST, AnyAttr, Dialect, Op

stream = Dialect("stream", traits=STAYS_ON_HOST)
stream.not_modelled(
    """async.call async.func async.collective cmd.call cmd.func cmd.collective channel.count channel.create channel.rank
    channel.split context.resolve tensor.parameter.load tensor.parameter.write async.parameter.gather
    async.parameter.load async.parameter.read async.parameter.scatter async.parameter.write cmd.parameter.gather
    cmd.parameter.load cmd.parameter.read cmd.parameter.scatter cmd.parameter.write parameter.gather parameter.load
    parameter.read parameter.scatter parameter.write file.write resource.is_terminal resource.release resource.retain
    resource.transients"""
)

VALUE = PURE | MAY_FAIL | NEVER_FOLDED
"""The traits of an op that only makes a value. No constant op could stand for a resource."""

ON = "{? on($affinity) ?}"
AWAIT = "{? await($await_timepoint) => ?}"
EXTRAS = "attr-dict-with-keyword"


class Placed(Op):
    """May say on which device it runs. Here there is only one."""

    affinity: AnyAttr | None = None
