"""Dataflow analysis: a fact about each value, found by going over the program until nothing changes.

lattice.py    what an analysis must define
flows.py      where values go without being computed on: along branches, through regions and across calls
forward.py    from operands to results, along the paths that can be taken; constants.py and ranges.py use it
backward.py   from results to operands; liveness.py uses it
"""

from typing import Any

from mlirlab.analysis.dataflow.backward import BackwardAnalysis
from mlirlab.analysis.dataflow.constants import Constants
from mlirlab.analysis.dataflow.forward import ForwardAnalysis
from mlirlab.analysis.dataflow.lattice import Analysis, Solution
from mlirlab.analysis.dataflow.liveness import Liveness
from mlirlab.analysis.dataflow.ranges import Ranges

ANALYSES: dict[str, Analysis[Any]] = {"constants": Constants(), "ranges": Ranges(), "liveness": Liveness()}
