"""Steps that run a whole pass, and the steps around bufferization."""

import re
from typing import Annotated

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import bufferization, linalg, memref, tensor
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import (
    UNIT,
    AnyAttr,
    Attribute,
    Bool,
    DialectAttr,
    Dictionary,
    Enum,
    Flag,
    FloatAttr,
    Function,
    IntegerAttr,
    Op,
    Operands,
    Result,
    Str,
    Type,
    Value,
    i32,
)
from mlirlab.ir.attributes import quote
from mlirlab.passes.pipeline import parse_pipeline, run_step
from mlirlab.passes.restructure.allocation import Allocation, allocate_output, allocate_pad
from mlirlab.passes.restructure.buffers import eliminate_empty_tensors, hoist_allocations
from mlirlab.passes.transform.base import Entries, Made, OnEach, expect
from mlirlab.passes.transform.dialect import OpHandle, Parameter, ValueHandle, transform
from mlirlab.passes.transform.examples import BUFFERS, DENSE, on_matmul, scheduling
from mlirlab.passes.transform.state import State
from mlirlab.rewrite import Builder, Decline, replace
from mlirlab.syntax import Directive, OpState, Parser, Printer

_PARAMETER = "#transform.param_operand"


def _run_pipeline(text: str, op: Op, state: State) -> Made:
    try:
        steps = parse_pipeline(text)
    except MLIRError as error:
        raise MLIRError(error.message, hint=error.hint) from None  # it points into a text that the user never wrote
    for step in steps:
        run_step(step, state.current_op(op) or op, state.journal)
    return [state.current_op(op)]


def _parameter_number(attribute: Attribute) -> int | None:
    """The `k` of `#transform.param_operand<index = k>`, which stands for an operand among the options."""
    if isinstance(attribute, DialectAttr) and attribute.name == _PARAMETER:
        return int((attribute.body or "").partition("=")[2].partition(":")[0])
    return None


class PassOptions(Directive["ApplyRegisteredPass"]):
    """`{"name" = 4, "other" = [1, %parameter]}`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        parameters: list[Value] = []

        def value() -> Attribute:
            if parser.token == "[":
                return tuple(parser.bracketed("[", value, "]"))
            if parser.token[:1] != "%":
                return parser.attribute()
            parameters.append(parser.operand())
            return DialectAttr(_PARAMETER, f"index = {len(parameters) - 1} : i64")

        def option() -> tuple[str, Attribute]:
            key = parser.string() if parser.token[:1] == '"' else parser.word("the name of an option")
            parser.expect("=")
            return key, value()

        state.fields.update(options=Dictionary(parser.bracketed("{", option, "}")), parameters=parameters)

    def print(self, printer: Printer, op: "ApplyRegisteredPass") -> None:
        def text(value: Attribute) -> str:
            if isinstance(value, tuple):
                return f"[{', '.join(map(text, value))}]"
            number = _parameter_number(value)
            return printer.attribute_text(value) if number is None else printer.value(op.parameters[number])

        options = (f"{quote(key)} = {text(value)}" for key, value in op.options.items())
        printer.write(f"{{{', '.join(options)}}}")


@transform.op("apply_registered_pass")
class ApplyRegisteredPass(OnEach):
    """Runs one of the passes or named pipelines on the target."""

    syntax = "$pass_name {? with options = PassOptions($options, $parameters) ?} to $target attr-dict : functional-type"
    example = on_matmul('%new = transform.apply_registered_pass "linalg-generalize-named-ops" to %f : (!op) -> !op')
    parameters: Operands[Parameter]
    pass_name: Str
    options: Entries = Dictionary()
    result: Result[OpHandle]

    def verify(self) -> None:
        self.require(
            re.fullmatch(r"[\w.-]+", self.pass_name), f"expected the name of one pass, found {quote(self.pass_name)}"
        )
        for value in self.options.values():
            for number in map(_parameter_number, value if isinstance(value, tuple) else [value]):
                self.require(number in (None, *range(len(self.parameters))), f"it has no parameter of number {number}")

    def apply_to(self, op: Op, state: State) -> Made:
        self.require_apart(op)
        options = " ".join(f"{key}={self._text(value, state)}" for key, value in self.options.items())
        return _run_pipeline(f"{self.pass_name}{{{options}}}", op, state)

    def _text(self, value: Attribute, state: State) -> str:
        if (number := _parameter_number(value)) is not None:
            value = tuple(state.params(self.parameters[number]))
        if isinstance(value, tuple):
            return ",".join(self._text(item, state) for item in value)
        if isinstance(value, bool) or value is UNIT:
            return "true" if value else "false"
        text = str(value.value if isinstance(value, IntegerAttr | FloatAttr) else value)
        self.require(not set(text) & set("{} "), f"the value of an option cannot be {quote(text)}")
        return text


@transform.op("bufferization.one_shot_bufferize")
class OneShotBufferize(OnEach):
    """Runs `one-shot-bufferize` on a module. Given a function, it runs on the module that holds it."""

    syntax = "{? layout{$function_boundary_type_conversion} ?} $target attr-dict : functional-type"
    example = on_matmul("%new = transform.bufferization.one_shot_bufferize %f : (!op) -> !op")
    function_boundary_type_conversion: (
        Annotated[str, Enum("InferLayoutMap IdentityLayoutMap FullyDynamicLayoutMap", i32)] | None
    ) = None
    bufferize_function_boundaries: Bool = False
    test_analysis_only: Bool = False
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        if not isinstance(op, ModuleOp | Function):
            raise Decline(f"it applies to a module or a function, not to {op.name}")
        if self.test_analysis_only:
            raise Decline("mlirlab has no test_analysis_only; the remarks of the pass say why each copy is made")
        options = ["bufferize-function-boundaries"] if self.bufferize_function_boundaries else []
        if self.function_boundary_type_conversion == "IdentityLayoutMap":
            options.append("function-boundary-type-conversion=identity-layout-map")
        return _run_pipeline(f"one-shot-bufferize{{{' '.join(options)}}}", op, state)


_ALLOCATORS: dict[str, type[Op]] = {cls.name: cls for cls in (memref.Alloc, memref.Alloca)}
_COPIERS: dict[str, type[Op]] = {
    cls.name: cls for cls in (bufferization.MaterializeInDestination, memref.Copy, linalg.Copy)
}


@transform.op("structured.bufferize_to_allocation")
class BufferizeToAllocation(OnEach):
    """Puts the result of a `tensor.pad` or a linalg op into a new buffer. Gives that buffer, and the new ops."""

    syntax = "$target attr-dict : type($target)"
    example = on_matmul("""
        %padded, %pads, %copy = transform.structured.pad %mm pad_to_multiple_of [3] {padding_dimensions = [2]}
            : (!op) -> (!op, !op, !op)
        %buffers, %new = transform.structured.bufferize_to_allocation %pads {memory_space = 3, emit_dealloc} : !op
    """)
    memory_space: AnyAttr | None = None
    memcpy_op: Str = bufferization.MaterializeInDestination.name
    alloc_op: Str = memref.Alloc.name
    bufferize_destination_only: Flag = False
    emit_dealloc: Flag = False
    allocated_buffer: Result[ValueHandle]
    new_ops: Result[OpHandle]

    def infer(self) -> list[Type]:
        return [ValueHandle(), OpHandle()]

    def verify(self) -> None:
        self.require(self.alloc_op in _ALLOCATORS, f"alloc_op must be one of {', '.join(_ALLOCATORS)}")
        self.require(self.memcpy_op in _COPIERS, f"memcpy_op must be one of {', '.join(_COPIERS)}")

    def apply_to(self, op: Op, state: State) -> Made:
        how = Allocation(self.memory_space, _ALLOCATORS[self.alloc_op], _COPIERS[self.memcpy_op], self.emit_dealloc)
        if isinstance(op, tensor.Pad):
            return allocate_pad(op, how)
        structured = expect(op, linalg.Structured, "tensor.pad or a linalg op")
        return allocate_output(structured, how, self.bufferize_destination_only)


class _InPlace(OnEach):
    syntax = "$target attr-dict : type($target)"
    consumes_target = False


@transform.op("bufferization.eliminate_empty_tensors")
class EliminateEmptyTensors(_InPlace):
    """What is computed into an empty tensor, and then inserted somewhere, is computed in that place instead."""

    example = on_matmul("transform.bufferization.eliminate_empty_tensors %f : !op")

    def apply_to(self, op: Op, state: State) -> Made:
        eliminate_empty_tensors(op, state.journal)
        return ()


@transform.op("bufferization.buffer_loop_hoisting")
class BufferLoopHoisting(_InPlace):
    """Allocates before a loop the buffers that its iterations use for themselves."""

    example = scheduling(
        BUFFERS,
        """
        %tile, %i = transform.structured.tile_using_for %op tile_sizes [2] : (!op) -> (!op, !op)
        %promoted = transform.structured.promote %tile {use_alloca} : (!op) -> !op
        transform.bufferization.buffer_loop_hoisting %f : !op
        """,
        op="linalg.square",
        f="func.func",
    )

    def apply_to(self, op: Op, state: State) -> Made:
        hoist_allocations(op, state.journal)
        return ()


@transform.op("bufferization.empty_tensor_to_alloc_tensor")
class EmptyTensorToAllocTensor(OnEach):
    """Turns `tensor.empty` into `bufferization.alloc_tensor`, which is sure to get a buffer of its own."""

    example = scheduling(
        DENSE,
        """
        %empty = transform.cast %found : !op to !transform.op<"tensor.empty">
        %new = transform.bufferization.empty_tensor_to_alloc_tensor %empty
            : (!transform.op<"tensor.empty">) -> !transform.op<"bufferization.alloc_tensor">
        """,
        found="tensor.empty",
    )
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        sizes = expect(op, tensor.Empty, "tensor.empty").sizes
        allocation = Builder.before(op).op(bufferization.AllocTensor, sizes, type=op.result.type)
        replace(op, allocation.results)
        return [allocation]
