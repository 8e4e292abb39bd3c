"""Tells a misspelled op from one that we merely do not know."""

from mlirlab.ir.registry import all_ops, dialect_names, is_not_modelled

# Real dialects whose names are a letter or so from one of ours.
_LOOK_ALIKES = {
    "ttg",
    "ttng",
    "tts",
    "ttx",
    "ttl",
    "ttir",
    "tf",
    "tfl",
    "vhlo",
    "thlo",
    "lmhlo",
    "vm",
    "ptr",
    "smt",
    "sdy",
    "hw",
}
# An op named in the wrong one of these, such as `arith.sqrt`, is a slip too.
_CORE = {"arith", "math"}
# We know all of these dialects, so the start of one of their names is no op.
_WHOLE = {"arith", "math", "func", "cf", "scf", "tensor", "memref", "affine"}


def edit_distance(first: str, second: str) -> int:
    """Letters added, dropped, changed or swapped with their neighbour."""
    rows = [list(range(len(second) + 1))]
    for i, a in enumerate(first, 1):
        row = [i]
        for j, b in enumerate(second, 1):
            row.append(min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (a != b)))
            if i > 1 and j > 1 and (a, b) == (second[j - 2], first[i - 2]):
                row[j] = min(row[j], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]


def likely_meant(name: str) -> list[str]:
    """The known ops that `name` is a slip for, best first; empty if it may well be a real op."""
    dialect, dot, mnemonic = name.partition(".")
    if not dot:
        return sorted(
            {cls.name for known, cls in all_ops().items() if known.partition(".")[2] in (name, f"{name}f", f"{name}i")}
        )
    if is_not_modelled(name) or dialect in _LOOK_ALIKES or len(name) > 60:
        return []
    near = {known for known in dialect_names() if edit_distance(dialect, known) <= 1 + (len(known) > 8)}
    if not near:
        return []
    distances = {}
    for known in all_ops():
        prefix, _, rest = known.partition(".")
        if prefix != dialect and rest == mnemonic and (prefix in near or dialect in _CORE and prefix in _CORE):
            distances[known] = 1
        elif prefix == dialect and dialect in _WHOLE and len(mnemonic) > 2 and rest.startswith(mnemonic):
            distances[known] = len(rest) - len(mnemonic)  # `arith.div` for `arith.divsi`, `arith.const`
        elif prefix == dialect and abs(len(rest) - len(mnemonic)) <= 2:
            distance = edit_distance(rest, mnemonic)
            if distance <= 1 + (len(rest) >= 8):
                distances[known] = distance
    return sorted(distances, key=lambda known: (distances[known], known))
