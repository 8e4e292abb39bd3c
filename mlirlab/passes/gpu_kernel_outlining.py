"""The body of each `gpu.launch` becomes a kernel of its own, which can be compiled apart from the host's code."""

from mlirlab.dialects import gpu, memref
from mlirlab.ir import UNIT, Block, Function, FunctionType, Op, Region, SymbolRef, Value, rewriter
from mlirlab.ir.interfaces import exits_of
from mlirlab.ir.symbols import referenced_names, symbol_in
from mlirlab.passes.common.outlining import unused_name
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, integer_of, is_constant


@compiler_pass("gpu-kernel-outlining", whole_module=True)
def gpu_kernel_outlining(module: Op, journal: Journal) -> None:
    """Moves the body of each `gpu.launch` into a `gpu.func` in a `gpu.module`, and leaves a `gpu.launch_func`.

    Constants, and the functions that it calls, are copied. Other values become arguments.
    """
    for launch in [op for op in module.walk() if isinstance(op, gpu.Launch)]:
        host = next((outer for outer in launch.ancestors() if isinstance(outer, Function)), None)
        if host is None:
            journal.remark(launch, "it stands in no function")
            continue
        needed = _symbols_needed(launch, host.parent_op)
        if any(map(_is_host_variable, needed)):
            journal.remark(launch, "it uses a global that may change, which a copy of it would not follow")
            continue
        journal.match(launch, "outline_launch", "Its body becomes a kernel.")
        _outline(launch, host, needed)


def _symbols_needed(launch: gpu.Launch, table: Op) -> list[Op]:
    needed: dict[Op, None] = {}
    pending = [op for block in launch.body.blocks for op in block]
    while pending:
        for name in referenced_names(pending.pop()):
            if (found := symbol_in(table, name)) and found not in needed:
                needed[found] = None
                pending.append(found)
    return list(needed)


def _is_host_variable(op: Op) -> bool:
    return isinstance(op, memref.Global) and not op.constant and gpu.space_of(op.type) == gpu.GLOBAL


def _outline(launch: gpu.Launch, host: Function, needed: list[Op]) -> None:
    table = host.parent_op
    name = launch.function.path[0] if launch.function else f"{host.sym_name}_kernel"
    module_name = unused_name(table, launch.module.path[0] if launch.module else name)
    passed = [value for value in launch.body.captured() if not is_constant(value)]

    contents = Region([Block()])
    inside = Builder(contents.entry, None, launch.location)
    kernel = inside.op(
        gpu.Func,
        sym_name=name,
        function_type=FunctionType(tuple(value.type for value in passed), ()),
        known_grid_size=_known(launch.sizes["blocks"]),
        known_block_size=_known(launch.sizes["threads"]),
        body=_kernel_body(launch, passed),
    )
    rewriter.set_attribute(kernel, gpu.KERNEL, UNIT)
    rewriter.set_attribute(kernel, gpu.WORKGROUP_COUNT, launch.attributes.get(gpu.WORKGROUP_COUNT))
    for op in needed:
        inside.clone(op)
    Builder.after(host).op(gpu.Module, sym_name=module_name, body=contents)
    rewriter.set_attribute(table, "gpu.container_module", UNIT)

    fields = {field.name: field.value_in(launch) for field in launch.schema.operands}
    fields |= {"arguments": passed, "kernel": SymbolRef.to(module_name, name)}
    call = gpu.LaunchFunc(fields, [result.type for result in launch.results], location=launch.location)
    rewriter.replace(launch, Builder.before(launch).insert(call).results)


def _known(sizes: list[Value]) -> list[int | None] | None:
    numbers = list(map(integer_of, sizes))
    return None if None in numbers else numbers


def _kernel_body(launch: gpu.Launch, passed: list[Value]) -> Region:
    taken = [*passed, *launch.attributions]
    body = Region([Block(value.type for value in taken)])
    build, copies = Builder(body.entry, None, launch.location), dict(zip(taken, body.args))
    for value, argument in copies.items():
        argument.name = value.name if value.name and value.name.isidentifier() else None
    for value in launch.body.captured():
        if value not in copies and value.defining_op:
            build.clone(value.defining_op, copies)
    code = launch.body.clone(copies)
    ids = [build(kind, dimension=gpu.AXES[axis]) for kind, axis in launch.queries.values()]
    first, *others = code.blocks
    for end in exits_of(code):
        Builder.before(end).op(gpu.Return)
        end.erase()
    rewriter.insert_blocks(others, body)
    rewriter.inline_block(first, [*ids, *body.args[len(passed) :]], body.entry)
    for unused in (value.defining_op for value in ids if not value.users):
        assert unused
        unused.erase()
    return body
