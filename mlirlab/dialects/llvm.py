"""The one op of the llvm dialect that Triton's kernels use. The rest stay opaque."""

from mlirlab.ir import Dialect, Evaluator, IntegerType, Operand, Operands, Str
from mlirlab.syntax import OpState, Upgradable

llvm = Dialect("llvm")


@llvm.op("intr.assume")
class Assume(Upgradable):
    """Promises the compiler that a condition holds. Running it does nothing."""

    syntax = "$condition {? [$tag(Typed($bundles))] ?} attr-dict : type($condition)"
    example = """
        %true = arith.constant true
        llvm.intr.assume %true : i1
    """
    condition: Operand[IntegerType]
    bundles: Operands
    tag: Str | None = None

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if state.is_generic and "op_bundle_tags" in state.attributes:
            state.attributes.pop("op_bundle_sizes", None)
            tags = state.attributes.pop("op_bundle_tags")
            state.fields["tag"] = tags[0] if isinstance(tags, tuple) and tags else None

    def semantics(self) -> Evaluator:
        return lambda condition, bundles: None
