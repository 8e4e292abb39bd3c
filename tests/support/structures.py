"""What a schedule is judged by: the loops, linalg ops and contractions that it leaves."""

import re

_STRUCTURAL = re.compile(r"scf\.(for|forall|parallel)|linalg\.(?!yield|index|fill).*|vector\.(contract|outerproduct)")


def structure(module):
    return {name: count for name, count in sorted(module.op_counts().items()) if _STRUCTURAL.fullmatch(name)}
