"""Inputs that are too large, too deep or too slow. `python tests/support/extremes.py [PREFIX]` says how each one ends.

Each is tried in a process of its own, with as little memory as Binder gives and a cap on CPU time.
"""

import gzip
import os
import resource
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import mlirlab
from mlirlab.api.log import model_of
from mlirlab.caps import Limits
from mlirlab.diagnostics import InternalError
from mlirlab.ir.registry import all_ops
from mlirlab.passes.registry import all_passes
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.views.highlight import highlight
from mlirlab.views.logs.static import FULL, static_html

MEMORY, CPU_SECONDS = 1500 * 2**20, 20
HEADER = "// -----// IR Dump After CSE (cse) //----- //\n"
HUGE = "tensor<100000x100000xf32>"
DYNAMIC = "tensor<?x?xf32>"
CASES = {}
"""By name: what to do, and the limit that must stop it. None means that it must work, and "" that it must end."""


def case(name, limit, action, *arguments):
    CASES[name] = limit, lambda: action(*arguments)


def function(body, arguments="", result=""):
    ending = f"return %r : {result}" if result else "return"
    return f"func.func @main({arguments}) -> ({result}) {{\n{body}\n{ending}\n}}\n"


def use(text, pipeline="canonicalize,cse"):
    """All that a notebook does with a program."""
    module = mlirlab.parse(text)
    module.to_text(locations=True), module.to_text(generic=True), module._repr_html_()
    for version in (module.apply(pipeline), module):
        version.run("main", *random_arguments(version._function("main")))


def view_log(text):
    log = mlirlab.parse_log(text)
    return [snapshot.module for snapshot in log], static_html(model_of(log), FULL)


def with_attribute(attribute, aliases=""):
    return aliases + function(f"%c = arith.constant {{a = {attribute}}} 1 : i32")


def chain(first, link, count):
    return f"{first}\n" + "".join(link.format(new=k + 1, old=k) + "\n" for k in range(count))


def nested(opener, inside, closer, depth):
    return opener * depth + inside + closer * depth


def loops(depth):
    opened = "".join(f"scf.for %i{k} = %c0 to %c1 step %c1 {{\n" for k in range(depth))
    start = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"
    return function(f"{start}{opened}memref.store %c1, %m[] : memref<index>\n{'}' * depth}", "%m: memref<index>")


def applied(expression):
    return function(f"%r = affine.apply affine_map<(d0)[s0] -> ({expression})>(%i)[%i]", "%i: index", "index")


# Text.


def load_archive(megabytes):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "passes.log.gz")
        path.write_bytes(gzip.compress(HEADER.encode()) + gzip.compress(b" " * 2**20) * megabytes)
        mlirlab.load_log(path)


def load_sparse_file(load):
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(2**32)
        load(file.name)


def open_large_log():
    body = "".join(f"  %v{k} = arith.addf %a, %a : tensor<128x128xf32>\n" for k in range(400))
    dump = function(body, "%a: tensor<128x128xf32>")
    log = mlirlab.parse_log("".join(f"{HEADER}{dump}// é {k}\n" for k in range(10**8 // len(dump))))
    assert log[1].module and not log[1].changed


def read_many_ops():
    mlirlab.limits.memory_bytes = 2**20
    mlirlab.parse('"a.b"() : () -> ()\n' * 10**6)


case("text/many ops", "memory_bytes", read_many_ops)
case("text/archive", "text_bytes", load_archive, 4000)
case("text/log file", "log_bytes", load_sparse_file, mlirlab.load_log)
case("text/program file", "text_bytes", load_sparse_file, mlirlab.load)
case("text/100 MB log", None, open_large_log)

# Nesting.

DEEP = {
    "regions": loops(2000),
    "modules": nested("module {\n", "", "}\n", 2000),
    "generic regions": nested('"a.b"() ({\n', "", "}) : () -> ()\n", 2000),
    "unknown ops": nested("foo.bar {\n", "", "}\n", 2000),
    "tuples": function("", f"%a: {nested('tuple<', 'i1', '>', 2000)}"),
    "function types": function("", f"%a: {nested('(', 'i1', ') -> i1', 2000)}"),
    "arrays": with_attribute(nested("[", "", "]", 2000)),
    "dictionaries": with_attribute(nested("{a = ", "1", "}", 2000)),
    "dense": with_attribute(f"dense<{nested('[', '1', ']', 2000)}> : tensor<1xi8>"),
    "affine brackets": applied(nested("(", "d0", ")", 2000)),
    "affine divisions": applied("d0" + " floordiv s0" * 2000),
    "affine signs": applied("- " * 2000 + "d0"),
    "locations": function(f"%c = arith.constant 1 : i1 loc({nested('callsite(', 'unknown', ' at unknown)', 2000)})"),
    "attribute aliases": with_attribute("#a2000", chain("#a0 = 1", "#a{new} = [#a{old}]", 2000)),
    "type aliases": chain("!t0 = i1", "!t{new} = tuple<!t{old}>", 2000) + function("", "%a: !t2000"),
}
for name, text in DEEP.items():
    case(f"nesting/{name}", "nesting", use, text)
    case(f"nesting/{name} in a log", None, view_log, HEADER + text)
case("nesting/60 loops", None, use, loops(60), "canonicalize,cse,loop-invariant-code-motion,convert-scf-to-cf")
case("nesting/60 loops, shown", None, lambda: mlirlab.parse(loops(60)).graph().source)
case("nesting/a long sum", None, use, applied(" + ".join(["d0"] * 2000)))
case("nesting/50 divisions", None, use, applied("d0" + " floordiv s0" * 50))
case("nesting/rank 100", "", use, function("", f"%a: tensor<{'1x' * 100}f32>"))
APPLIES = "%v{new} = affine.apply affine_map<(d0) -> (d0 floordiv 2 + d0 mod 3)>(%v{old})"
case(
    "nesting/composed maps",
    None,
    use,
    function(chain("", APPLIES, 100) + "%r = arith.addi %v100, %v0 : index", "%v0: index", "index"),
)
LOCATED = function("%c = arith.constant 1 : i1 loc(#loc60)")
DOUBLING = {
    "attributes": with_attribute("#a60", chain("#a0 = 1", "#a{new} = [#a{old}, #a{old}]", 60)),
    "types": chain("!t0 = i1", "!t{new} = tuple<!t{old}, !t{old}>", 60) + function("", "%a: !t60"),
    "locations": chain("#loc0 = loc(unknown)", "#loc{new} = loc(fused[#loc{old}, #loc{old}])", 60) + LOCATED,
    "many uses": chain("#a0 = 1", "#a{new} = [#a{old}, #a{old}]", 20)
    + function(chain("", "%c{new} = arith.constant {{a = [#a20, {new}]}} 1 : i32", 500)),
}
for name, text in DOUBLING.items():
    case(f"aliases/{name}", "" if name == "locations" else "alias_bytes", use, text)
    case(f"aliases/{name} in a log", None, view_log, HEADER + text)
case("aliases/a cycle", None, use, "#loc60 = loc(fused[#loc60, #loc60])\n" + LOCATED)

# Calls.

COUNT_DOWN = """func.func @main(%n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %done = arith.cmpi eq, %n, %c0 : i32
  %r = scf.if %done -> i32 {
    scf.yield %c0 : i32
  } else {
    %sum = scf.for %i = %c0 to %c1 step %c1 iter_args(%s = %c1) -> i32 : i32 {
      %m = arith.subi %n, %c1 : i32
      %below = func.call @main(%m) : (i32) -> i32
      %t = arith.addi %s, %below : i32
      scf.yield %t : i32
    }
    scf.yield %sum : i32
  }
  return %r : i32
}
"""


def count_down(start, records, pipeline=""):
    module = mlirlab.parse(COUNT_DOWN).apply(pipeline)
    recording = records and module.record("main", start)
    assert (recording.results if records else module.run("main", start)) == start
    return records and recording._repr_mimebundle_()


for how, records in ("run", False), ("recorded", True):
    case(f"calls/1,500 {how}", None, count_down, 1500, records)
    case(f"calls/endless {how}", "call_depth", count_down, -1, records)
case("calls/inlined", None, count_down, 1500, False, "inline,canonicalize,convert-scf-to-cf")
CALLS = "func.call @main() : () -> ()"
case(
    "calls/under many regions",
    "call_depth",
    use,
    function(nested("scf.execute_region {\n", CALLS, "\nscf.yield }", 50)),
)
TWICE = "func.func private @f{new}() {{\ncall @f{old}() : () -> ()\ncall @f{old}() : () -> ()\nreturn }}"
LEAF = 'func.func private @f0() {\n"a.b"() : () -> ()\nreturn }'


def inline_doubling():
    mlirlab.limits.grown_ops = 5000
    raise mlirlab.MLIRError(mlirlab.parse(chain(LEAF, TWICE, 40)).apply("inline").remarks[0])


case("calls/inlining doubles", "grown_ops", inline_doubling)
ONCE = "func.func private @f{new}() {{\ncall @f{old}() : () -> ()\nreturn }}"
case("slow/inlining a chain", None, lambda: mlirlab.parse(chain(LEAF, ONCE, 1500)).apply("inline"))

# Memory.

SIZE = "%n = arith.constant 100000 : index\n%x = arith.constant 1.0 : f32\n"
SMALL = "%t = arith.constant dense<1.0> : tensor<1x1xf32>\n"
SHAPE = "%s = arith.constant dense<100000> : tensor<2xi64>\n"
TOO_LARGE = {
    "empty": (f"%r = tensor.empty() : {HUGE}", HUGE),
    "dynamic empty": (f"{SIZE}%r = tensor.empty(%n, %n) : {DYNAMIC}", DYNAMIC),
    "splat constant": (f"%r = arith.constant dense<1.0> : {HUGE}", HUGE),
    "hex splat": (f'%r = arith.constant dense<"0x0000803F"> : {HUGE}', HUGE),
    "sparse constant": (f"%r = arith.constant sparse<[[0, 0]], [1.0]> : {HUGE}", HUGE),
    "folded": (f"%a = arith.constant dense<1.0> : {HUGE}\n%r = arith.addf %a, %a : {HUGE}", HUGE),
    "splat": (f"{SIZE}%r = tensor.splat %x[%n, %n] : {DYNAMIC}", DYNAMIC),
    "vector": (f"{SIZE}%r = vector.broadcast %x : f32 to vector<99999x99999xf32>", "vector<99999x99999xf32>"),
    "iota": (f"%r = stablehlo.iota dim = 0 : {HUGE}", HUGE),
    "dynamic iota": (f"{SHAPE}%r = stablehlo.dynamic_iota %s, dim = 0 : (tensor<2xi64>) -> {DYNAMIC}", DYNAMIC),
    "broadcast": (
        f"{SMALL}{SHAPE}%r = stablehlo.dynamic_broadcast_in_dim %t, %s, dims = [0, 1]"
        f" : (tensor<1x1xf32>, tensor<2xi64>) -> {DYNAMIC}",
        DYNAMIC,
    ),
    "outer sum": (
        f"{SIZE}%a = tensor.splat %x[%n] : tensor<?x1xf32>\n%b = tensor.splat %x[%n] : tensor<1x?xf32>\n"
        f"%r = chlo.broadcast_add %a, %b : (tensor<?x1xf32>, tensor<1x?xf32>) -> {DYNAMIC}",
        DYNAMIC,
    ),
    "outer product": (
        f"{SIZE}%a = tensor.splat %x[%n] : tensor<?x1xf32>\n%b = tensor.splat %x[%n] : tensor<1x?xf32>\n"
        f"%r = stablehlo.dot %a, %b : (tensor<?x1xf32>, tensor<1x?xf32>) -> {DYNAMIC}",
        DYNAMIC,
    ),
    "pad": (
        f"{SIZE}{SMALL}%r = tensor.pad %t low[%n, %n] high[0, 0] {{\n^bb0(%i: index, %j: index):\n"
        f"tensor.yield %x : f32\n}} : tensor<1x1xf32> to {DYNAMIC}",
        DYNAMIC,
    ),
    "alloc": ("%r = memref.alloc() : memref<99999x99999xf32>", "memref<99999x99999xf32>"),
    "dynamic alloca": (f"{SIZE}%r = memref.alloca(%n, %n) : memref<?x?xf32>", "memref<?x?xf32>"),
    "range": (
        "%r = tt.make_range {start = 0 : i32, end = 1073741824 : i32} : tensor<1073741824xi32>",
        "tensor<1073741824xi32>",
    ),
}
for name, (body, result) in TOO_LARGE.items():
    case(f"tensors/{name}", "tensor_bytes", use, function(body, "", result))
case("tensors/random input", "tensor_bytes", use, function("", f"%a: {HUGE}"))
case("slow/random bytes", None, use, function("", "%a: tensor<200000000xi8>"))
case(
    "tensors/no elements",
    "",
    use,
    function("%r = tensor.empty() : tensor<0x9999999999x9999999999xf32>", "", "tensor<0x9999999999x9999999999xf32>"),
)
GLOBAL = 'memref.global "private" @g : memref<99999x99999xf32> = dense<1.0>\n'
case(
    "tensors/global",
    "tensor_bytes",
    use,
    GLOBAL + function("%r = memref.get_global @g : memref<99999x99999xf32>", "", "memref<99999x99999xf32>"),
)


def convolve(op):
    """Its windows would take 3 GB if they were all copied."""
    types = "tensor<1x500x500x4xf32>", "tensor<32x32x4x1xf32>", "tensor<1x469x469x1xf32>"
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("abc", types))
    module = mlirlab.parse(function(op.format(*types), arguments, types[2]))
    module.run("main", *random_arguments(module._function("main")))


def hold_many(line, type):
    mlirlab.limits.memory_bytes = 400 * 2**20
    made = "".join(f"%v{k} = {line} : {type}\n" for k in range(60))
    returned = ", ".join(f"%v{k}" for k in range(60))
    types = ", ".join([type] * 60)
    start = (
        "%n = arith.constant 8000000 : index\n%x = arith.constant 1.0 : f32\n%a = tensor.splat %x[%n] : tensor<?xf32>"
    )
    start += "\n%z = arith.constant 0 : index\n%b = tensor.cast %a : tensor<?xf32> to tensor<8000000xf32>"
    mlirlab.parse(f"func.func @main() -> ({types}) {{\n{start}\n{made}return {returned} : {types}\n}}").main()


def show(array):
    from mlirlab.views.values import value_html

    assert len(value_html(array)) < 10**6


case(
    "slow/linalg windows",
    None,
    convolve,
    "%r = linalg.conv_2d_nhwc_hwcf ins(%a, %b : {0}, {1}) outs(%c : {2}) -> {2}",
)
case(
    "slow/stablehlo windows",
    None,
    convolve,
    "%r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {{}}"
    " {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}} : ({0}, {1}) -> {2}",
)
case("tensors/many static", "memory_bytes", hold_many, "arith.addf %b, %b", "tensor<8000000xf32>")
case("tensors/many dynamic", "memory_bytes", hold_many, "arith.addf %a, %a", "tensor<?xf32>")
case("tensors/many inserts", "memory_bytes", hold_many, "tensor.insert %x into %b[%z]", "tensor<8000000xf32>")
case("tensors/many buffers", "memory_bytes", hold_many, "memref.alloc(%n)", "memref<?xf32>")
case("tensors/many results", "memory_bytes", hold_many, "tensor.splat %x[%n]", "tensor<?xf32>")
case("slow/shown", None, lambda: show(np.broadcast_to(np.int8(1), (16000, 16000))))

# Passes.

MATMUL = function(
    "%r = linalg.matmul ins(%a, %a : {0}, {0}) outs(%a : {0}) -> {0}".format("tensor<6x6xf32>"),
    "%a: tensor<6x6xf32>",
    "tensor<6x6xf32>",
)


def never_converge():
    from mlirlab.dialects import arith
    from mlirlab.rewrite import apply_patterns, pattern

    @pattern
    def commute(op: arith.AddI, build):
        return build(arith.AddI, op.rhs, op.lhs)

    apply_patterns(mlirlab.parse(COUNT_DOWN)._root, [commute])


case("passes/no fixed point", "rewrites_per_op", never_converge)
for pipeline in (
    "tile{sizes=999999999999,999999999999},canonicalize,vectorize",
    f"tile{{sizes={'9' * 30}}}",
    f"tile{{sizes={'9' * 5000}}}",
    f"distribute-workgroups{{sizes={'9' * 30}}}",
    "to-loops,loop-unroll{factor=999999999}",
    "tile{sizes=1,1,1}," * 10,
    "(" * 10**5,
    "any(" * 10**5,
    "tile{" * 10**5,
):
    case(f"passes/{pipeline[:50]} ({len(pipeline)})", "", use, MATMUL, pipeline)
UNBOUNDED = loops(1).replace("to %c1", "to %n").replace("(%m", "(%n: index, %m")
case("passes/unrolled again and again", "", use, UNBOUNDED, "loop-unroll{factor=1000}," * 3)

# Long lines, on which a careless regular expression takes quadratic time.

RUNS = [
    " ",
    "\n",
    " \n",
    '\\"',
    '"\\',
    "(",
    "<",
    "{",
    "[",
    "a",
    "a.",
    "a<",
    "a ",
    "1",
    "1x",
    "%a, ",
    "%",
    "#",
    "@",
    "-",
    "//",
]
RUNS += ["{-# ", "{ ", "loc(", ": ", "::", "a::", "dense<", "('a' operation: @", "IR Dump After ", "} ", "%a = "]
PLACES = {
    "alone": "{}",
    "in a string": '"{}\n// é',
    "in a function": function("{}").replace("{\n", "{{\n").replace("\n}", "\n}}"),
    "in an unknown op": "foo.bar %a {} x\nfoo.bar",
    "in an attribute": "#a = #foo.bar<x{}x>",
    "in a constant": "#a = dense<[{}]> : tensor<2xf32>",
    "in resources": "module {{\n}}\n{{-# {} #-}}",
}


def read_long_line(text):
    highlight(text)
    view_log(HEADER + text + "\n" + HEADER + "module {\n" + text + "\n}\n")
    view_log(HEADER.replace("CSE", text))
    mlirlab.parse(text)


for run in RUNS:
    for place, template in PLACES.items():
        case(f"lines/{run!r} {place}", "", lambda t=template, r=run: read_long_line(t.format(r * (200_000 // len(r)))))


def outcome(action):
    try:
        action()
    except InternalError as error:
        return f"crashed: {error.message}"
    except mlirlab.MLIRError as error:
        return f"refused: {error.message}"
    except BaseException as error:
        return f"crashed: {error!r}"
    return "worked"


def under_caps(action):
    """The outcome of `action` in a child process."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        mlirlab.limits.memory_bytes = Limits().memory_bytes
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        text = outcome(action).replace("\n", " ")
        os.write(writer, (text if len(text) < 200 else f"{text[:100]}...{text[-100:]}").encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        said = pipe.read()
    return said if (status := os.waitpid(child, 0)[1]) == 0 else f"killed by signal {os.WTERMSIG(status)}"


def is_right(limit, ending):
    if ending.startswith("refused"):
        return limit is not None and limit in ending
    return ending == "worked" and not limit


def main(prefixes):
    warnings.simplefilter("ignore")
    all_ops(), all_passes(), use(MATMUL)  # so that no child need load anything
    wrong = 0
    for name, (limit, action) in CASES.items():
        if name.startswith(tuple(prefixes) or ""):
            began, ending = time.perf_counter(), under_caps(action)
            wrong += not is_right(limit, ending)
            mark = "ok" if is_right(limit, ending) else "WRONG"
            print(f"{mark:5} {time.perf_counter() - began:4.1f} s  {name}: {ending}", flush=True)
    return bool(wrong)


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
