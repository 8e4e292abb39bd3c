"""The hundreds of ops that are each defined as the PyTorch operator of their name."""

import re
from importlib.util import find_spec

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.torch.dialect import torch
from mlirlab.dialects.torch.script import ACT, CHANGE_LISTS, SCRIPT_OPERATORS
from mlirlab.dialects.torch.types import ListType, MutableTensorType, holds
from mlirlab.ir import (
    MOVES_DATA,
    READS,
    REDUCES,
    USES_RUN,
    WRITES,
    Evaluator,
    Op,
    Operands,
    Regions,
    Results,
    Str,
    Value,
)
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer

_IN_PARENTHESES = ("torch.aten.format", "torch.prim.Print", "torch.prim.tolist")
# These go by the name, since passes and graphs must work without PyTorch.
_IN_PLACE = re.compile(r"\w+\.(\w*[^_]_|__i(?!s|nterpolate)[a-z]+__)(\.|$)")
_RANDOM = re.compile(r"rand|bernoulli|dropout|normal(?!ize)|uniform|multinomial|exponential|poisson|rrelu")
_KINDS = {
    MOVES_DATA: """
        _unsafe_view broadcast_to cat chunk clone constant_pad_nd contiguous embedding expand flatten flip gather index
        index_select pad permute repeat reshape select slice split split_with_sizes squeeze stack t transpose unbind
        unflatten unsqueeze view
    """.split(),
    REDUCES: """
        _log_softmax _softmax adaptive_avg_pool2d addmm all amax amin any argmax argmin avg_pool2d bmm conv1d conv2d
        conv3d convolution cumsum einsum group_norm layer_norm linear log_softmax matmul max max_pool2d mean min mm
        native_layer_norm prod scaled_dot_product_attention softmax sum var var_mean
    """.split(),
}


class Regular(CustomSyntax):
    """Is written `%a, %b : types -> types`, with no arrow if either side is empty."""

    inputs: Operands
    outputs: Results

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        is_enclosed = cls.name in _IN_PARENTHESES
        inputs = state.fields["inputs"] = (
            parser.bracketed("(", parser.operand, ")") if is_enclosed else parser.operands()
        )
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        if inputs:
            parser.check_types(inputs, parser.types())
        has_results = parser.accept("->") or (not inputs and state.result_count)
        state.types = parser.types() if has_results else []

    def print(self, printer: Printer) -> None:
        if self.name in _IN_PARENTHESES:
            printer.write(f"({printer.values(self.inputs)})")
        else:
            printer.words(printer.values(self.inputs))
        sides = filter(None, [printer.types(self.inputs), printer.types(self.outputs)])
        printer.words(printer.dictionary(self), ":", " -> ".join(sides))


class CallsOperator(Op):
    traits = USES_RUN
    inputs: Operands
    outputs: Results

    @property
    def operator_name(self) -> str:
        """Such as `aten.add.Tensor`."""
        return self.name.removeprefix("torch.")

    def own_effects(self) -> int:
        name = self.operator_name
        if not self.results or name in CHANGE_LISTS or name in ACT or _IN_PLACE.match(name) or _RANDOM.search(name):
            return WRITES
        if any(holds(value.type, MutableTensorType) for value in (*self.operands, *self.results)):
            return READS | WRITES
        if any(map(may_change, self.results)):
            return WRITES
        return READS if any(map(may_change, self.operands)) else 0

    def semantics(self) -> Evaluator:
        if self.operator_name in SCRIPT_OPERATORS:
            function, count = SCRIPT_OPERATORS[self.operator_name], len(self.results)
            self.require(count <= 1, f"it has at most one result, but the text gives it {count}")
            return lambda run, inputs: [function(*inputs)][:count]
        if find_spec("torch") is None:
            raise CannotRun("it is run by PyTorch, which is not installed", hint="pip install torch")
        from mlirlab.dialects.torch.calls import OperatorCall  # late, as importing PyTorch takes seconds

        return OperatorCall(self, self.operator_name)


def may_change(value: Value) -> bool:
    """Whether it is a list that some op could change, here or wherever the list comes from or goes."""
    if not holds(value.type, ListType):
        return False
    is_new = value.defining_op is not None and not value.defining_op.regions and not _hands_on(value.defining_op)
    return not is_new or not all(isinstance(user, CallsOperator) and not _hands_on(user) for user in value.users)


def _hands_on(op: Op) -> bool:
    """Whether it may change a list that it is given, or give it another name."""
    if op.dialect is not torch or (isinstance(op, CallsOperator) and op.operator_name in CHANGE_LISTS):
        return True
    takes_lists = any(holds(value.type, ListType) for value in op.operands)
    return takes_lists and any(holds(value.type, ListType) for value in op.results)


@torch.open_ended("aten", "prim", "prims", "quantized_decomposed", "valsem")
class NamedOperator(Regular, CallsOperator):
    """Computes what the PyTorch operator of this name does, with the operands in the order of its schema.

    `torch.aten.add.Tensor` is `torch.ops.aten.add.Tensor`, for example.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        base = cls.name.split(".")[2]
        cls.traits |= next((trait for trait, names in _KINDS.items() if base in names), 0)


@torch.op("operator")
class Operator(CallsOperator, CustomSyntax):
    """Calls an operator that has no op of its own in torch-mlir, by name. Those of ONNX are only read."""

    example = """
        %int2 = torch.constant.int 2
        %int3 = torch.constant.int 3
        %difference = torch.operator "torch.aten.sub.int"(%int2, %int3) : (!torch.int, !torch.int) -> !torch.int
        %seen = torch_c.to_i64 %difference
    """
    syntax = "$callee($inputs) attr-dict : functional-type"
    ir_names = {"callee": "name"}
    callee: Str
    bodies: Regions

    @property
    def operator_name(self) -> str:
        return self.callee.removeprefix("torch.")

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        parser.follow_formats(cls, state)
        if parser.token == "{":
            state.fields["bodies"] = parser.separated(parser.region)

    def print(self, printer: Printer) -> None:
        printer.follow_format(self)
        for position, body in enumerate(self.bodies):
            printer.write("," if position else "")
            printer.region(body, label=True)

    def refusal(self) -> str | None:
        if self.bodies or self.operator_name.startswith("onnx."):
            return f"{self.callee} can be read, but not run"
        return None

    def semantics(self) -> Evaluator:
        call = super().semantics()
        return lambda run, inputs, bodies: call(run, inputs)
