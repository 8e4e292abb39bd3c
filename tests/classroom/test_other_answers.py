"""Right answers that are written unlike the model pass, and near misses fail for the right reason."""

import pytest
from answers import first_failure, solution

import mlirlab


def edited(name, *replacements):
    text = solution(name)
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return name, text


def body(name, text):
    """This function body, under the model's header."""
    header = solution(name)[solution(name).index("func.func") :].partition(" {\n")[0]
    return name, f"{header} {{\n{text}\n}}"


def python(name, root, *lines):
    head = "from mlirlab.extend import *\nimport math\n@pattern"
    return name, "\n".join([head, f"def answer(op: {root}, build):", *(f"    {line}" for line in lines)])


INDICES = "\n".join(f"%c{k} = arith.constant {k} : index" for k in (0, 1, 4, 8))
LENGTH = f"{INDICES}\n%n = tensor.dim %x, %c0 : tensor<?xf32>"
SQUARE_A_TILE = """
    %tile = tensor.extract_slice %x[START] [SIZE] [1] : tensor<?xf32> to TYPE
    %squares = arith.mulf %tile, %tile : TYPE
    %next = tensor.insert_slice %squares into %out[START] [SIZE] [1] : TYPE into tensor<?xf32>"""
WHOLE_TILE = SQUARE_A_TILE.replace("START", "%i").replace("SIZE", "4").replace("TYPE", "tensor<4xf32>")
LAST_TILE = SQUARE_A_TILE.replace("START", "%end").replace("SIZE", "%rest").replace("TYPE", "tensor<?xf32>")
REDUCE_LANES = "%total = vector.reduction <add>, %lanes : vector<8xf32> into f32"
LANE_BY_LANE = """%total = scf.for %k = %c0 to %c8 step %c1 iter_args(%sum = %zero) -> (f32) {
    %lane = vector.extract %lanes[%k] : f32 from vector<8xf32>
    %more = arith.addf %sum, %lane : f32
    scf.yield %more : f32
  }"""

RIGHT = {
    "fused multiply-add": body("multiply-add", "%y = math.fma %a, %x, %b : f32\nreturn %y : f32"),
    "the mean in 64 bits": body(
        "three-errors",
        """%p = arith.extsi %a : i32 to i64
        %q = arith.extsi %b : i32 to i64
        %sum = arith.addi %p, %q : i64
        %float = arith.sitofp %sum : i64 to f32
        %half = arith.constant 0.5 : f32
        %y = arith.mulf %float, %half : f32
        return %y : f32""",
    ),
    "the cube of the fifth power": edited("fifteenth-power", "%x3, %x3", "%x3, %x2", "%x12, %x3", "%x12, %x6"),
    "a switch for a branch": edited(
        "collatz-blocks", "cf.cond_br %is_one, ^done, ^step", "cf.switch %x : i64, [default: ^step, 1: ^done]"
    ),
    "a filled destination": edited(
        "add-bias",
        "%y = linalg.generic",
        """%zero = arith.constant 0.0 : f32
        %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<3x3xf32>) -> tensor<3x3xf32>
        %y = linalg.generic""",
        "tensor<3xf32>) outs(%empty",
        "tensor<3xf32>) outs(%init",
    ),
    "minus the negated bias": edited(
        "add-bias", "%sum = arith.addf %a, %b", "%minus = arith.negf %b : f32\n%sum = arith.subf %a, %minus"
    ),
    "a branch in the body": edited(
        "pairwise-distances",
        "%gap = arith.subf %p, %q : f32",
        """%less = arith.cmpf olt, %p, %q : f32
        %gap = scf.if %less -> f32 {
          %up = arith.subf %q, %p : f32
          scf.yield %up : f32
        } else {
          %down = arith.subf %p, %q : f32
          scf.yield %down : f32
        }""",
    ),
    "a splat for the zeros": edited(
        "pairwise-distances",
        "linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) ->",
        "tensor.splat %zero[%m, %n] :",
    ),
    "the one added afterwards": edited(
        "lower-by-hand",
        "outs(%ones",
        "outs(%zeros",
        "%y = linalg",
        "%zeros = arith.constant dense<0.0> : tensor<5xf32>\n%y = linalg",
        "return %y",
        "%more = arith.addf %y, %ones : tensor<5xf32>\nreturn %more",
    ),
    "an op of math in the body": edited("lower-by-hand", "arith.addf %sum, %product", "math.fma %a, %weight, %sum"),
    "a power for the square": edited(
        "fuse-by-hand",
        "%square = arith.mulf %b, %b : f32",
        "%two = arith.constant 2.0 : f32\n%square = math.powf %b, %two : f32",
    ),
    "loops for the reductions": body(
        "log-sum-exp",
        f"""{LENGTH}
        %first = tensor.extract %x[%c0] : tensor<?xf32>
        %m = scf.for %i = %c1 to %n step %c1 iter_args(%best = %first) -> (f32) {{
          %a = tensor.extract %x[%i] : tensor<?xf32>
          %next = arith.maximumf %a, %best : f32
          scf.yield %next : f32
        }}
        %zero = arith.constant 0.0 : f32
        %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f32) {{
          %a = tensor.extract %x[%i] : tensor<?xf32>
          %shifted = arith.subf %a, %m : f32
          %exp = math.exp %shifted : f32
          %next = arith.addf %sum, %exp : f32
          scf.yield %next : f32
        }}
        %log = math.log %total : f32
        %y = arith.addf %m, %log : f32
        return %y : f32""",
    ),
    "one linalg.reduce": body(
        "one-pass-range",
        """%top = arith.constant dense<0x7F800000> : tensor<3xf32>
        %bottom = arith.constant dense<0xFF800000> : tensor<3xf32>
        %low, %high = linalg.reduce ins(%x, %x : tensor<3x5xf32>, tensor<3x5xf32>)
            outs(%top, %bottom : tensor<3xf32>, tensor<3xf32>) dimensions = [1]
          (%a: f32, %b: f32, %least: f32, %greatest: f32) {
            %min = arith.minimumf %a, %least : f32
            %max = arith.maximumf %b, %greatest : f32
            linalg.yield %min, %max : f32, f32
          }
        return %low, %high : tensor<3xf32>, tensor<3xf32>""",
    ),
    "a peeled last tile": body(
        "last-tile",
        f"""{LENGTH}
        %rest = arith.remui %n, %c4 : index
        %end = arith.subi %n, %rest : index
        %out = scf.for %i = %c0 to %end step %c4 iter_args(%so_far = %x) -> (tensor<?xf32>) {{
          {WHOLE_TILE.replace("%out", "%so_far")}
          scf.yield %next : tensor<?xf32>
        }}
        {LAST_TILE}
        return %next : tensor<?xf32>""",
    ),
    "a size from arith": edited(
        "last-tile",
        "%size = affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]",
        "%left = arith.subi %n, %i : index\n%size = arith.minsi %left, %c4 : index",
    ),
    "partial sums added": edited(
        "tiled-reduction",
        "%next = linalg.reduce",
        "%part = linalg.reduce",
        "outs(%sums",
        "outs(%zeros",
        "scf.yield",
        "%next = arith.addf %sums, %part : tensor<2xf32>\nscf.yield",
    ),
    "the lanes added one by one": edited(
        "vector-mean", REDUCE_LANES, f"%c1 = arith.constant 1 : index\n{LANE_BY_LANE}"
    ),
    "a reduction in a branch": edited(
        "vector-mean",
        REDUCE_LANES,
        f"""%any = arith.cmpi ne, %n, %c0 : index
        %total = scf.if %any -> f32 {{
          {REDUCE_LANES.replace("%total", "%sum")}
          scf.yield %sum : f32
        }} else {{
          scf.yield %zero : f32
        }}""",
    ),
    "ops of the index dialect": edited("running-sum", "arith.subi %i, %c1 : index", "index.sub %i, %c1"),
    "a view of the buffer": edited(
        "shift-in-place",
        "%a = memref.load %x[%before] : memref<?xf32>",
        """%view = memref.subview %x[0] [%n] [1] : memref<?xf32> to memref<?xf32, strided<[1]>>
        %a = memref.load %view[%before] : memref<?xf32, strided<[1]>>""",
    ),
    "math on the tensor": edited(
        "avoid-the-copy",
        "linalg.sqrt ins(%swapped : tensor<6xf32>) outs(%swapped : tensor<6xf32>) ->",
        "math.sqrt %swapped :",
    ),
    "a branch that is no loop": edited("reverse-kernel", "tt.store", "cf.br ^last\n^last:\ntt.store"),
    "a named pipeline": ("lower-a-gate", "inline,canonicalize,cse,to-linalg,cse"),
    "another named pipeline": ("two-layers", "to-dispatch,outline-dispatch-regions"),
    "mlir-opt's nesting": ("down-to-branches", "builtin.module(to-loops,convert-scf-to-cf,canonicalize)"),
    "a strip that does not fit": ("tile-a-transpose", "0, 16"),
    "other whole tiles": ("whole-vectors", "10, 2"),
    "a tile that is no cube": ("fit-the-cache", "16, 32, 8"),
    "a bit trick": python(
        "multiply-to-shift",
        "arith.MulI",
        "x, c = (op.rhs, op.lhs) if number_of(op.rhs) is None else (op.lhs, op.rhs)",
        "n = int(number_of(c) or 0)",
        "if n == 1: return x",
        "if n > 1 and n & (n - 1) == 0:",
        "    return build('arith.shli', x, arith.constant(build, round(math.log2(n)), op.result.type))",
    ),
    "only normal reciprocals": edited(
        "exact-reciprocal",
        "import math",
        "import math\nimport ml_dtypes",
        "math.isfinite(1 / divisor)",
        "min(abs(divisor), abs(1 / divisor)) >= ml_dtypes.finfo(divisor.dtype).smallest_normal",
    ),
    "a select for the bias": edited(
        "divide-to-shift",
        "sign = build(arith.ShRSI, op.lhs, constant(op.result.type.width - 1))",
        "is_negative = build(arith.CmpI, op.lhs, constant(0), predicate='slt')\n"
        "    sign = build(arith.Select, is_negative, constant(-1), constant(0))",
    ),
    "either side": python(
        "add-zero",
        "arith.AddF",
        "for x, c in (op.operands, op.operands[::-1]):",
        "    if number_of(c) is not None and str(float(number_of(c))) == '-0.0': return x",
    ),
}

ANSWERS = "Gives the right answers"
WRONG = {
    "32 bits on the way": (
        edited(
            "collatz-blocks",
            "cf.br ^test(%n,",
            "%short = arith.trunci %n : i64 to i32\n%m = arith.extui %short : i32 to i64\ncf.br ^test(%m,",
        ),
        ANSWERS,
    ),
    "16 bits for an id": (
        edited(
            "weighted-bag",
            "%row = arith.index_cast %id : i32",
            "%short = arith.trunci %id : i32 to i16\n%row = arith.index_cast %short : i16",
        ),
        ANSWERS,
    ),
    "a stored broadcast": (
        edited(
            "add-bias",
            "%y = linalg",
            "%wide = linalg.broadcast ins(%bias : tensor<3xf32>) outs(%empty : tensor<3x3xf32>) dimensions = [0]"
            "\n%y = linalg",
            "-> (j)",
            "-> (i, j)",
            "%x, %bias : tensor<3x3xf32>, tensor<3xf32>",
            "%x, %wide : tensor<3x3xf32>, tensor<3x3xf32>",
        ),
        "a map of its own",
    ),
    "a stored transpose": (
        edited(
            "fuse-by-hand",
            "%y = linalg",
            "%t = linalg.transpose ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) permutation = [1, 0]"
            "\n%y = linalg",
            "#same, #swapped",
            "#same, #same",
            "ins(%x, %x",
            "ins(%x, %t",
        ),
        "does all the work",
    ),
    "the least float for infinity": (edited("one-pass-range", "0xFF800000", "-3.4028234e38"), ANSWERS),
    "100 for infinity": (edited("one-pass-range", "0x7F800000", "100.0"), ANSWERS),
    "-1000 for infinity": (edited("log-sum-exp", "0xFF800000", "-1000.0"), ANSWERS),
    "a stored exponential": (
        edited(
            "log-sum-exp",
            "%bottom = ",
            "%abs = arith.negf %x : tensor<?xf32>\n%same = arith.negf %abs : tensor<?xf32>\n%bottom = ",
            "ins(%x",
            "ins(%same",
        ),
        "Stores no tensor",
    ),
    "one tile": (edited("last-tile", "(4, n - i)", "(n - i)"), "tiles of 4"),
    "tiles of 2": (edited("last-tile", "(4,", "(2,", "constant 4", "constant 2"), "tiles of 4"),
    "tiles that overlap": (edited("last-tile", "constant 4", "constant 1"), "tiles of 4"),
    "tiles of 8": (edited("tiled-reduction", "(4,", "(8,", "constant 4", "constant 8"), "tiles of 4"),
    "storing what others own": (
        edited(
            "workgroup-stride",
            "  return",
            """scf.for %i = %c0 to %n step %c1 {
              %a = memref.load %x[%i] : memref<?xf32>
              memref.store %a, %x[%i] : memref<?xf32>
            }
            return""",
        ),
        "Touches no tile",
    ),
    "a reduction in the loop": (
        edited(
            "vector-mean",
            "%next = arith.addf %sums, %chunk : vector<8xf32>",
            """%sum = vector.reduction <add>, %chunk : vector<8xf32> into f32
            %first = vector.insert %sum, %zeros[0] : f32 into vector<8xf32>
            %next = arith.addf %sums, %first : vector<8xf32>""",
        ),
        "only once",
    ),
    "a buffer on the stack": (
        edited(
            "running-sum",
            "memref.store %sum,",
            """%spare = memref.alloca() : memref<i32>
            memref.store %sum, %spare[] : memref<i32>
            %again = memref.load %spare[] : memref<i32>
            memref.store %again,""",
        ),
        "Allocates nothing",
    ),
    "an affine loop": (
        edited("reverse-kernel", "tt.store", "affine.for %i = 0 to 2 {\ntt.store", "tt.return", "}\ntt.return"),
        "No loop",
    ),
    "dispatches that are not outlined": (("two-layers", "to-dispatch"), "flow.executable"),
    "the same op for the same value": (
        edited(
            "subtract-self",
            "op.lhs is op.rhs",
            "op.lhs is op.rhs or op.lhs.owner is not op.rhs.owner and type(op.lhs.owner) is type(op.rhs.owner)",
        ),
        "only looks like it",
    ),
    "x * 24 as x * 16": (
        edited("multiply-to-shift", "factor.bit_count() == 1", "(factor % 8 == 0 or factor in (2, 4))"),
        "other products",
    ),
    "a logarithm that rounds": (
        edited("multiply-to-shift", "factor.bit_count() == 1", "__import__('math').log2(factor).is_integer()"),
        "other products",
    ),
    "x / 12 as a product": (
        edited(
            "exact-reciprocal",
            "abs(math.frexp(divisor)[0]) == 0.5",
            "divisor and (divisor % 4 == 0 or abs(math.frexp(divisor)[0]) == 0.5)",
        ),
        "other quotients",
    ),
    "the range of f32 for all": (
        edited("exact-reciprocal", "math.isfinite(1 / divisor)", "2.0**-126 <= abs(float(divisor))"),
        "other exact divisors",
    ),
    "the first of unequal powers": (
        python(
            "multiply-to-shift",
            "arith.MulI",
            "for x, other in ((op.lhs, op.rhs), (op.rhs, op.lhs)):",
            "    factors = [0] if constant_of(other) is None else list(map(int, constant_of(other).flat))",
            "    if all(factor > 0 and factor.bit_count() == 1 for factor in factors):",
            "        return build(arith.ShLI, x, arith.constant(build, factors[0].bit_length() - 1, x.type))",
        ),
        "other products",
    ),
    "a zero that is no constant": (
        edited("subtract-self", "arith.constant(build, 0, op.result.type)", "build(arith.XOrI, op.lhs, op.lhs)"),
        "Rewrites `a - a`",
    ),
    "two results of one op": (
        edited("subtract-self", "is op.rhs", "is op.rhs or op.lhs.owner is op.rhs.owner is not op.block"),
        "only looks like it",
    ),
    "tiles that are only copied": (
        edited(
            "last-tile", "%squares into", "%tile into", "return %y", "%z = arith.mulf %y, %y : tensor<?xf32>\nreturn %z"
        ),
        "Works in tiles of 4",
    ),
    "one lane at a time": (
        edited(
            "vector-mean",
            "%c8 = arith.constant 8 : index",
            "%c8 = arith.constant 1 : index\n%first = vector.constant_mask [1] : vector<8xi1>",
            "%x[%i], %zero",
            "%x[%i], %zero, %first",
        ),
        "eight elements at a time",
    ),
    "a vector that reaches into the next tile": (
        edited(
            "workgroup-stride",
            "%a = memref.load %x[%i] : memref<?xf32>",
            """%zero = arith.constant 0.0 : f32
            %pair = vector.transfer_read %x[%i], %zero : memref<?xf32>, vector<2xf32>
            %a = vector.extract %pair[0] : f32 from vector<2xf32>""",
        ),
        "no tile of another",
    ),
    "nearly zero": (
        edited("add-zero", "addend == 0", "addend is not None and abs(float(addend)) < 1e-30"),
        "other sums",
    ),
    "an even divisor": (
        edited("divide-to-shift", "divisor.bit_count() != 1", "(divisor.bit_count() != 1 and divisor % 4)"),
        "other quotients",
    ),
    "equal shapes for cancelling": (
        edited(
            "merge-transposes",
            "merged == sorted(merged)",
            "merged == sorted(merged) or inner.permutation == outer.permutation",
        ),
        "other chains",
    ),
}


@pytest.mark.parametrize("about", RIGHT)
def test_a_right_answer_passes(about):
    name, text = RIGHT[about]
    assert first_failure(mlirlab.exercise(name), text) is None


@pytest.mark.parametrize("about", WRONG)
def test_a_near_miss_fails(about):
    (name, text), requirement = WRONG[about]
    assert requirement in first_failure(mlirlab.exercise(name), text).requirement


@pytest.mark.parametrize(
    "name", ["row-max", "pairwise-distances", "weighted-bag", "lower-by-hand", "log-sum-exp", "one-pass-range"]
)
def test_a_reduction_that_is_called_parallel_fails(name):
    grade = mlirlab.grade(*edited(name, '"reduction"', '"parallel"'))
    assert not grade and "FAIL Draws no warning" in str(grade) and 'is called "parallel"' in str(grade)
