"""Tells a misspelled op from one that we merely do not know."""

from mlirlab.ir.registry import all_ops, dialect_names, is_builtin, is_not_modelled

# Real dialects whose names are a letter or so from one of ours.
_LOOK_ALIKES = set("ttg ttng tts ttx ttl ttir tf tfl vhlo thlo lmhlo vm ptr smt sdy hw".split())
_TRITON_TARGETS = {"ttng", "amdg", "rocdl", "triton_gpu", "triton_nvidia_gpu", "amdgpu"}
_KNOWN_IN_PART = _TRITON_TARGETS | {"gpu", "llvm", "ttg", "sdy", "torch", "torch_c", "transform"}
# An op named in the wrong one of these, such as `arith.sqrt`, is a slip too.
_CORE = {"arith", "math"}
# In these, the start of an op's name is no op.
_HAVE_NO_SHORT_NAMES = {"arith", "math", "func", "cf", "scf", "tensor", "memref", "affine"}
_LONGEST_NAME = 60


def edit_distance(first: str, second: str) -> int:
    """Letters added, dropped, changed or swapped with their neighbour."""
    rows = [list(range(len(second) + 1))]
    for i, a in enumerate(first, 1):
        row = [i]
        for j, b in enumerate(second, 1):
            changed = rows[-1][j - 1] if a == b else rows[-1][j - 1] + 1
            dropped = rows[-1][j] + 1
            added = row[-1] + 1
            row.append(min(changed, dropped, added))
            if i > 1 and j > 1 and (a, b) == (second[j - 2], first[i - 2]):
                row[j] = min(row[j], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]


def likely_meant(name: str) -> list[str]:
    """The known ops that `name` is a slip for, best first; empty if it may well be a real op."""
    dialect, dot, mnemonic = name.partition(".")
    if not dot:
        spellings = (name, f"{name}f", f"{name}i")
        return sorted({cls.name for known, cls in all_ops().items() if known.partition(".")[2] in spellings})
    if is_not_modelled(name) or dialect in _LOOK_ALIKES or len(name) > _LONGEST_NAME:
        return []
    if dialect in dialect_names() and not _is_modelled_whole(dialect):
        return []
    near = {known for known in dialect_names() if _is_modelled_whole(known) and _is_slip(dialect, known, long=9)}
    if not near:
        return []
    if dialect in _CORE:
        near |= _CORE
    distances = {}
    for known in all_ops():
        known_dialect, _, known_mnemonic = known.partition(".")
        if known_dialect != dialect:
            if known_dialect in near and known_mnemonic == mnemonic:
                distances[known] = 1
        elif dialect in _HAVE_NO_SHORT_NAMES and len(mnemonic) > 2 and known_mnemonic.startswith(mnemonic):
            distances[known] = len(known_mnemonic) - len(mnemonic)  # `arith.div` for `arith.divsi`
        elif _is_slip(mnemonic, known_mnemonic, long=8):
            distances[known] = edit_distance(mnemonic, known_mnemonic)
    return sorted(distances, key=lambda known: (distances[known], known))


def _is_modelled_whole(dialect: str) -> bool:
    """In a user's dialect, or one that we know in part, a name that is close to a known one may well be real."""
    return is_builtin(dialect) and dialect not in _KNOWN_IN_PART


def _is_slip(written: str, known: str, long: int) -> bool:
    """One letter is off, or two in a word of at least `long` letters."""
    allowed = 2 if len(known) >= long else 1
    return abs(len(written) - len(known)) <= allowed and edit_distance(written, known) <= allowed
