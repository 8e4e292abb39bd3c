"""Step 3: what is the same in every lane is computed on scalars, so that strides can be seen through loops."""

from mlirlab.dialects import arith, scf, tt
from mlirlab.ir import ELEMENTWISE, DenseElements, Op, TensorType, Value, element_of, rewriter
from mlirlab.passes.common.edits import on_scalars, rebuilt
from mlirlab.rewrite import Builder, pattern


def common_scalar(value: Value) -> Value | None:
    """The scalar that every lane holds, if that is plain to see."""
    if not isinstance(value.type, TensorType):
        return value
    return value.owner.source if isinstance(value.owner, tt.Splat) else None


@pattern
def constant_to_splat(op: arith.Constant, build: Builder) -> Value | None:
    """dense<c> -> splat(c)"""
    type = op.result.type
    if not (isinstance(op.value, DenseElements) and isinstance(type, TensorType) and type.size > 0):
        return None
    data = op.value.data
    if any(data.strides) and data.tobytes() != data.flat[0].tobytes() * data.size:
        return None
    return build(tt.Splat, arith.constant(build, data.flat[0], type.element), type=type)


@pattern
def elementwise_of_splats(op: Op, build: Builder) -> list[Value] | None:
    """f(splat(a), splat(b)) -> splat(f(a, b))"""
    if not (op.has(ELEMENTWISE) and op.results and isinstance(op.results[0].type, TensorType)):
        return None
    scalars = {operand: scalar for operand in op.operands if (scalar := common_scalar(operand))}
    if scalars.keys() != set(op.operands):
        return None
    return [build(tt.Splat, new, type=old.type) for new, old in zip(on_scalars(build, op, scalars), op.results)]


@pattern
def reshape_of_splat(op: tt.Broadcast | tt.ExpandDims | tt.Reshape | tt.Trans, build: Builder) -> Value | None:
    """broadcast(splat(a)) -> splat(a)"""
    scalar = common_scalar(op.source)
    return build(tt.Splat, scalar, type=op.result.type) if scalar else None


def _steps(yielded: Value, argument: Value) -> list[Value] | None:
    """The scalars that an iteration adds to every lane of a carried tensor, if that is all it does."""
    steps: list[Value] = []
    while yielded is not argument:
        if not (isinstance(yielded.owner, arith.AddI) and isinstance(yielded.type, TensorType)):
            return None
        yielded, uniform = sorted(yielded.owner.operands, key=lambda operand: common_scalar(operand) is not None)
        if (step := common_scalar(uniform)) is None:
            return None
        steps.append(step)
    return steps


@pattern
def carry_only_the_distance(loop: scf.For, build: Builder) -> list[Value] | None:
    """A loop that moves all lanes of a tensor alike need only carry how far, and nothing if they stay."""
    found = ((k, _steps(*pair)) for k, pair in enumerate(zip(loop.body.yielded, loop.iter_args)))
    position, steps = next(((k, steps) for k, steps in found if steps is not None), (0, None))
    if steps is None:
        return None
    body, argument, start = loop.body.entry, loop.iter_args[position], loop.inits[position]
    inits, yielded = list(loop.inits), list(loop.body.yielded)

    def moved(build: Builder, distance: Value) -> Value:
        return build(arith.AddI, start, build(tt.Splat, distance, type=start.type))

    del inits[position], yielded[position]
    current = start
    if steps:
        distance = rewriter.add_argument(body, element_of(start.type), "distance")
        current = moved(build.at(body, body.first), distance)
        for step in steps:
            distance = build.at(body, body.last)(arith.AddI, distance, step)
        inits.append(arith.constant(build, 0, distance.type))
        yielded.append(distance)
    body.terminator.update(values=yielded)
    argument.replace_with(current)
    rewriter.erase_argument(body, argument.index)
    results = list(rebuilt(loop, [init.type for init in inits], inits=inits).results)
    results.insert(position, moved(build, results.pop()) if steps else start)
    return results
