"""`custom_call`: whatever a backend offers beyond the specification. Those whose meaning is public can run."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.stablehlo.arithmetic import in_double
from mlirlab.dialects.stablehlo.dialect import TYPES, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.linear_algebra import householder_product
from mlirlab.dialects.stablehlo.random import ALGORITHM, RngBitGenerator
from mlirlab.dialects.stablehlo.reductions import reduce_window
from mlirlab.dialects.stablehlo.regions import Reducer
from mlirlab.dialects.stablehlo.sorting import TakesTopK, top_k
from mlirlab.dialects.stablehlo.windows import Window
from mlirlab.ir import (
    ELEMENTWISE,
    NEVER_FOLDED,
    USES_RUN,
    WRITES,
    AnyAttr,
    Array,
    Attribute,
    Bool,
    Evaluator,
    Function,
    Op,
    Operands,
    Results,
    ShapedType,
    SymbolName,
    SymbolRef,
    Value,
    shape_of,
    verify,
)
from mlirlab.ir.kinds import IntKind
from mlirlab.ir.operation import SomeOp
from mlirlab.ir.registry import find_op
from mlirlab.ir.symbols import lookup
from mlirlab.ir.types import scalar_of
from mlirlab.runtime.evaluators import evaluator_of
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import results_of

# Targets that only annotate their operands.
IDENTITIES = {
    "Sharding",
    "LayoutConstraint",
    "annotate_device_placement",
    "xla.sdy.FuncResultSharding",
    "ShardingGroup",
}
# What StableHLO's interpreter uses when a check is a custom call.
_CHECK_FIELDS: dict[str, dict[str, object]] = {
    "check.expect_eq": {},
    "check.expect_almost_eq": {"tolerance": 1e-3},
    "check.expect_close": {"max_ulp_difference": 3},
}
_LIBRARY = re.compile(r"(lapack|blas|cu[a-z]*|hip[a-z]*|ducc)_")


@stablehlo.op("custom_call", USES_RUN | NEVER_FOLDED)
class CustomCall(Op):
    """Calls code outside the IR. Checks, annotations and JAX's own helpers run; LAPACK and its kin do not."""

    syntax = f"$call_target_name($inputs) {TYPES}"
    example = with_samples("%r = stablehlo.custom_call @Sharding(%x) : (tensor<3xf32>) -> tensor<3xf32>")
    inputs: Operands
    call_target_name: SymbolName
    has_side_effect: Bool = False
    called_computations: AnyAttr | None = None
    outputs: Results

    def own_effects(self) -> int:
        target = self.call_target_name
        return WRITES if self.has_side_effect or target == "shape_assertion" or target in _CHECK_FIELDS else 0

    def setting(self, name: str) -> Attribute | None:
        """An attribute, wherever the producer put it."""
        holders = [self.attributes.get(key) for key in ("mhlo.attributes", "mhlo.backend_config", "backend_config")]
        for holder in (self.attributes, *holders):
            if isinstance(holder, dict) and name in holder:
                return holder[name]
        return None

    def required_setting(self, name: str) -> Attribute:
        found = self.setting(name)
        if found is None:
            raise self.error(f"@{self.call_target_name} needs the attribute {name}")
        return found

    def equivalent(self) -> tuple[type[Op], dict[str, object]] | None:
        """The op that this call stands for, and that op's attribute fields."""
        target = self.call_target_name
        cls = find_op(target) if target.startswith(("mhlo.", "chlo.", "check.")) else None
        if cls is None or len(cls.schema.operands) != len(self.inputs):
            return None
        if issubclass(cls, TakesTopK):
            return cls, {
                "k": IntKind().read(self.required_setting("k")),
                "largest": self.setting("largest") is not False,
            }
        if target in _CHECK_FIELDS:
            return cls, _CHECK_FIELDS[target]
        return (cls, {}) if cls.traits & ELEMENTWISE else None

    def stand_in(self, cls: type[SomeOp], fields: dict[str, object]) -> SomeOp:
        """An op outside the program, with the operand and result types of this one."""
        operands = {field.name: Value(value.type) for field, value in zip(cls.schema.operands, self.inputs)}
        return cls(operands | fields, [result.type for result in self.results], location=self.location)

    def called(self) -> Function:
        """The first of its `called_computations`."""
        names = self.called_computations
        name = names[0] if isinstance(names, tuple) and names else None
        function = lookup(self, name) if isinstance(name, SymbolRef) else None
        if not isinstance(function, Function) or function.is_external:
            raise self.error(f"@{self.call_target_name} needs called_computations, which names a function with a body")
        return function

    def refusal(self) -> str | None:
        target = self.call_target_name
        if target in IDENTITIES or target in _TARGETS or self.equivalent():
            return None
        if _LIBRARY.match(target):
            return f"@{target} is a routine of a native library, whose meaning is not in the IR"
        return f"@{target} is code outside the IR, and its meaning is not known here"

    def semantics(self) -> Evaluator:
        if equivalent := self.equivalent():
            op = self.stand_in(*equivalent)
            verify(op)
            compute = evaluator_of(op)
            return lambda run, inputs: results_of(op, compute(*inputs))
        target = _TARGETS.get(self.call_target_name, _identity)

        def call(run: Run, inputs: Sequence[Array]) -> Sequence[Array]:
            outputs = target(self, run, *inputs)
            for array, result in zip(outputs, self.results, strict=True):
                type = result.type
                if isinstance(type, ShapedType) and not (type.admits(array.shape) and array.dtype == type.dtype):
                    raise MLIRError(f"it gives {array.dtype} of shape {list(array.shape)}, but the type is {type}")
            return outputs

        return call


def _identity(op: CustomCall, run: Run, *inputs: Array) -> Sequence[Array]:
    return inputs[: len(op.results)]


def _shape_assertion(op: CustomCall, run: Run, holds: Array, *sizes: Array) -> Sequence[Array]:
    if not holds.all():
        message = str(op.setting("error_message") or "a shape assertion failed")
        shown = {f"{{{position}}}": str(size) for position, size in enumerate(sizes)}
        raise MLIRError(re.sub(r"\{\d+\}", lambda slot: shown.get(slot[0], slot[0]), message))
    return ()


def _dynamic_top_k(op: CustomCall, run: Run, array: Array, k: Array) -> Sequence[Array]:
    return top_k(array, int(k), scalar_of(op.inputs[0].type))


def _approximate_top_k(op: CustomCall, run: Run, array: Array, indices: Array, *inits_and_k: Array) -> Sequence[Array]:
    """On a CPU the answer is exact. The comparator says whether the greatest or the least are wanted."""
    dim, element = IntKind().read(op.required_setting("reduction_dim")), scalar_of(op.inputs[0].type)
    k = int(inits_and_k[2]) if len(inits_and_k) > 2 else shape_of(op.results[0].type)[dim]
    zero = indices.dtype.type(0)
    largest = run.call(op.called(), [element.dtype.type(1), element.dtype.type(0), zero, zero])[0]
    positions = np.moveaxis(top_k(np.moveaxis(array, dim, -1), k, element, bool(largest))[1], -1, dim)
    return [np.take_along_axis(source, positions, dim) for source in (array, indices)]


def _dynamic_reduce_window(op: CustomCall, run: Run, *inputs: Array) -> Sequence[Array]:
    count, function = len(op.results), op.called()
    sizes, strides, base, own, padding = (part.tolist() for part in inputs[2 * count : 2 * count + 5])
    window = Window.of(op, sizes, strides, padding, base, own)

    def body(*values: Array) -> Sequence[Array]:
        return [np.asarray(result) for result in run.call(function, values)]

    return reduce_window(Reducer(function.body), body, window, inputs[:count], inputs[count : 2 * count])


def _dynamic_random_bits(op: CustomCall, run: Run, state: Array, *sizes: Array) -> Sequence[Array]:
    algorithm = ALGORITHM.read(op.required_setting("rng_algorithm"))
    generator = op.stand_in(RngBitGenerator, {"rng_algorithm": algorithm})
    return generator.generate(state, check_shape(list(sizes[-1]), generator.output.type.dtype))


def _householder_product(op: CustomCall, run: Run, vectors: Array, scales: Array, *sizes: Array) -> Sequence[Array]:
    element = scalar_of(op.inputs[0].type)
    return [in_double(householder_product, element, element)(vectors, scales)]


_TARGETS: dict[str, Callable[..., Sequence[Array]]] = {
    "shape_assertion": _shape_assertion,
    "ApproxTopK": _approximate_top_k,
    "ProductOfElementaryHouseholderReflectors": _householder_product,
    "stablehlo.dynamic_top_k": _dynamic_top_k,
    "stablehlo.dynamic_approx_top_k": _approximate_top_k,
    "stablehlo.dynamic_reduce_window": _dynamic_reduce_window,
    "stablehlo.dynamic_rng_bit_generator": _dynamic_random_bits,
}
