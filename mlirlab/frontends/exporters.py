"""JAX, PyTorch and Triton print IR themselves. We read that, and give each op its line of Python."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import takewhile
from traceback import walk_tb
from types import ModuleType

import numpy as np

from mlirlab.analysis.entry_points import find_function
from mlirlab.diagnostics import CannotRun, MLIRError, plural
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.frontends.python_lines import LAYER_MARK, Frame, PythonProgram, frames_in, is_users
from mlirlab.reading import read_module
from mlirlab.runtime import nesting
from mlirlab.syntax.attributes import expand_location

TORCH_DIALECTS = {"linalg": "linalg-on-tensors", "torch": "torch", "tosa": "tosa", "stablehlo": "stablehlo"}
_TRITON_TARGET = ("cuda", 80, 32)  # an A100, with 32 threads in a warp
_TRITON_GPU_OPTIONS = ("num_warps", "num_stages")
_TRITON_FLOATS = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}
_TRITON_FLOATS |= {"float8_e5m2": "fp8e5", "float8_e4m3fn": "fp8e4nv"}


def export_jax(function: Callable[..., object], examples: Sequence[object]) -> ModuleOp:
    jax = _required("jax", "pip install jax")
    with _failures_of("JAX"):
        # Unused arguments stay, so that the Module is called just as the function is.
        lowered = jax.jit(function, keep_unused=True).lower(*examples)
    root = _read(lowered.as_text(debug_info=True))
    main = find_function(root, "main")
    results = jax.tree.map(lambda result: 0, lowered.out_info)
    if _nests_as_ours(jax, tuple(examples)) and _nests_as_ours(jax, results):
        nesting.describe(main, examples, results)
    return root


def _nests_as_ours(jax: ModuleType, nest: object) -> bool:
    """JAX also knows classes that hold arrays, and orders some dicts in another way. Those are passed flat."""
    count = len(jax.tree.leaves(nest))
    numbered = jax.tree.unflatten(jax.tree.structure(nest), range(count))
    return [leaf for _, leaf in nesting.leaves(numbered, "")] == list(range(count))


def export_torch(model: Callable[..., object], examples: Sequence[object], dialect: str) -> ModuleOp:
    if dialect not in TORCH_DIALECTS:
        raise MLIRError(f"torch-mlir does not export to {dialect!r}", hint=f"choose {', '.join(TORCH_DIALECTS)}")
    torch = _required("torch", "pip install torch torch-mlir")
    fx = _required("torch_mlir.fx", "pip install torch-mlir")
    leaves = (leaf for _, leaf in nesting.leaves(examples, ""))
    results: list[object] = []

    def forward(self: object, *tensors: object) -> tuple[object, ...]:
        """Flat on both sides, so that the arrays are in our order."""
        unplaced = iter(tensors)
        results.append(model(*(nesting.refilled(example, unplaced) for example in examples)))
        return tuple(leaf for _, leaf in nesting.leaves(results[-1], ""))

    flat_model = type("Flat", (torch.nn.Module,), {"forward": forward})()
    if isinstance(model, torch.nn.Module):
        flat_model.model = model  # so that its weights are found
    with _failures_of("torch-mlir"):
        tensors = [torch.tensor(each) if isinstance(each, np.ndarray | np.generic) else each for each in leaves]
        program = torch.export.export(flat_model, tuple(tensors), strict=False).run_decompositions({})
        signature = program.graph_signature
        if written := [*signature.buffers_to_mutate.values(), *signature.user_inputs_to_mutate.values()]:
            raise MLIRError(
                f"the model writes to {written[0].removeprefix('model.')}, and a tensor in the IR never changes",
                hint="a BatchNorm does so while it trains: call model.eval() first. Write x = x + y for x += y",
            )
        for node in program.graph.nodes:
            node.stack_trace = _with_layer(node.stack_trace, node.meta.get("nn_module_stack", {}).values())
        exported = fx.export_and_import(program, output_type=TORCH_DIALECTS[dialect])
    root = _read(exported.operation.get_asm(enable_debug_info=True))
    nesting.describe(find_function(root, "main"), examples, results[-1])
    return root


def _with_layer(stack_trace: str | None, modules: Iterable[tuple[str, object]]) -> str | None:
    """torch-mlir makes the loc(...) from the stack trace, so the innermost submodule joins that as a frame."""
    paths = [path.removeprefix("model.") for path, _ in modules if path.startswith("model.")]
    return (
        f'  File "{LAYER_MARK}{paths[-1]}", line 0, in forward\n{stack_trace}' if paths and stack_trace else stack_trace
    )


def export_triton(kernel: object, arguments: Sequence[object], constexprs: Mapping[str, object]) -> ModuleOp:
    triton = _required("triton", "pip install triton")
    heuristics: dict[str, Callable[..., object]] = {}
    while isinstance(kernel, triton.runtime.Autotuner | triton.runtime.Heuristics):
        if isinstance(kernel, triton.runtime.Heuristics):
            heuristics.update(kernel.values)
        elif kernel.configs:  # there is no GPU to time them on, so the first stands in for the best
            constexprs = {**kernel.configs[0].kwargs, **constexprs}
        kernel = kernel.fn
    if not isinstance(kernel, triton.JITFunction):
        hint = "decorate the function with @triton.jit, and leave TRITON_INTERPRET unset"
        raise MLIRError(f"expected a Triton kernel, found a {type(kernel).__name__}", hint=hint)
    constants = {each.name: each.default for each in kernel.params if each.is_constexpr and each.has_default}
    gpu_options = {name: value for name, value in constexprs.items() if name in _TRITON_GPU_OPTIONS}
    constants.update((name, value) for name, value in constexprs.items() if name not in gpu_options)
    if unknown := [name for name in constants if name not in kernel.arg_names]:
        raise MLIRError(f"{kernel.__name__} has no parameter {unknown[0]}")
    settled = {*constants, *heuristics}
    if unset := [each.name for each in kernel.params if each.is_constexpr and each.name not in settled]:
        raise MLIRError(f"{unset[0]} is a tl.constexpr, so it must be given by name", hint=f"add {unset[0]}=...")
    names = [name for name in kernel.arg_names if name not in settled]
    if len(names) != len(arguments):
        wanted = f"{plural(len(names), 'argument')} ({', '.join(names)})"
        raise MLIRError(f"{kernel.__name__} takes {wanted} besides its constexprs, but got {len(arguments)}")
    given = dict(zip(names, arguments))
    types = {name: _triton_type(triton, name, argument) for name, argument in given.items() if argument is not None}
    constants.update((name, None) for name in given if name not in types)
    signature = {name: types.get(name, "constexpr") for name in kernel.arg_names}
    with _failures_of("Triton"):
        for name, heuristic in heuristics.items():
            if name not in constexprs:
                constants[name] = heuristic({**given, **constants, **gpu_options})
        try:
            root = _read(_triton_ir(triton, kernel, signature, constants, gpu_options))
        except triton.CompilationError as error:
            raise _at_the_kernels_line(triton, error) from error
    nesting.describe_arguments(find_function(root, kernel.__name__), arguments)
    return root


def _at_the_kernels_line(triton: ModuleType, error: Exception) -> MLIRError:
    """Triton counts lines from the `def`, and wraps an error once for each kernel that calls the faulty one."""
    cause: BaseException | None = error
    frames: list[Frame] = []
    reason = ""
    while cause is not None:
        for frame, _ in walk_tb(cause.__traceback__):
            generator, node = frame.f_locals.get("self"), frame.f_locals.get("node")
            if isinstance(generator, triton.compiler.code_generator.CodeGenerator) and isinstance(
                node, ast.expr | ast.stmt
            ):
                line, column = generator.begin_line + node.lineno, generator.begin_col + node.col_offset
                frames = [Frame(generator.file_name, line, column)]
        reason = (cause.error_message if isinstance(cause, triton.CompilationError) else str(cause)) or reason
        cause = cause.__cause__
    return MLIRError(f"Triton cannot export this: {reason}", PythonProgram().location(frames))


def _triton_type(triton: ModuleType, name: str, argument: object) -> str:
    if not isinstance(argument, np.ndarray | np.generic | int | float):
        raise MLIRError(f"{name} is a {type(argument).__name__}", hint="pass a NumPy array for a pointer, or a number")
    if not isinstance(argument, np.ndarray):
        return str(triton.runtime.jit.mangle_type(argument.item() if isinstance(argument, np.generic) else argument))
    dtype = argument.dtype
    if dtype.kind in "iu":
        return f"*{dtype.kind}{8 * dtype.itemsize}"
    if dtype.kind != "b" and dtype.name not in _TRITON_FLOATS:
        raise MLIRError(f"{name} is an array of {dtype.name}, for which Triton has no pointer")
    return "*i1" if dtype.kind == "b" else f"*{_TRITON_FLOATS[dtype.name]}"


def _triton_ir(
    triton: ModuleType,
    kernel: object,
    signature: dict[str, str],
    constants: dict[str, object],
    gpu_options: dict[str, object],
) -> str:
    """`triton.compile` would go on to machine code for a GPU."""
    ir = import_module("triton._C.libtriton").ir
    target = triton.backends.compiler.GPUTarget(*_TRITON_TARGET)
    backend, context = triton.compiler.make_backend(target), ir.context()
    options = backend.parse_options({"sanitize_overflow": False, "enable_fp_fusion": False, **gpu_options})
    stages: dict[str, Callable[..., object]] = {}
    ir.load_dialects(context)
    backend.load_dialects(context)
    backend.add_stages(stages, options, triton.backends.compiler.Language.TRITON)
    source = triton.compiler.ASTSource(kernel, signature, constants)
    lowerings = backend.get_codegen_implementation(options)
    as_written = source.make_ir(target, options, lowerings, backend.get_module_map(), context)
    module = stages["ttir"](as_written, {})
    return str(stages["ttgir"](module, {}) if gpu_options else module)


def _required(name: str, command: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise CannotRun(
            f"this needs {name.partition('.')[0]}, which cannot be imported ({error})", hint=command
        ) from None


@contextmanager
def _failures_of(exporter: str) -> Iterator[None]:
    try:
        yield
    except MLIRError:
        raise
    except Exception as error:
        stack = [Frame(frame.f_code.co_filename, line, 1) for frame, line in walk_tb(error.__traceback__)]
        location = PythonProgram().location([frame for frame in reversed(stack) if is_users(frame.filename)])
        reasons = [str(reason) for reason in (error, error.__cause__) if reason]
        raise MLIRError(f"{exporter} cannot export this: {' '.join(dict.fromkeys(reasons))}", location) from error


def _read(text: str) -> ModuleOp:
    """The user never sees this text, so an op is placed at its line of Python wherever the exporter names one."""
    root, program = read_module(text), PythonProgram()
    for op in root.walk():
        if op.location and op.location.origin:
            origin = expand_location(op.location.origin, op.location.source.location_aliases)
            below_us = takewhile(lambda frame: frame.filename != __file__, frames_in(origin))
            frames = [frame for frame in below_us if is_users(frame.filename)]
            op.location = program.location(frames, origin) or op.location
    return root
