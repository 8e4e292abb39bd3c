"""The second process. It compiles LLVM IR and runs the code, so that neither can take the notebook down.

It runs as a script, and imports neither mlirlab nor NumPy, so that it starts quickly. Each request names a method of
`Worker`; the answer is ("done", value) or ("failed", why). While code runs, ("call", name, arguments) asks the
notebook to do a library function, such as printing, and the request "resume" brings the result.
"""

import ctypes
import math
import mmap
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

import llvmlite.binding as llvm

STACK_BYTES = 256 * 2**20
ENTRY = "mlirlab_entry"
_TIMING_SECONDS, _LEAST_RUNS = 0.2, 3
_POINTER, _INT64 = ctypes.c_void_p, ctypes.c_int64
_C_TYPES: dict[str, type] = {
    "i32": ctypes.c_int32,
    "i64": _INT64,
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
    "!llvm.ptr": _POINTER,
}

libc = ctypes.CDLL(None)
libc.free.argtypes, libc.free.restype = [_POINTER], None
libc.mmap.argtypes, libc.mmap.restype = [_POINTER, ctypes.c_size_t, *[ctypes.c_int] * 3, _INT64], _POINTER


class Worker:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._asking = connection, threading.Lock()
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        with suppress(OSError):  # division of 128-bit integers and the like, which on macOS the C library has
            ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)
        self._machine = llvm.Target.from_default_triple().create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=3, reloc="pic", codemodel="small"
        )
        self._machine.set_asm_verbosity(True)  # its comments name each block's origin and its loop
        self._jit = llvm.create_lljit_compiler(use_jit_link=True)
        self._numbers = count()
        self._loaded: dict[int, tuple[llvm.ResourceTracker, list[object]]] = {}  # each with its callbacks
        self._start_threads()

    def _start_threads(self) -> None:
        self._locks = {name: ctypes.create_string_buffer(256) for name in ("mutex", "has_work", "is_done")}
        for name, lock in self._locks.items():
            (libc.pthread_mutex_init if name == "mutex" else libc.pthread_cond_init)(lock, None)
        code = self._machine.emit_object(self._parsed(Path(__file__).with_name("threads.ll").read_text()))
        addresses = {name: ctypes.addressof(lock) for name, lock in self._locks.items()}
        self._library = self._linked(code, addresses, ["mlirlab_help", "mlirlab_share_out", "mlirlab_run_grid"])
        self._run_grid = ctypes.CFUNCTYPE(None, *[_POINTER] * 4, _INT64)(self._library["mlirlab_run_grid"])
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        for _ in range(cores - 1):
            threading.Thread(target=ctypes.CFUNCTYPE(None)(self._library["mlirlab_help"]), daemon=True).start()

    def _parsed(self, text: str) -> llvm.ModuleRef:
        target = f'target triple = "{self._machine.triple}"\ntarget datalayout = "{self._machine.target_data}"\n'
        module = llvm.parse_assembly(target + text)
        module.verify()
        return module

    def _linked(self, code: bytes, addresses: dict[str, int], exports: Sequence[str]) -> llvm.ResourceTracker:
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name, address in addresses.items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        return builder.link(self._jit, f"library{next(self._numbers)}")

    def serve(self) -> object:
        """Answers requests, until one is "resume"."""
        while True:
            method, *arguments = self._connection.recv()
            if method == "resume":
                return arguments[0]
            try:
                self._connection.send(("done", getattr(self, method)(*arguments)))
            except RuntimeError as error:  # what llvmlite raises
                self._connection.send(("failed", str(error)))

    def _ask(self, name: str, *arguments: object) -> object:
        with self._asking:
            self._connection.send(("call", (name, arguments)))
            return self.serve()

    # The requests.

    def map(self, descriptor: int, size: int) -> tuple[int, int]:
        """Where the shared memory lies here: once to be read, and once to be written too."""
        readable = libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
        return readable, libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, descriptor, 0)

    def compile(self, text: str) -> tuple[str, bytes]:
        """The optimized IR, and its object code."""
        # O3 copies whole nests of short loops, and then a small CNN takes four times as long to compile.
        module, tuning = self._parsed(text), llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.slp_vectorization = True
        passes = llvm.create_pass_builder(self._machine, tuning)
        passes.getModulePassManager().run(module, passes)
        return str(module), self._machine.emit_object(module)

    def assemble(self, optimized: str) -> str:
        return str(self._machine.emit_assembly(llvm.parse_assembly(optimized)))

    def load(self, code: bytes, addresses: dict[str, int], callbacks: dict[str, tuple[list[str], list[str]]]) -> int:
        """`callbacks` has the types that each takes and returns. Returns the address of the entry."""
        kept: list[object] = []
        for name, (inputs, results) in callbacks.items():
            prototype = ctypes.CFUNCTYPE(_C_TYPES[results[0]] if results else None, *map(_C_TYPES.__getitem__, inputs))
            kept.append(function := prototype(partial(self._ask, name)))
            addresses[name] = ctypes.cast(function, _POINTER).value or 0
        library = self._linked(code, addresses | {"mlirlab_share_out": self._library["mlirlab_share_out"]}, [ENTRY])
        self._loaded[library[ENTRY]] = library, kept
        return int(library[ENTRY])

    def unload(self, entry: int) -> None:
        del self._loaded[entry]

    def copy(self, destination: int, source: int, size: int) -> None:
        ctypes.memmove(destination, source, size)

    def free(self, pointers: Sequence[int]) -> None:
        """Each address holds the allocated pointer of a result. Two results may be one buffer."""
        for allocation in {_POINTER.from_address(address).value for address in pointers}:
            libc.free(allocation)

    def run(self, launch: Sequence[int], resets: Sequence[tuple[int, int, int]]) -> float:
        """`launch` is what mlirlab_run_grid takes. `resets` are copied first, and are not timed."""
        for reset in resets:
            self.copy(*reset)
        start = time.perf_counter()
        self._run_grid(*launch)
        return time.perf_counter() - start

    def time(self, launch: Sequence[int], resets: Sequence[tuple[int, int, int]], pointers: Sequence[int]) -> float:
        """The best of several runs. One that takes seconds is not repeated.

        On a busy machine every long run waits for its turns, and the processor time of an average one is less.
        """
        best, start, used = math.inf, time.perf_counter(), time.process_time()
        for runs in count(1):
            best = min(best, self.run(launch, resets))
            self.free(pointers)
            spent = time.perf_counter() - start
            if spent > (_TIMING_SECONDS if runs >= _LEAST_RUNS else 10 * _TIMING_SECONDS):
                break
        return min(best, (time.process_time() - used) / runs or best)


def _until_the_end(work: Callable[[], object]) -> None:
    try:
        work()
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    os._exit(1)


def main(requests: int, lifeline: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # if memory runs out, the system should end this process, and not the notebook's
            Path("/proc/self/oom_score_adj").write_text("1000")
    threading.stack_size(STACK_BYTES)
    threading.Thread(target=_until_the_end, args=[lambda: Worker(Connection(requests)).serve()], daemon=True).start()
    os.read(lifeline, 1)  # returns when the notebook's process has gone, however it went
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
