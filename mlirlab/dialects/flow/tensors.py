"""The tensor ops that need no kernel: making, copying, slicing and reshaping."""

from collections.abc import Callable, Sequence
from types import EllipsisType

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.constants import HiddenConstant
from mlirlab.dialects.families.dims import (
    dimmed_types_text,
    dims_of_each,
    parse_dims,
    parse_tied_type,
    require_dims,
    require_shape_with,
    reshaped_with,
    shape_with,
)
from mlirlab.dialects.families.empties import empty_maker
from mlirlab.dialects.families.shapes import require_indices
from mlirlab.dialects.flow.dialect import flow
from mlirlab.dialects.iree_tensor_ext import Reinterpreting
from mlirlab.dialects.tensor.elements import MATRIX
from mlirlab.ir import (
    MAY_FAIL,
    MOVES_DATA,
    PURE,
    USES_RUN,
    WRITES,
    AnyAttr,
    Array,
    Evaluator,
    IndexType,
    Op,
    Operand,
    Operands,
    Result,
    Str,
    TensorType,
    Type,
    Value,
    scalar_of,
)
from mlirlab.ir.registry import OpClass
from mlirlab.runtime import access
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues, ViewLike
from mlirlab.runtime.interfaces import MakesEmpty, UpdatesDestination
from mlirlab.runtime.numerics import slices
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer
from mlirlab.syntax.formats import Directive


def _tensor_op(name: str, traits: int = 0) -> Callable[[OpClass], OpClass]:
    return flow.op(f"tensor.{name}", traits, spellings=[f"iree_input.tensor.{name}"])


def _example(line: str) -> str:
    return f"{MATRIX}\n%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n{line}"


@flow.op("tensor.dynamic_constant")
class TensorDynamicConstant(HiddenConstant):
    """A constant whose sizes the compiler is not allowed to know. Tests use it."""

    always_shows_type = True
    example = "%x = flow.tensor.dynamic_constant dense<[1, 2]> : tensor<2xi32> -> tensor<?xi32>"


@flow.op("tensor.constant")
class TensorConstant(HiddenConstant):
    """A constant tensor that is not folded into its users."""

    example = "%x = flow.tensor.constant dense<[1, 2]> : tensor<2xi32>"


class _Undefined(MakesEmpty):
    traits = PURE | USES_RUN
    syntax = ": Dimmed($result, $result_dims) attr-dict-with-keyword"
    result_dims: Operands[IndexType]
    result: Result[TensorType]

    def verify(self) -> None:
        require_dims(self, self.results, self.result_dims)

    def semantics(self) -> Evaluator:
        return empty_maker(self)


@flow.op("tensor.empty")
class TensorEmpty(_Undefined):
    """A tensor that has a shape but no defined contents."""

    example = "%empty = flow.tensor.empty : tensor<2x3xf32>"


@flow.op("tensor.alloca", spellings=["flow.tensor.alloc"])
class TensorAlloca(_Undefined):
    """Like `flow.tensor.empty`, but with storage of its own."""

    example = "%empty = flow.tensor.alloca : tensor<2x3xf32>"


@_tensor_op("splat", PURE | MOVES_DATA)
class TensorSplat(Op):
    """A tensor that holds one value everywhere."""

    syntax = "$value : Dimmed($result, $result_dims) attr-dict-with-keyword"
    example = "%one = arith.constant 1.0 : f32\n%ones = flow.tensor.splat %one : tensor<2x3xf32>"
    value: Operand
    result_dims: Operands[IndexType]
    result: Result[TensorType]

    def verify(self) -> None:
        self.require_types([self.value], [self.result.type.element], "the value")
        require_dims(self, self.results, self.result_dims)

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda value, dims: np.broadcast_to(value, shape_with(type, dims))


@_tensor_op("reshape", MOVES_DATA)
class TensorReshape(Reinterpreting, ViewLike):
    """The same elements, in row-major order, with another shape."""

    example = _example("%flat = flow.tensor.reshape %t : tensor<2x3xi32> -> tensor<6xi32>")

    def verify(self) -> None:
        super().verify()
        source, result = self.source.type, self.result.type
        fits = source.size * scalar_of(source).width == result.size * scalar_of(result).width
        self.require(fits or not (source.is_static and result.is_static), f"{source} and {result} differ in size")

    def semantics(self) -> Evaluator:
        type = self.result.type
        if type.element != self.source.type.element:  # as was allowed before there was a bitcast
            return super().semantics()
        return lambda source, _, dims: reshaped_with(source, type, dims)


@_tensor_op("bitcast")
class TensorBitCast(Reinterpreting):
    """The same bits as a tensor of another element type and shape."""

    example = _example("%bytes = flow.tensor.bitcast %t : tensor<2x3xi32> -> tensor<24xi8>")


@flow.op("tensor.encode")
class TensorEncode(Reinterpreting):
    """The same elements with another encoding, which says only how a device would lay them out."""

    example = _example("%packed = flow.tensor.encode %t : tensor<2x3xi32> -> tensor<2x3xi32, #iree_encoding.identity>")

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda source, _, dims: require_shape_with(source, type, dims)


class _Unchanged(Op):
    traits = PURE | MAY_FAIL
    operand: Operand[TensorType]
    operand_dims: Operands[IndexType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.operand.type

    def verify(self) -> None:
        require_dims(self, [self.operand], self.operand_dims)

    def semantics(self) -> Evaluator:
        type = self.operand.type
        return lambda operand, dims: require_shape_with(operand, type, dims)


@flow.op("tensor.tie_shape")
class TensorTieShape(_Unchanged, ViewLike):
    """Its operand, with the sizes that its type leaves open."""

    syntax = "$operand attr-dict : Dimmed($operand, $operand_dims)"
    example = _example("%x = tensor.empty(%c1) : tensor<?xf32>\n%y = flow.tensor.tie_shape %x : tensor<?xf32>{%c1}")


@_tensor_op("clone")
class TensorClone(_Unchanged):
    """A copy of a tensor."""

    syntax = "$operand : Dimmed($operand, $operand_dims) attr-dict-with-keyword"
    example = _example("%copy = flow.tensor.clone %t : tensor<2x3xi32>")


@flow.op("tensor.transfer")
class TensorTransfer(_Unchanged):
    """A copy of a tensor on another device."""

    syntax = "$operand : Dimmed($operand, $operand_dims) to $target attr-dict-with-keyword"
    example = _example("%moved = flow.tensor.transfer %t : tensor<2x3xi32> to #hal.device.promise<@gpu>")
    target: AnyAttr


@flow.op("tensor.barrier")
class TensorBarrier(_Unchanged):
    """Its operand, which must be on the given device at this point."""

    syntax = "$operand : Dimmed($operand, $operand_dims) on $target attr-dict-with-keyword"
    example = _example("%pinned = flow.tensor.barrier %t : tensor<2x3xi32> on #hal.device.promise<@gpu>")
    target: AnyAttr


@_tensor_op("load", PURE | MAY_FAIL | USES_RUN)
class TensorLoad(MemoryAccess):
    """Reads one element back to the host."""

    syntax = "$source{? [$indices] ?} : Dimmed($source, $source_dims) attr-dict-with-keyword"
    example = _example("%two = flow.tensor.load %t[%c0, %c1] : tensor<2x3xi32>")
    source: Operand[TensorType]
    source_dims: Operands[IndexType]
    indices: Operands[IndexType]
    result: Result

    def infer(self) -> Type:
        return self.source.type.element

    def verify(self) -> None:
        require_indices(self, self.source.type, self.indices)

    def read_operands(self) -> Sequence[Value]:
        return [self.source]

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, given.indices(self.indices))]

    def semantics(self) -> Evaluator:
        return lambda run, source, _, indices: access.read(run, self, source, indices)


@_tensor_op("store", PURE | MAY_FAIL)
class TensorStore(UpdatesDestination, MemoryAccess):
    """A copy of the target with one element replaced."""

    syntax = "$value, $target{? [$indices] ?} : Dimmed($target, $target_dims) attr-dict-with-keyword"
    example = _example("%zero = arith.constant 0 : i32\n%u = flow.tensor.store %zero, %t[%c0, %c1] : tensor<2x3xi32>")
    destination_field = "target"
    value: Operand
    target: Operand[TensorType]
    target_dims: Operands[IndexType]
    indices: Operands[IndexType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.target.type

    def verify(self) -> None:
        self.require_types([self.value], [self.target.type.element], "the element")
        require_indices(self, self.target.type, self.indices)

    def written_operands(self) -> Sequence[Value]:
        return [self.target]

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, given.indices(self.indices))]

    def semantics(self) -> Evaluator:
        def store(value: Array, target: np.ndarray, dims: Sequence[int], indices: tuple[int, ...]) -> np.ndarray:
            access.write(target, indices, value)
            return target

        return store


def _window(starts: Sequence[int], lengths: Sequence[int], shape: tuple[int, ...]) -> tuple[slice | EllipsisType, ...]:
    """IREE copies one run of bytes, so any other window would give other numbers there than it names."""
    window = slices(starts, lengths, [1] * len(shape), shape)
    outermost = next((axis for axis, length in enumerate(lengths) if length != 1), len(shape))
    if 0 not in lengths and tuple(lengths[outermost + 1 :]) != shape[outermost + 1 :]:
        raise MLIRError(f"a window of {list(map(int, lengths))} is not contiguous in the shape {list(shape)}")
    return window


@_tensor_op("slice", PURE | MAY_FAIL | MOVES_DATA)
class TensorSlice(ViewLike):
    """A contiguous window of a tensor: where it starts, then `for` its lengths."""

    syntax = (
        "$source[$start_indices for $lengths] : Dimmed($source, $source_dims) -> Dimmed($result, $result_dims)"
        " attr-dict-with-keyword"
    )
    example = _example("%two = flow.tensor.slice %t[%c0, %c1 for %c1, %c1] : tensor<2x3xi32> -> tensor<1x1xi32>")
    source: Operand[TensorType]
    source_dims: Operands[IndexType]
    start_indices: Operands[IndexType]
    lengths: Operands[IndexType]
    result_dims: Operands[IndexType]
    result: Result[TensorType]

    def verify(self) -> None:
        require_indices(self, self.source.type, self.start_indices)
        require_indices(self, self.source.type, self.lengths)
        require_dims(self, self.results, self.result_dims)
        self.require(self.result.type.element == self.source.type.element, "it cannot change the element type")

    def viewed_box(self, given: OperandValues) -> Sequence[range] | None:
        return given.box(self.start_indices, self.lengths)

    def semantics(self) -> Evaluator:
        type = self.result.type

        def take(
            source: np.ndarray,
            source_dims: Sequence[int],
            starts: Sequence[int],
            lengths: Sequence[int],
            dims: Sequence[int],
        ) -> np.ndarray:
            return reshaped_with(source[_window(starts, lengths, source.shape)], type, dims)

        return take


class TiedTarget(Directive["TensorUpdate"]):
    """`TiedTarget($target, $target_dims)`: `%target as tensor<?xf32>{%n}`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        type, _ = parse_tied_type(parser, [state.fields["target"]])
        parser.check_type(state.fields["target"], type)
        state.fields["target_dims"] = parse_dims(parser, type)

    def print(self, printer: Printer, op: "TensorUpdate") -> None:
        printer.write(f"{printer.value(op.target)} as {dimmed_types_text(printer, [op.target], op.target_dims)}")


@_tensor_op("update", PURE | MAY_FAIL | MOVES_DATA)
class TensorUpdate(UpdatesDestination, MemoryAccess):
    """A copy of the target with one contiguous window replaced."""

    syntax = (
        "$patch, $target[$start_indices] : Dimmed($patch, $patch_dims) -> TiedTarget($target, $target_dims)"
        " attr-dict-with-keyword"
    )
    example = _example(
        "%row = arith.constant dense<0> : tensor<1x3xi32>\n"
        "%u = flow.tensor.update %row, %t[%c1, %c0] : tensor<1x3xi32> -> %t as tensor<2x3xi32>"
    )
    destination_field = "target"
    target: Operand[TensorType]
    target_dims: Operands[IndexType]
    start_indices: Operands[IndexType]
    patch: Operand[TensorType]
    patch_dims: Operands[IndexType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.target.type

    def verify(self) -> None:
        require_indices(self, self.target.type, self.start_indices)
        patch, target = self.patch.type, self.target.type
        self.require(patch.element == target.element and patch.rank <= target.rank, f"{patch} cannot go into {target}")

    def read_operands(self) -> Sequence[Value]:
        return [self.patch]

    def written_operands(self) -> Sequence[Value]:
        return [self.target]

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        if operand is self.patch:
            return [Footprint(operand)]
        lengths = (1,) * (self.target.type.rank - self.patch.type.rank) + given.shape(self.patch)
        return [Footprint(operand, given.box(self.start_indices, lengths))]

    def semantics(self) -> Evaluator:
        def update(
            target: np.ndarray,
            target_dims: Sequence[int],
            starts: Sequence[int],
            patch: Array,
            patch_dims: Sequence[int],
        ) -> np.ndarray:
            lengths = (1,) * (target.ndim - patch.ndim) + patch.shape
            target[_window(starts, lengths, target.shape)] = patch
            return target

        return update


@_tensor_op("trace", WRITES)
class TensorTrace(CustomSyntax):
    """Prints tensors under a heading."""

    example = _example('flow.tensor.trace "matrix" = [%t : tensor<2x3xi32>]')
    key: Str
    values: Operands[TensorType]
    value_dims: Operands[IndexType]

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        def traced() -> tuple[Value, list[Value]]:
            value = parser.operand()
            parser.expect(":")
            parser.check_type(value, parser.type())
            return value, parse_dims(parser, value.type)

        if parser.token == "{":  # until late 2023
            state.attributes.update(parser.dictionary())
            state.fields["values"] = parser.typed_operands()
            return
        state.fields["key"] = parser.string()
        parser.expect("=")
        pairs = parser.bracketed("[", traced, "]")
        state.fields.update(values=[value for value, _ in pairs], value_dims=[d for _, dims in pairs for d in dims])
        state.attributes.update(parser.dictionary() if parser.accept("attributes") else {})

    def print(self, printer: Printer) -> None:
        dims = dims_of_each([value.type for value in self.values], self.value_dims)
        items = (f"{printer.value(v)} : {dimmed_types_text(printer, [v], d)}" for v, d in zip(self.values, dims))
        extras = printer.dictionary(self, ["key"])
        printer.words(printer.attribute_text(self.key), f"= [{', '.join(items)}]", extras and f"attributes {extras}")

    def semantics(self) -> Evaluator:
        return lambda values, dims: print(f"=== {self.key} ===", *values, sep="\n")
