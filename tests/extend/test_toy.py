"""The Toy language of MLIR's tutorial, from its ops down to affine loops, with nothing but `mlirlab.extend`."""

import numpy as np

from mlirlab.extend import (
    CONSTANT,
    ELEMENTWISE,
    PURE,
    WRITES,
    Calling,
    ConversionTarget,
    Decline,
    Dense,
    Dialect,
    Foldable,
    FunctionDefinition,
    MemRefType,
    MLIRError,
    Op,
    Operand,
    Result,
    TensorType,
    TypeConverter,
    Yielding,
    affine,
    apply_conversion,
    arith,
    compiler_pass,
    conversion_pattern,
    func,
    memref,
    named_pipeline,
    parse,
    pattern,
    rewriter,
    walk,
)

toy = Dialect("toy", constant="toy.constant", cast="toy.cast")


def agree(first, second):
    """Until shapes are inferred, a tensor may be unranked: `tensor<*xf64>`."""
    return not (first.ranked and second.ranked) or first == second


class InfersShape(Op):
    """An interface of our own, for the ops whose result's shape follows from their operands'."""

    def shaped_type(self):
        return self.operands[0].type

    def verify(self):
        if all(operand.type.ranked for operand in self.operands):
            self.require(agree(self.result.type, self.shaped_type()), f"its result must be {self.shaped_type()}")


@toy.op("constant", PURE | CONSTANT)
class Constant(Op):
    syntax = "attr-dict $value"
    value: Dense
    result: Result[TensorType]

    def infer(self):
        return self.value.type

    def semantics(self):
        return lambda: self.value.data


class Binary(InfersShape):
    traits = PURE | ELEMENTWISE
    syntax = "$lhs, $rhs attr-dict : functional-type"
    other_syntax = ("$lhs, $rhs attr-dict : type($lhs, $rhs, $result)",)
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    result: Result[TensorType]

    def verify(self):
        self.require(agree(self.lhs.type, self.rhs.type), "its operands must have one shape")
        super().verify()


@toy.op("add")
class Add(Binary):
    on_scalars = arith.AddF

    def semantics(self):
        return lambda lhs, rhs: lhs + rhs


@toy.op("mul")
class Mul(Binary):
    on_scalars = arith.MulF

    def semantics(self):
        return lambda lhs, rhs: lhs * rhs


class Unary(Op):
    traits = PURE
    syntax = "($input : type($input)) attr-dict to type($result)"
    input: Operand[TensorType]
    result: Result[TensorType]


@toy.op("transpose")
class Transpose(Unary, InfersShape):
    def shaped_type(self):
        return self.input.type.with_shape(reversed(self.input.type.shape))

    def semantics(self):
        return lambda x: x.T


@toy.op("reshape")
class Reshape(Unary):
    def verify(self):
        self.require(self.result.type.is_static, "its result must have a known shape")

    def semantics(self):
        return lambda x: x.reshape(self.result.type.shape)


@toy.op("cast")
class Cast(Unary, InfersShape, Foldable):
    def fold(self, splat_of):
        return self.input if self.input.type == self.result.type else None

    def semantics(self):
        return lambda x: x


@toy.op("print", WRITES)
class Print(Op):
    syntax = "$input attr-dict : type($input)"
    input: Operand[TensorType | MemRefType]

    def semantics(self):
        is_buffer = isinstance(self.input.type, MemRefType)
        return lambda x: print((x.array if is_buffer else x).tolist())


@toy.op("return")
class Return(Yielding):
    pass


@toy.op("func")
class Func(FunctionDefinition):
    terminator = Return


@toy.op("generic_call")
class GenericCall(Calling):
    """The dialect has a cast, so a call may pass tensors of any shape."""


@pattern
def cancel_transposes(op: Transpose, build):
    """transpose(transpose(x)) -> x"""
    inner = op.input.owner
    if isinstance(inner, Transpose) and inner.input.type == op.result.type:
        return inner.input


@compiler_pass("toy-infer-shapes")
def infer_shapes(module, journal):
    """Gives each result its shape, from the top down. Calls must have been inlined."""
    for op in module.walk():
        if isinstance(op, InfersShape) and not op.result.type.ranked:
            if all(operand.type.ranked for operand in op.operands):
                rewriter.set_type(op.result, op.shaped_type())
            else:
                journal.remark(op, "the shape of an operand is unknown")


def filled_buffer(op, build, element_at):
    """A buffer for the op's result, and the loops that store `element_at(build, indices)` all over it."""
    if not op.result.type.is_static:
        raise Decline("its shape has not been inferred")
    buffer = build(memref.Alloc, type=build.converted_type(op.result.type))

    def body(inside, indices):
        affine.store(inside, element_at(inside, indices), buffer, indices)

    affine.loop_nest(build, buffer.type.shape, body)
    return buffer


@conversion_pattern
def lower_binary(op: Binary, build):
    buffers = build.converted(op.operands)

    def combined(inside, indices):
        return inside(op.on_scalars, *(affine.load(inside, buffer, indices) for buffer in buffers))

    return filled_buffer(op, build, combined)


@conversion_pattern
def lower_transpose(op: Transpose, build):
    source = build.converted(op.input)
    return filled_buffer(op, build, lambda inside, indices: affine.load(inside, source, indices[::-1]))


@conversion_pattern
def lower_constant(op: Constant, build):
    buffer = build(memref.Alloc, type=build.converted_type(op.result.type))

    def store_all(data, indices):
        if data.ndim == 0:
            affine.store(build, arith.constant(build, data, buffer.type.element), buffer, indices)
        for position in range(len(data) if data.ndim else 0):
            store_all(data[position], [*indices, position])

    store_all(op.value.data, [])
    return buffer


@conversion_pattern
def lower_print(op: Print, build):
    return build.convert_in_place(op)


@conversion_pattern
def lower_return(op: Return, build):
    return build.op(func.Return, build.converted(op.operands))


@conversion_pattern
def lower_function(op: Func, build):
    signature = build.converted_type(op.function_type)
    return build.op(func.Func, sym_name=op.sym_name, function_type=signature, body=build.take_region(op.body))


def to_memref(type):
    if isinstance(type, TensorType) and type.ranked:
        return MemRefType(type.shape, type.element)


@compiler_pass("toy-to-affine", whole_module=True)
def to_affine(module, journal):
    """Tensors become buffers, and each op a nest of loops. Only toy.print stays."""
    types = TypeConverter(to_memref)
    target = ConversionTarget(legal=[affine, arith, func, memref], illegal=[toy], legal_if={Print: types.is_legal})
    patterns = [lower_binary, lower_transpose, lower_constant, lower_print, lower_return, lower_function]
    apply_conversion(module, target, patterns, journal, types=types)


named_pipeline("toy-optimize", "inline,toy-infer-shapes,canonicalize,cancel-transposes,cse")

PROGRAM = """
toy.func private @multiply_transpose(%a: tensor<*xf64>, %b: tensor<*xf64>) -> tensor<*xf64> {
  %0 = toy.transpose(%a : tensor<*xf64>) to tensor<*xf64>
  %1 = toy.transpose(%b : tensor<*xf64>) to tensor<*xf64>
  %2 = toy.mul %0, %1 : tensor<*xf64>
  toy.return %2 : tensor<*xf64>
}
toy.func @main(%x: tensor<2x3xf64>) {
  %flat = toy.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : tensor<6xf64>
  %c = toy.reshape(%flat : tensor<6xf64>) to tensor<2x3xf64>
  %twice = toy.add %c, %c : tensor<2x3xf64>
  %xt = toy.transpose(%x : tensor<2x3xf64>) to tensor<3x2xf64>
  %p = toy.generic_call @multiply_transpose(%x, %twice) : (tensor<2x3xf64>, tensor<2x3xf64>) -> tensor<*xf64>
  %q = toy.generic_call @multiply_transpose(%xt, %p) : (tensor<3x2xf64>, tensor<*xf64>) -> tensor<*xf64>
  toy.print %q : tensor<*xf64>
  toy.return
}
"""
X = np.array([[1.0, -2.0, 3.0], [0.5, 10.0, -1.0]])
ANSWER = "[[2.0, 16.0, 54.0], [2.0, 1000.0, 12.0]]\n"  # x * x * 2c


def refusal(text, pipeline=""):
    try:
        parse(text).apply(pipeline)
    except MLIRError as error:
        return error


def test_every_stage_prints_the_answer_and_reads_back(capsys):
    for snapshot in parse(PROGRAM).trace("toy-optimize,toy-to-affine,lower-affine,canonicalize"):
        parse(snapshot.text).main(X)
        assert capsys.readouterr().out == ANSWER, snapshot


def test_the_verifier_blames_the_line():
    error = refusal(PROGRAM.replace("to tensor<3x2xf64>", "to tensor<2x3xf64>").replace("(tensor<3x2", "(tensor<2x3"))
    assert error.line == 12 and "its result must be tensor<3x2xf64>" in error.message


def test_calls_are_inlined_shapes_inferred_constants_folded_and_transposes_cancelled():
    optimized = parse(PROGRAM).apply("toy-optimize")
    assert all(result.type.is_static for op in walk(optimized) for result in op.results)
    (constant,) = (op for op in walk(optimized) if isinstance(op, Constant))
    assert constant.value.data.tolist() == [[2, 8], [4, 10], [6, 12]]
    counts = optimized.op_counts()
    assert (counts["toy.func"], counts["toy.transpose"], counts["toy.mul"]) == (1, 2, 2)
    assert not counts.keys() & {"toy.add", "toy.cast", "toy.reshape", "toy.generic_call"}


def test_only_print_is_left_after_lowering():
    counts = parse(PROGRAM).apply("toy-optimize,toy-to-affine").op_counts()
    assert [name for name in counts if name.startswith(("toy.", "builtin.unrealized"))] == ["toy.print"]
    assert counts["affine.for"] == 8


def test_lowering_too_early_says_which_op_is_left_and_why():
    error = refusal(PROGRAM, "toy-to-affine")
    assert error.line == 3 and "lower_transpose declined: its shape has not been inferred" in str(error)


def test_it_draws():
    source = parse(PROGRAM).apply("toy-optimize").graph().source
    assert source.count("toy.mul") >= 2 and "toy.constant" not in source
