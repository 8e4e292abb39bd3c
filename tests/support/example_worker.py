"""Runs in the Python that has IREE's runtime and jax, for example_compilers.py.

It reads a JSON list of programs, and writes a line for each: the arrays that `@main` returned, or why it failed.
"""

import json
import os
import sys

import numpy as np


def iree():
    from iree import runtime
    from iree.compiler.api import Output, Session, Source

    def run(text):
        session = Session()
        session.set_flags(
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
            "--iree-llvmcpu-target-cpu=generic",
            "--iree-opt-const-eval=false",
        )
        invocation, output = session.invocation(), Output.open_membuffer()
        if not (invocation.parse_source(Source.wrap_buffer(session, text.encode() + b"\0")) and invocation.execute()):
            raise ValueError("it does not compile")
        invocation.output_vm_bytecode(output)
        results = runtime.load_vm_flatbuffer(bytes(output.map_memory()), driver="local-sync").main()
        if results is None:
            return []
        return results if isinstance(results, tuple | list) else [results]

    return run


def xla():
    # XLA's constant folder miscounts the leading zeros of a negative number, and its compiled code does not.
    os.environ["XLA_FLAGS"] = "--xla_disable_hlo_passes=constant_folding"
    import jax
    from jax._src.interpreters import mlir
    from jax.extend.backend import get_backend

    jax.config.update("jax_enable_x64", True)
    backend = get_backend("cpu")

    def run(text):
        with mlir.make_ir_context():
            module = mlir.ir.Module.parse(text)
            if "?" in text:  # XLA needs static shapes
                module = mlir.refine_polymorphic_shapes(module)
            return backend.compile_and_load(str(module), backend.devices()[:1]).execute([])

    return run


def answer(run, text):
    try:
        arrays = [np.asarray(result) for result in run(text)]
        return [(array.shape, array.dtype.name, array.tobytes().hex()) for array in arrays]
    except Exception as error:
        return " ".join(str(error).split())[:200]


if __name__ == "__main__":
    run = {"iree": iree, "xla": xla}[sys.argv[1]]()
    print("ready", flush=True)
    for text in json.load(sys.stdin):
        print(json.dumps(answer(run, text)), flush=True)
