"""What `--iree-flow-trace-dispatch-tensors` puts around each dispatch."""

from collections.abc import Sequence
from typing import Annotated

from mlirlab.dialects.families.dims import dims_of_each, dynamic_count
from mlirlab.dialects.stream import memory
from mlirlab.dialects.stream.dialect import EXTRAS, stream
from mlirlab.dialects.stream.examples import example
from mlirlab.dialects.stream.syntax import Entry, entry_texts, parse_entry, require_sizes, sizes_in, with_encodings
from mlirlab.dialects.stream.types import ResourceType
from mlirlab.ir import WRITES, Evaluator, IndexType, Op, Operands, Str, TensorType, Value
from mlirlab.ir.kinds import InstanceKind, ListKind
from mlirlab.runtime.memory import MemRef
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive


class TracedTensors(Directive["TensorTrace"]):
    """`[%resource : tensor<?xf32>{%n} in !stream.resource<staging>{%size}, ...]`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        def traced() -> tuple[Value, Entry]:
            resource = parser.operand()
            parser.expect(":")
            entry = parse_entry(parser)
            parser.check_type(resource, entry.type)
            return resource, entry

        pairs = parser.bracketed("[", traced, "]")
        entries = [entry for _, entry in pairs]
        state.fields.update(
            resources=[resource for resource, _ in pairs],
            sizes=sizes_in(entries),
            dims=[dim for entry in entries for dim in entry.dims],
            resource_encodings=[entry.encoding for entry in entries if entry.encoding],
        )

    def print(self, printer: Printer, op: "TensorTrace") -> None:
        types = with_encodings(printer, entry_texts(printer, op.resources, op.sizes), op.resource_encodings, op.dims)
        traced = (f"{printer.value(resource)} : {type}" for resource, type in zip(op.resources, types))
        printer.write(f"[{', '.join(traced)}]")


@stream.op("tensor.trace", WRITES)
class TensorTrace(Op):
    """Prints tensors under a heading."""

    syntax = f"$key = TracedTensors($resources, $resource_encodings, $dims, $sizes) {EXTRAS}"
    example = example("""
        %staged = stream.async.transfer %in : !external{%size} -> !staging{%size}
        stream.tensor.trace "row" = [%staged : tensor<?xi32>{%c3} in !staging{%size}]
        %out = stream.async.transfer %staged : !staging{%size} -> !external{%size}
    """)
    resources: Operands[ResourceType]
    sizes: Operands[IndexType]
    dims: Operands[IndexType]
    key: Str
    resource_encodings: Annotated[tuple[TensorType, ...], ListKind(InstanceKind(TensorType, "a tensor type"))]

    def verify(self) -> None:
        require_sizes(self, self.resources, self.sizes)
        types = self.resource_encodings
        fits = len(types) == len(self.resources) and len(self.dims) == sum(map(dynamic_count, types))
        self.require(fits, "each resource needs the type of its tensor, with a size for each ?")

    def semantics(self) -> Evaluator:
        types = self.resource_encodings

        def trace(resources: Sequence[MemRef], sizes: Sequence[int], dims: Sequence[int]) -> None:
            print(
                f"=== {self.key} ===", *map(memory.read_tensor, resources, types, dims_of_each(types, dims)), sep="\n"
            )

        return trace
