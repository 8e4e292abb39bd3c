"""How a workgroup count gets from the tiled kernel to its export: first as a hint, then in a region beside it."""

from collections.abc import Sequence

from mlirlab.dialects.families.executables import CountHint, CountOverride
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.iree_codegen.dialect import iree_codegen
from mlirlab.ir import DECLARATION, ISOLATED, WRITES, Evaluator, Int, Ints, Mixed, Value

_CONFIGURED = """
    func.func @kernel() { return }
    iree_codegen.dispatch_config @kernel workgroup_size = [1, 1, 1] {
    ^bb0(%n: index):
      %c1 = arith.constant 1 : index
      iree_codegen.yield %n, %c1, %c1 : index, index, index
    }
    func.func @main() { return }
"""


@iree_codegen.op("yield")
class Yield(Yielding):
    """Gives a kernel's workgroup count."""

    example = _CONFIGURED


@iree_codegen.op("dispatch_config", DECLARATION | ISOLATED)
class DispatchConfig(CountOverride):
    """How the function beside it is launched, until that moves to its export."""

    syntax = (
        "$function_ref {? workgroup_size = $workgroup_size ?} {? subgroup_size = $subgroup_size ?}"
        " {? workgroup_local_memory = $workgroup_local_memory ?} $workgroup_count attr-dict-with-keyword"
    )
    example = _CONFIGURED
    terminator = Yield
    workgroup_size: Ints | None = None
    subgroup_size: Int | None = None


@iree_codegen.op("workgroup_count_hint", WRITES)
class WorkgroupCountHint(CountHint):
    """Says how many workgroups its kernel needs, from x on. A dispatch reads it; running it does nothing."""

    syntax = "($sizes) attr-dict"
    example = """
        %c4 = arith.constant 4 : index
        iree_codegen.workgroup_count_hint(%c4, 2)
    """
    sizes: Mixed

    def hinted_sizes(self) -> Sequence[int | Value]:
        return self.sizes

    def verify(self) -> None:
        self.require(len(self.sizes) <= 3, "a grid has at most three dimensions")

    def semantics(self) -> Evaluator:
        return lambda sizes: None
