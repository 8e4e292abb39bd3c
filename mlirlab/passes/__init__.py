"""The compiler. A file or a package is named after its pass; `demote` and `hlo` hold two each.

common/              what several passes build with
registry.py          the list of passes, which a file joins by being imported
pipeline.py          reads a pipeline and runs it
anchors.py           finds the ops that `func.func(...)` and its kin run a pass on
named_pipelines.py   to-linalg, to-llvm and the other usual ways down
"""

from mlirlab.ir.registry import provide

provide(f"{__name__}.transform.ops", "transform")  # the ops of a schedule are passes, so their dialect lives here
