"""MLIR as it was written in 2020 and 2021, when most ops were in one standard dialect and needed no prefix.

It declares no op: each old form is read as one of today's ops. Those are named by strings, so that their dialects
are imported only when they are met.

standard.py     the ops of the standard dialect, which were dealt out to arith, cf, func, math, memref and tensor
structured.py   the linalg ops of those years
"""

from mlirlab.dialects.std import standard, structured

OLD_FORMS = standard.FORMS | structured.FORMS
