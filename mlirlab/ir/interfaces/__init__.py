"""Interfaces: what passes, analyses and views ask of an op, whichever dialect it comes from.

An op opts in by deriving from one and defining its abstract methods; a pass asks with `isinstance`. They are base
classes, not structural protocols, so that a field which happens to have a method's name opts into nothing.
Those that need more than the IR stand with what they need: in runtime/, rewrite/ and syntax/.
"""

from mlirlab.ir.interfaces.algebra import (
    Captioned,
    Combiner,
    ConditionallySpeculatable,
    Foldable,
    HasFormula,
    Monoid,
    monoid_of,
)
from mlirlab.ir.interfaces.calls import CallLike, Function
from mlirlab.ir.interfaces.control import (
    Bounds,
    BranchLike,
    Carried,
    Edge,
    KnownValues,
    LoopLike,
    RegionBranch,
    exits_of,
    successor_operands,
)
from mlirlab.ir.interfaces.destinations import DestinationStyle, MayIgnoreContents, reads_contents
from mlirlab.ir.interfaces.drawing import DrawnInline
