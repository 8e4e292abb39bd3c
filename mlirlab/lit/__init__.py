"""Compiler tests as LLVM writes them: `// RUN:` lines name passes, and `// CHECK:` lines match what comes out.

runner.py         runs a test
run_lines.py      reads its RUN lines
expectations.py   `expected-error` and the like, for --verify-diagnostics
filecheck/        matches its CHECK lines, as LLVM's FileCheck does
"""

from mlirlab.lit.runner import Outcome, require_file_passes, run_test
