"""Ops that fold elements together with a region."""

import math
from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.stablehlo.dialect import others, pick, stablehlo
from mlirlab.dialects.stablehlo.examples import GREATER, SUM, with_samples
from mlirlab.dialects.stablehlo.regions import Reducer, Return, WithScalarRegions, lone_combiner
from mlirlab.dialects.stablehlo.windows import Window
from mlirlab.ir import (
    EVEN_OPERANDS,
    REDUCES,
    Array,
    Block,
    DenseIntRows,
    Evaluator,
    FunctionType,
    Ints,
    Operand,
    Operands,
    Region,
    Result,
    Results,
    Shape,
    TensorType,
    Type,
    Value,
    element_of,
    i1,
)
from mlirlab.ir.registry import find_op
from mlirlab.rewrite import Builder
from mlirlab.runtime.values import ArrayBody
from mlirlab.runtime.whole_array import ScalarFunction
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer


class Reducing(WithScalarRegions):
    traits = WithScalarRegions.traits | EVEN_OPERANDS
    inputs: Operands[TensorType]
    init_values: Operands[TensorType]
    outputs: Results[TensorType]
    body: Region

    def input_shape(self, shapes: Sequence[Shape], inits: Sequence[Shape]) -> Shape:
        self.require_scalars(inits, "each initial value")
        return self.common_shape(shapes, "the inputs")

    def result_elements(self) -> Sequence[Type]:
        return self.accumulated(self.body, len(self.inputs))

    def verify(self) -> None:
        self.require_combiner(self.body, self.inputs)
        self.require_combiner(self.body, self.init_values)


@stablehlo.op("reduce", REDUCES)
class Reduce(Reducing, CustomSyntax):
    """Folds away some dimensions, starting from an initial value. Several inputs fold together, as in argmax."""

    example = with_samples("""
        %sums = stablehlo.reduce(%matrix init: %zero) applies stablehlo.add across dimensions = [1]
          : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
    """)
    dimensions: Ints

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        def pair() -> tuple[Value, Value]:
            parser.expect("(")
            operand = parser.operand()
            parser.expect("init", ":")
            init = parser.operand()
            parser.expect(")")
            return operand, init

        inputs, inits = zip(*parser.separated(pair))
        applied = parser.word("an op such as stablehlo.add") if parser.accept("applies") else None
        parser.expect("across", "dimensions", "=")
        state.fields.update(inputs=inputs, init_values=inits, dimensions=parser.bracketed("[", parser.integer, "]"))
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        signature = parser.function_type()
        parser.check_types([*inputs, *inits], signature.inputs)
        state.types = list(signature.results)
        if applied:
            state.fields["body"] = _applying(applied, TensorType((), element_of(signature.inputs[0])), state)
            return
        parser.expect("reducer")
        pairs = [parser.bracketed("(", parser.typed_argument, ")") for _ in inputs]
        state.fields["body"] = parser.region([arg for side in zip(*pairs) for arg in side])

    def print(self, printer: Printer) -> None:
        pairs = zip(map(printer.value, self.inputs), map(printer.value, self.init_values))
        printer.write(", ".join(f"({operand} init: {init})" for operand, init in pairs))
        op, arguments = lone_combiner(self.body), self.body.args
        scalar = TensorType((), element_of(self.inputs[0].type))
        applied = op.name if op and op.operands == arguments and op.lhs.type == scalar and not op.attributes else None
        signature = FunctionType(tuple(v.type for v in self.operands), tuple(v.type for v in self.results))
        printer.words(f"applies {applied}" if applied else "", f"across dimensions = {list(self.dimensions)}")
        printer.words(printer.dictionary(self, {"dimensions"}), f": {signature}")
        if not applied:
            printer.newline()
            names = list(map(printer.argument, arguments))
            printer.write(" reducer" + " ".join(f"({a}, {b})" for a, b in zip(names, names[len(self.inputs) :])))
            printer.region(self.body)

    def shape_rule(self, shapes: Sequence[Shape], inits: Sequence[Shape]) -> list[Shape]:
        shape = self.input_shape(shapes, inits)
        self.require_dims(self.dimensions, len(shape), "dimensions")
        return [pick(shape, others(len(shape), self.dimensions))] * len(shapes)

    def evaluator(self) -> Evaluator:
        reducer, reduced = Reducer(self.body), sorted(self.dimensions)

        def reduce(arrays: Sequence[Array], inits: Sequence[Array], body: ArrayBody) -> Sequence[Array]:
            shape = arrays[0].shape
            kept = others(len(shape), reduced)
            rows = (math.prod(pick(shape, reduced)), *pick(shape, kept))
            terms = [a.transpose((*reduced, *kept)).reshape(rows) for a in reducer.widened(arrays, self.inputs)]
            return reducer.fold(body, reducer.widened(inits, self.init_values), terms)

        return reduce


def _applying(name: str, scalar: Type, state: OpState) -> Region:
    cls = find_op(name)
    if cls is None or len(cls.schema.operands) != 2:
        raise MLIRError(f"expected an op of two operands, such as stablehlo.add, after 'applies', found {name}")
    return Builder(Block(), location=state.location).region(
        [scalar] * 2, lambda build, *args: build(cls, *args), Return
    )


@stablehlo.op("reduce_window", REDUCES)
class ReduceWindow(Reducing):
    """Folds the elements under a sliding window, as pooling and running sums do. It pads with the initial value."""

    example = with_samples(f"""
        %pair_sums = "stablehlo.reduce_window"(%x, %zero) <{{window_dimensions = array<i64: 2>}}> ({SUM})
          : (tensor<3xf32>, tensor<f32>) -> tensor<2xf32>
    """)
    window_dimensions: Ints
    window_strides: Ints | None = None
    base_dilations: Ints | None = None
    window_dilations: Ints | None = None
    padding: DenseIntRows | None = None

    @property
    def window(self) -> Window:
        dilations = self.base_dilations, self.window_dilations
        return Window.of(self, self.window_dimensions, self.window_strides, self.padding, *dilations)

    def shape_rule(self, shapes: Sequence[Shape], inits: Sequence[Shape]) -> list[Shape]:
        shape = self.input_shape(shapes, inits)
        self.require_length(len(shape), window_dimensions=self.window_dimensions)
        return [self.window.counts(shape)] * len(shapes)

    def evaluator(self) -> Evaluator:
        reducer, window = Reducer(self.body), self.window

        def reduce(arrays: Sequence[Array], inits: Sequence[Array], body: ArrayBody) -> Sequence[Array]:
            arrays, inits = reducer.widened(arrays, self.inputs), reducer.widened(inits, self.init_values)
            return reduce_window(reducer, body, window, arrays, inits)

        return reduce


def reduce_window(
    reducer: Reducer, body: ArrayBody, window: Window, arrays: Sequence[Array], inits: Sequence[Array]
) -> Sequence[Array]:
    shape = arrays[0].shape
    dim = _running_dimension(window, shape)
    if dim is not None and reducer.ufunc and body(*inits, *inits)[0] == inits[0]:  # so the padding changes nothing
        running = reducer.scan(reducer.ufunc, inits[0], np.moveaxis(arrays[0], dim, 0))[1:]
        return [np.moveaxis(running, 0, dim)]
    views = list(map(window.view, arrays, inits))
    accumulators = [np.broadcast_to(init, window.counts(shape)) for init in inits]
    for offset in np.ndindex(window.sizes):
        accumulators = reducer(body, *accumulators, *[view[offset] for view in views])
    return accumulators


def _running_dimension(window: Window, shape: Shape) -> int | None:
    """The dimension along which each window holds all that came before, as in a cumulative sum."""
    ones, zeros = (1,) * len(shape), (0,) * len(shape)
    for dim in range(len(shape)):
        sizes = tuple(size if other == dim else 1 for other, size in enumerate(shape))
        lows = tuple(size - 1 for size in sizes)
        if window == Window(sizes, strides=ones, lows=lows, highs=zeros, interiors=zeros, dilations=ones):
            return dim
    return None


@stablehlo.op("select_and_scatter")
class SelectAndScatter(WithScalarRegions):
    """The gradient of pooling: in each window one region chooses an element, where the other adds a value."""

    example = with_samples(f"""
        %source = stablehlo.constant dense<[10.0, 20.0]> : tensor<2xf32>
        %r = "stablehlo.select_and_scatter"(%y, %source, %zero) <{{window_dimensions = array<i64: 2>}}>
        ({GREATER}, {SUM})
          : (tensor<3xf32>, tensor<2xf32>, tensor<f32>) -> tensor<3xf32>
    """)
    operand: Operand[TensorType]
    source: Operand[TensorType]
    init_value: Operand[TensorType]
    window_dimensions: Ints | None = None
    window_strides: Ints | None = None
    padding: DenseIntRows | None = None
    result: Result[TensorType]
    select: Region
    scatter: Region

    @property
    def window(self) -> Window:
        return Window.of(self, self.window_dimensions or (), self.window_strides, self.padding)

    def shape_rule(self, shape: Shape, source: Shape, init: Shape) -> Shape:
        self.require_scalars([init], "the initial value")
        self.require_length(len(shape), window_dimensions=self.window.sizes)
        self.common_shape([source, self.window.counts(shape)], "the source and the number of windows")
        return shape

    def result_elements(self) -> Sequence[Type]:
        return self.accumulated(self.scatter, 1)

    def verify(self) -> None:
        self.require_region(self.select, [self.operand.type.element] * 2, [i1])
        self.require_combiner(self.scatter, [self.source])
        self.require_one_element_type(self.source, self.init_value)

    def evaluator(self) -> Evaluator:
        keeps, reducer, window = ScalarFunction(self.select), Reducer(self.scatter), self.window

        def select_and_scatter(
            array: Array, source: Array, init: Array, select: ArrayBody, scatter: ArrayBody
        ) -> Array:
            values = window.view(array, 0)
            places = window.view(np.arange(array.size).reshape(array.shape), -1)  # padding is never chosen
            best, chosen = np.zeros(source.shape, array.dtype), np.full(source.shape, -1)
            for offset in np.ndindex(window.sizes):
                takes = (places[offset] >= 0) & ((chosen < 0) | ~keeps(select, best, values[offset])[0])
                best, chosen = np.where(takes, values[offset], best), np.where(takes, places[offset], chosen)
            result = np.full(array.size, reducer.widened([init], [self.init_value])[0])
            terms = reducer.widened([np.asarray(source)[chosen >= 0]], [self.source])
            reducer.scatter(scatter, [result], chosen[chosen >= 0], terms)
            return result.reshape(array.shape)

        return select_and_scatter


@stablehlo.op("map")
class Map(WithScalarRegions):
    """Applies a region to the elements at each position."""

    example = with_samples(f"""
        %r = "stablehlo.map"(%u, %v) <{{dimensions = array<i64: 0>}}> ({GREATER})
          : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
    """)
    result_elements = WithScalarRegions.declared_elements
    inputs: Operands[TensorType]
    dimensions: Ints
    result: Result[TensorType]
    computation: Region

    def shape_rule(self, shapes: Sequence[Shape]) -> Shape:
        return self.common_shape(shapes)

    def verify(self) -> None:
        self.require_region(self.computation, [value.type.element for value in self.inputs], self.declared_elements())

    def evaluator(self) -> Evaluator:
        function = ScalarFunction(self.computation)
        return lambda arrays, body: function(body, *arrays)[0]
