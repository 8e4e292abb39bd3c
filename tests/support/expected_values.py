"""The files in tests/data/examples, which say what each op's example must give, and how to compare with them."""

import json
import re
import tomllib
from dataclasses import dataclass
from functools import cache

import ml_dtypes
import numpy as np
from paths import DATA

FOLDER = DATA / "examples"
DERIVED = "derived from the specification"
ANY = "?"  # stands for an element that the specification leaves open
RENEW = "python tests/support/renew_examples.py"


@dataclass(frozen=True)
class Expected:
    example: str  # its fingerprint
    by: str  # who gave the values
    values: list
    printed: str = ""
    why: str = ""  # how values that no compiler gave were derived

    @property
    def has_undefined_elements(self):
        return ANY in str(self.values)


def dialect_of(op_name):
    return op_name.partition(".")[0]


@cache
def stored():
    tables = [tomllib.loads(path.read_text()) for path in sorted(FOLDER.glob("*.toml"))]
    return {name: Expected(**entry) for table in tables for name, entry in table.items()}


def store(entries):
    for path in FOLDER.glob("*.toml"):
        path.unlink()
    for dialect in set(map(dialect_of, entries)):
        tables = [_table(name, entries[name]) for name in sorted(entries) if dialect_of(name) == dialect]
        (FOLDER / f"{dialect}.toml").write_text("\n".join(tables))


def _table(name, expected):
    lines = [f'["{name}"]']
    for key, value in vars(expected).items():
        if key == "values":
            spelled = json.dumps(value).replace("NaN", "nan").replace("Infinity", "inf")
            lines.append(f"values = {_wrapped(spelled)}")
        elif value:
            lines.append(f"{key} = {json.dumps(value)}")
    return "\n".join(lines) + "\n"


def _wrapped(text):
    """Long lists break after a row."""
    lines = [""]
    for row in re.split(r"(?<=\],) ", text):
        if lines[-1] and len(lines[-1]) + len(row) > 108:
            lines.append("")
        lines[-1] += f"{row} "
    return "\n  ".join(line.rstrip() for line in lines)


def as_lists(array):
    """Floats get the fewest digits that tell them apart, and complex numbers become strings."""
    if array.ndim:
        return [as_lists(np.asarray(part)) for part in array]
    if array.dtype.kind == "c":
        return str(array[()]).strip("()")
    if array.dtype == np.float32:
        return float(str(array[()]))
    return array.item()


def difference(expected, outcome):
    """How an outcome departs from what is expected, or None."""
    if outcome.printed != expected.printed:
        return f"it printed {outcome.printed!r}, not {expected.printed!r}"
    if len(outcome.values) != len(expected.values):
        return f"it gave {len(outcome.values)} values, not {len(expected.values)}"
    for position, (wanted, found) in enumerate(zip(expected.values, outcome.values)):
        if not _agree(np.array(wanted, object), found):
            return f"value {position} is {as_lists(found)}, not {wanted}"
    return None


def _agree(wanted, found):
    if wanted.shape != found.shape:
        return False
    is_defined = wanted != ANY
    wanted, found = wanted[is_defined], found[is_defined]
    if found.dtype.kind in "biu":
        return wanted.tolist() == found.tolist()
    if found.dtype.kind == "c":
        return _are_close(np.array([complex(number) for number in wanted]), found)
    wanted = wanted.astype(np.float64)
    are_zeros = (wanted == 0) & (found == 0)
    return _are_close(wanted, found) and np.array_equal(np.signbit(wanted[are_zeros]), np.signbit(found[are_zeros]))


def _are_close(wanted, found):
    """Libraries differ in the last few bits of an f32 or f64, and sums in those of their largest term."""
    precision = ml_dtypes.finfo(found.dtype)
    if precision.bits < 32:
        return np.array_equal(wanted, found.astype(np.float64), equal_nan=True)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return np.allclose(found, wanted, rtol=16 * precision.eps, atol=precision.eps * largest, equal_nan=True)
