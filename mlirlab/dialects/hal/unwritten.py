"""Device memory that nothing has written yet.

Zeros would hide a dropped fill, and so might any other fixed value. So new memory holds the sentinel of an empty f32
tensor, over and over. Wherever that is read, the run is repeated with other contents; see runtime/replay.py.
"""

import numpy as np

from mlirlab.ir import Op, f32
from mlirlab.ir.affine import ceil_div
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import undefined

_SENTINEL = np.array([undefined(f32)])
_WORD = _SENTINEL.itemsize


def unwritten_bytes(run: Run, op: Op, count: int) -> np.ndarray:
    """New memory, for an op that `AllocatesUnwritten`."""
    check_shape([count], np.dtype(np.uint8))
    words = run.undefined.contents(op, f32, np.repeat(_SENTINEL, ceil_div(int(count), _WORD)))
    return words.view(np.uint8)[:count]


def looks_unwritten(data: np.ndarray) -> bool:
    """Whether some of these bytes may be. They must start at a whole word of their allocation."""
    words, rest = np.split(data, [data.size - data.size % _WORD])
    if (words.view(np.uint32) == _SENTINEL.view(np.uint32)).any():
        return True
    return rest.size > 0 and _SENTINEL.tobytes().startswith(rest.tobytes())


def report_unwritten(run: Run) -> None:
    run.undefined.look_for_sentinel(f32, _SENTINEL)
