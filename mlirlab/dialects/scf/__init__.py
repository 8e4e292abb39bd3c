"""The scf dialect: structured loops and conditionals."""

from mlirlab.dialects.scf.conditionals import ExecuteRegion, If, IndexSwitch
from mlirlab.dialects.scf.dialect import Yield
from mlirlab.dialects.scf.loops import Condition, For, While
from mlirlab.dialects.scf.parallel import Forall, InParallel, Parallel, Reduce, ReduceReturn
