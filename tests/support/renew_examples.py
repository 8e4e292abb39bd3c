"""Asks real compilers what each op's example gives, and stores that in tests/data/examples.

    python tests/support/renew_examples.py              the examples that are new or have changed
    python tests/support/renew_examples.py math tt.dot  these dialects and ops, changed or not

It never stores a value of ours. It lists the examples on which we differ from a compiler, and those that no
compiler runs. For each of the latter, work the values out from the op's specification and write the entry yourself.
Do so too where a compiler's value is chance, such as an address or unwritten memory: "?" stands for any element.
"""

import sys
import warnings

from example_compilers import by_iree, by_mlir_runner, by_xla
from expected_values import DERIVED, Expected, as_lists, dialect_of, difference, store, stored
from observed_examples import OPS, Outcome, program_of, run

MLIR_RUNNER = "mlir-runner 22"
UPSTREAM = "affine arith bufferization builtin cf complex func index linalg llvm math memref scf shape tensor ub vector"
UPSTREAM += " quant tosa"
XLA = "chlo mhlo sdy stablehlo"
IREE = "flow hal iree_encoding iree_linalg_ext iree_tensor_ext tm_tensor util linalg ml_program tensor chlo stablehlo"
IREE += " stream"  # its cmd phase is no input for the whole pipeline, so those entries are derived
COMPILERS = [(MLIR_RUNNER, by_mlir_runner, UPSTREAM), ("XLA", by_xla, XLA), ("IREE", by_iree, IREE)]


def renew(chosen):
    entries = {name: entry for name, entry in stored().items() if name in OPS}
    waiting = {name: [] for name in sorted(OPS) if _is_due(name, entries.get(name), chosen)}
    for compiler, ask, dialects in COMPILERS:
        programs = [program_of(name) for name in waiting if dialect_of(name) in dialects.split()]
        for name, outcome in (ask(programs) if programs else {}).items():
            if not isinstance(outcome, Outcome):
                waiting[name].append(f"{compiler}: {outcome}")
                continue
            del waiting[name]
            values = list(map(as_lists, outcome.values))
            entries[name] = Expected(program_of(name).fingerprint, compiler, values, outcome.printed)
            if departure := difference(entries[name], run(program_of(name).text)):
                print(f"{name}: we differ from {compiler}: {departure}")
        store(entries)
    for name, reasons in waiting.items():
        program = program_of(name)
        print(f"\nNo compiler runs {name}.", *reasons, program.text, sep="\n")
        print(f'["{name}"]\nexample = "{program.fingerprint}"\nby = "{DERIVED}"\nvalues = []\nwhy = ""')
    return not waiting


def _is_due(name, entry, chosen):
    """A derived entry stands until its example changes: a compiler may run it and yet give a value by chance."""
    is_stale = entry is None or entry.example != program_of(name).fingerprint
    if not chosen:
        return is_stale
    return (name in chosen or dialect_of(name) in chosen) and (is_stale or entry.by != DERIVED)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(0 if renew(sys.argv[1:]) else 1)
