"""The ops of the standard dialect, and of the `loop` dialect, which became `scf`."""

from itertools import pairwise

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import IntegerAttr, Op, SymbolRef, TensorType, VectorType, index
from mlirlab.ir.kinds import IntsKind, as_dense
from mlirlab.rewrite import Builder
from mlirlab.syntax import OpState, Parser
from mlirlab.syntax.old_forms import OldForm

_INTS = IntsKind(as_dense)
_MOVED = {
    "arith": "addf subf mulf divf remf negf addi subi muli cmpi cmpf select index_cast trunci sitofp uitofp fptosi"
    " fptoui bitcast maxsi minsi maxui minui",
    "cf": "br cond_br assert",
    "func": "call call_indirect return",
    "math": "absf copysign exp exp2 expm1 log log2 log10 log1p sin cos tanh atan atan2 sqrt rsqrt powf",
    "memref": "alloc alloca dealloc load store subview view transpose prefetch assume_alignment atomic_rmw"
    " generic_atomic_rmw atomic_yield",
}
_RENAMED = {
    "and": "arith.andi",
    "or": "arith.ori",
    "xor": "arith.xori",
    "divi_signed": "arith.divsi",
    "divi_unsigned": "arith.divui",
    "ceildivi_signed": "arith.ceildivsi",
    "floordivi_signed": "arith.floordivsi",
    "remi_signed": "arith.remsi",
    "remi_unsigned": "arith.remui",
    "shift_left": "arith.shli",
    "shift_right_signed": "arith.shrsi",
    "shift_right_unsigned": "arith.shrui",
    "sexti": "arith.extsi",
    "zexti": "arith.extui",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "maxf": "arith.maximumf",
    "minf": "arith.minimumf",
    "ceilf": "math.ceil",
    "floorf": "math.floor",
    "fmaf": "math.fma",
    "create_complex": "complex.create",
    "re": "complex.re",
    "im": "complex.im",
    "addcf": "complex.add",
    "subcf": "complex.sub",
    "memref_cast": "memref.cast",
    "memref_reshape": "memref.reshape",
    "memref_reinterpret_cast": "memref.reinterpret_cast",
    "global_memref": "memref.global",
    "get_global_memref": "memref.get_global",
    "extract_element": "tensor.extract",
    "tensor_cast": "tensor.cast",
    "tensor_from_elements": "tensor.from_elements",
    "dynamic_tensor_from_elements": "tensor.generate",
    "yield": "tensor.yield",
    "subtensor": "tensor.extract_slice",
    "subtensor_insert": "tensor.insert_slice",
    "tensor_load": "bufferization.to_tensor",
    "tensor_to_memref": "bufferization.to_buffer",
    "tensor_store": "bufferization.materialize_in_destination",
}
_LOOPS = ("for", "if", "yield", "parallel", "reduce", "reduce.return")


class Constant(OldForm):
    """One op held numbers, complex numbers and functions."""

    def parse(self, parser: Parser, state: OpState, cls: type[Op]) -> None:
        start = parser.previous_end
        state.attributes.update(parser.dictionary())
        if parser.token[:1] not in ("@", "["):
            parser.seek(start)
            return parser.custom_form(cls, state)
        state.attributes["value"] = parser.attribute()
        parser.expect(":")
        state.types = [parser.type()]

    def upgrade(self, state: OpState) -> str:
        value = state.attributes.get("value")
        if isinstance(value, SymbolRef):
            return "func.constant"
        return "complex.constant" if isinstance(value, tuple) else self.today


class ShapeQuery(OldForm):
    """`dim` and `rank` took tensors as well as memrefs."""

    def upgrade(self, state: OpState) -> str:
        source = state.operands[0] if state.operands else state.fields.get("source")
        if source is not None and isinstance(source.type, TensorType):
            return self.today.replace("memref.", "tensor.")
        return self.today


class Dim(ShapeQuery):
    """Until June 2020 the axis was a number, not a value."""

    def parse(self, parser: Parser, state: OpState, cls: type[Op]) -> None:
        state.attributes.update(parser.dictionary())
        source = state.fields["source"] = parser.operand()
        parser.expect(",")
        if parser.token.isdecimal():
            state.attributes["index"] = IntegerAttr(parser.integer())
        else:
            state.fields["index"] = parser.operand()
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        parser.check_type(source, parser.type())

    def upgrade(self, state: OpState) -> str:
        if "index" in state.attributes:
            axis = state.attributes.pop("index")
            if not isinstance(axis, IntegerAttr):
                raise MLIRError(f"expected the number of an axis, found {axis}")
            build = Builder(state.block, location=state.location)
            value = build("arith.constant", value=IntegerAttr(axis.value, index))
            state.fields["index"] = value
            if state.is_generic:
                state.operands.append(value)
        return super().upgrade(state)


class Splat(OldForm):
    """It made vectors as well as tensors."""

    def upgrade(self, state: OpState) -> str:
        if not (state.types and isinstance(state.types[0], VectorType)):
            return self.today
        state.fields["source"] = state.fields.pop("scalar", None)
        return "vector.broadcast"


class Switch(OldForm):
    """It said where the operands of each case start, not how many they are."""

    def upgrade(self, state: OpState) -> str:
        if "case_operand_offsets" in state.attributes and "operand_segment_sizes" in state.attributes:
            starts = _INTS.read(state.attributes.pop("case_operand_offsets"))
            total = _INTS.read(state.attributes["operand_segment_sizes"])[-1]
            state.fields["case_operand_segments"] = [end - start for start, end in pairwise((*starts, total))]
        return self.today


class Function(OldForm):
    """Its type was called `type`, and until late 2020 a declaration did not have to be private."""

    def upgrade(self, state: OpState) -> str:
        if state.is_generic:
            state.rename("type", "function_type")
        has_body = "body" in state.fields or any(region.blocks for region in state.regions)
        if not has_body and "sym_visibility" not in state.attributes:
            state.fields.setdefault("sym_visibility", "private")
        return self.today


_STANDARD = {
    **{name: OldForm(f"{dialect}.{name}") for dialect, names in _MOVED.items() for name in names.split()},
    **{name: OldForm(today) for name, today in _RENAMED.items()},
    "constant": Constant("arith.constant"),
    "dim": Dim("memref.dim"),
    "rank": ShapeQuery("memref.rank"),
    "switch": Switch("cf.switch"),
    "splat": Splat("tensor.splat"),
}
_NEED_NO_UPGRADE = ("call", "call_indirect", "return")  # inside a function they still go without a prefix

FORMS = {
    **{name: form for name, form in _STANDARD.items() if name not in _NEED_NO_UPGRADE},
    **{f"std.{name}": form for name, form in _STANDARD.items()},
    **{f"loop.{name}": OldForm(f"scf.{name}") for name in _LOOPS},
    "loop.terminator": OldForm("scf.yield"),
    "affine.terminator": OldForm("affine.yield"),
    "func": Function("func.func"),
    "builtin.func": Function("func.func"),
}
