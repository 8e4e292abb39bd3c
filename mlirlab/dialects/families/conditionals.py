"""What `scf.if` and `affine.if` share."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.dialects.families.terminators import require_yields
from mlirlab.ir import (
    PASSES_POISON,
    PURE,
    USES_RUN,
    WRITES,
    Array,
    Edge,
    KnownValues,
    Region,
    RegionBranch,
    Results,
    Value,
)
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime.interfaces import RunsOnLanes
from mlirlab.runtime.poison import merge_lanes
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import Body, RuntimeValue

BRANCHES = "Arrow($results) $then_region {? else $else_region ?} attr-dict"


class Conditional(RegionBranch, RunsOnLanes, Bufferizable):
    traits = PURE | PASSES_POISON | USES_RUN
    implicit_terminator = True
    outputs: Results
    then_region: Region
    else_region: Region

    def verify(self) -> None:
        self.require(self.then_region.blocks, "it needs a region to run")
        self.require(
            self.else_region.blocks or not self.results, "it has results, so it needs an else region to yield them too"
        )
        for region in self.regions:
            self.require(not (region.blocks and region.args), "its regions take no arguments")
            require_yields(region, (result.type for result in self.results))

    def edges(self) -> list[Edge]:
        return self.alternative_edges()

    def known_condition(self, known: KnownValues) -> bool | None:
        """Whether it takes the first region, if that is sure."""
        return None

    def can_take(self, edge: Edge, known: KnownValues) -> bool:
        holds = self.known_condition(known) if edge.source is None else None
        return holds is None or holds == (edge.target is self.then_region)

    def region_label(self, region: Region) -> str:
        return "then" if region is self.then_region else "else"

    def runs_on_lanes(self, varies: Callable[[Value], bool]) -> bool:
        return not (self.effects() & WRITES and any(map(varies, self.operands)))


def choose(run: Run, condition: Array | bool, then_region: Body, else_region: Body | None) -> Sequence[RuntimeValue]:
    """Run one region. Where the condition differs between lanes, run both, each for its own lanes."""
    if not isinstance(condition, np.ndarray) or condition.ndim == 0:
        region = then_region if condition else else_region
        return region() if region else ()
    outer, outcomes = run.active, []
    for region, lanes in ((then_region, condition & outer), (else_region, ~condition & outer)):
        if region and lanes.any():
            run.active = lanes
            outcomes.append(region())
    run.active = outer
    if len(outcomes) < 2:
        return outcomes[0] if outcomes else ()
    return [merge_lanes(condition, *pair) for pair in zip(*outcomes)]
