"""Seeded random NumPy expressions. Each step is a function of one or two arrays, made to suit their shapes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

DTYPES = "bool int8 uint8 int32 uint32 int64 float16 float32 float32 float64".split()
UNARY = """negative positive abs fabs sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tanh sinh cosh arcsin arccos
    arctan arcsinh arctanh floor ceil rint trunc sign square invert logical_not isnan isinf isfinite""".split()
BINARY = """add subtract multiply divide floor_divide remainder maximum minimum fmax fmin arctan2 logaddexp equal
    not_equal less less_equal greater greater_equal bitwise_and bitwise_or bitwise_xor left_shift right_shift
    logical_and logical_or logical_xor""".split()
REDUCTIONS = "sum prod max min all any mean var std count_nonzero".split()


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def array(rng, shape=None, dtype=None):
    shape = tuple(rng.integers(1, 6, rng.integers(0, 4))) if shape is None else shape
    dtype = np.dtype(dtype or pick(rng, DTYPES))
    if dtype.kind == "f":
        return np.asarray(np.round(rng.standard_normal(shape) * 16) / 8).astype(dtype)  # with ties and zeros
    return np.asarray(rng.integers(-9 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 10, shape)).astype(dtype)


def _broadcastable(rng, shape):
    return tuple(size if rng.random() < 0.7 else 1 for size in shape[rng.integers(len(shape) + 1) :])


def _axis(rng, x):
    return int(rng.integers(-x.ndim, x.ndim)) if x.ndim else None


def _axes(rng, x):
    return pick(rng, [None, _axis(rng, x), tuple(rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)].tolist())])


def unary(rng, x):
    return pick(rng, [*(getattr(np, name) for name in UNARY), special.erf, special.expit]), []


def binary(rng, x):
    ufunc, other = getattr(np, pick(rng, BINARY)), array(rng, _broadcastable(rng, x.shape))
    other = pick(rng, [other, other, 3, -2, 0.75, 300, np.float32(1.5)])
    if rng.random() < 0.5:
        return pick(rng, [lambda a: ufunc(a, other), lambda a: ufunc(other, a)]), []
    return ufunc, [other]


def power(rng, x):
    exponent = pick(rng, [0, 1, 2, 3, 5, 0.5, -1.0])
    return lambda a: np.power(a, exponent), []


def choice(rng, x):
    other = pick(rng, [array(rng, _broadcastable(rng, x.shape)), 2, 0.5])
    return pick(rng, [lambda a, b: np.where(a > 0, a, b), lambda a, b: np.clip(a, b, 5)]), [other]


def cast(rng, x):
    dtype = pick(rng, ["bool", "float32", "float64"] if x.dtype.kind == "f" else DTYPES)
    return lambda a: a.astype(dtype), []


def reduction(rng, x):
    function, axes, keepdims = getattr(np, pick(rng, REDUCTIONS)), _axes(rng, x), rng.random() < 0.5
    return lambda a: function(a, axis=axes, keepdims=keepdims), []


def along_an_axis(rng, x):
    functions = [np.argmax, np.argmin, np.cumsum, np.cumprod, np.sort, np.flip, np.diff, np.linalg.norm]
    functions += [lambda a, axis: np.argsort(a, axis, stable=True), lambda a, axis: np.roll(a, -7, axis)]
    functions += [lambda a, axis: np.repeat(a, 3, axis), lambda a, axis: np.take(a, [[0, -1]], axis)]
    functions += [lambda a, axis: np.take_along_axis(a, np.argsort(a, axis, stable=True), axis)]
    functions += [lambda a, axis: np.array_split(a, 2, axis)[1], lambda a, axis: np.expand_dims(a, axis)]
    function, axis = pick(rng, functions), pick(rng, [None, _axis(rng, x), _axis(rng, x)])
    return lambda a: function(a, axis=axis), []


def rearrangement(rng, x):
    order, first, second = rng.permutation(x.ndim).tolist(), _axis(rng, x), _axis(rng, x)
    functions = [lambda a: a.transpose(order), lambda a: np.moveaxis(a, first, second), lambda a: a.T, np.squeeze]
    functions += [lambda a: a.reshape(-1, *x.shape[:1]), lambda a: np.tile(a, (2, 1, 3)), lambda a: np.tril(a, -1)]
    functions += [lambda a: np.triu(a, 1), lambda a: a.diagonal(-1, first, second), np.trace, np.zeros_like]
    return pick(rng, functions), []


def subscript(rng, x):
    key, indices, batch = [], [], tuple(rng.integers(1, 4, rng.integers(0, 3)))
    for size in x.shape[: rng.integers(x.ndim + 1)]:
        ends = [pick(rng, [None, int(rng.integers(-7, 7))]) for _ in range(2)]
        chosen = rng.integers(-size, max(size, 1), _broadcastable(rng, batch))
        kinds = [slice(*ends, pick(rng, [1, 2, -1, -3])), int(rng.integers(-size, max(size, 1))), chosen, "traced"]
        key.append(pick(rng, [*kinds, rng.random(size) < 0.6]))
        if isinstance(key[-1], str):
            indices.append(np.asarray(chosen))
    for extra in (None, ..., None):
        if rng.random() < 0.25:
            key.insert(rng.integers(len(key) + 1), extra)

    def take(a, *traced):
        given = iter(traced)
        return a[tuple(next(given) if isinstance(item, str) else item for item in key)]

    return take, indices


def joining(rng, x):
    function, axis = pick(rng, [np.concatenate, np.stack]), _axis(rng, x)
    functions = [lambda a, b: function([a, b, a], axis), lambda a, b: np.hstack([a, b]), lambda a, b: np.vstack((b, a))]
    return pick(rng, functions), [array(rng, x.shape)]


def padding(rng, x):
    widths = pick(rng, [2, (1, 3), rng.integers(0, 7, (x.ndim, 2))])
    options = pick(rng, [{}, {"constant_values": 1}, *({"mode": mode} for mode in ("edge", "wrap", "reflect"))])
    return lambda a: np.pad(a, widths, **options), []


def windows(rng, x):
    axes = [_axis(rng, x) for _ in range(rng.integers(1, 3))]
    widths = rng.integers(1, 4, len(axes)).tolist()
    return lambda a: sliding_window_view(a, widths, axes), []


def product(rng, x):
    shape = pick(rng, [x.shape[-1:], (*_broadcastable(rng, x.shape[:-2]), *x.shape[-1:], 3), (2, 1, *x.shape[-1:], 2)])
    return pick(rng, [np.matmul, np.matmul, np.dot, np.outer]), [array(rng, shape)]


def einsum(rng, x):
    letters = "".join(rng.permutation(list("abcdefgh"))[: x.ndim])
    sizes = dict.fromkeys("xy", 3) | dict(zip(letters, x.shape))
    others = ["".join(rng.choice(list(sizes), rng.integers(0, 4))) for _ in range(rng.integers(0, 3))]
    output = "".join(letter for letter in rng.permutation(sorted(set(letters).union(*others))) if rng.random() < 0.5)
    subscripts = ",".join([letters, *others]) + pick(rng, ["", f"->{output}", f"->{output}"])
    if letters and rng.random() < 0.3:
        subscripts = subscripts.replace(letters[0], "...")
    operands = [array(rng, tuple(sizes[letter] for letter in other), x.dtype) for other in others]
    return lambda *arrays: np.einsum(subscripts, *arrays), operands


STEPS = [unary, binary, binary, binary, power, choice, cast, reduction, reduction, along_an_axis, along_an_axis]
STEPS += [rearrangement, subscript, subscript, subscript, joining, padding, windows, product, einsum]


def random_steps(seed, count=6):
    """Each a function, its arguments and NumPy's answer. The answer is the first argument of the next."""
    rng = np.random.default_rng(seed)
    x = array(rng)
    while count:
        try:
            function, others = pick(rng, STEPS)(rng, x)
            with np.errstate(all="ignore"):
                answer = np.asarray(function(x, *others))
        except (ValueError, TypeError, IndexError, OverflowError, RuntimeWarning):
            continue  # NumPy does not allow it either
        yield function, [x, *others], answer
        count -= 1
        x = answer if 0 < answer.size < 2000 and answer.ndim < 6 and rng.random() < 0.8 else array(rng)
