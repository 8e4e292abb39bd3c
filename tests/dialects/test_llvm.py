"""The llvm dialect: its layout, its memory errors, its libraries and its spellings."""

import random
import re

import numpy as np
import pytest
from oracles import TO_LLVM, mlir_opt, mlir_runner
from paths import ROOT

import mlirlab
from mlirlab.dialects import llvm
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.syntax.attributes import AttributeReader

LIBC = """
    llvm.func @malloc(i64) -> !llvm.ptr
    llvm.func @free(!llvm.ptr)
    llvm.func @printf(!llvm.ptr, ...) -> i32
"""
NUMBERS = "".join(f"%c{k} = llvm.mlir.constant({k} : i64) : i64\n" for k in (0, 1, 4, 16))


def main(body, before=""):
    return f"{LIBC}{before}\nllvm.func @main() {{\n{NUMBERS}{body}\nllvm.return\n}}"


def assert_prints_as_mlir_runner(text, capsys):
    mlirlab.parse(text).run("main")
    assert re.sub(r"0x\w+", "0x0", capsys.readouterr().out) == mlir_runner(text) != ""


def random_type(rng, depth=0):
    kind = rng.choice(["scalar", "vector", "array", "struct", "struct"][: 5 if depth < 3 else 2])
    if kind == "scalar":
        return rng.choice("i1 i8 i16 i24 i32 i64 i128 f16 f32 f64 !llvm.ptr".split())
    if kind == "vector":
        return f"vector<{rng.choice([1, 3, 4, 9])}x{rng.choice(['i1', 'i8', 'f32', 'f64'])}>"
    if kind == "array":
        return f"!llvm.array<{rng.randint(0, 3)} x {random_type(rng, depth + 1)}>"
    members = ", ".join(random_type(rng, depth + 1) for _ in range(rng.randint(1, 4)))
    return f"!llvm.struct<{rng.choice(['', '', 'packed '])}({members})>"


def test_sizes_and_offsets_are_llvms(capsys):
    rng, lines = random.Random(0), ["%null = llvm.mlir.zero : !llvm.ptr"]
    for k in range(80):
        type = f"!llvm.struct<(i8, {random_type(rng)})>"
        for name, indices in ((f"size{k}", "1"), (f"offset{k}", "0, 1")):
            lines.append(f"%p{name} = llvm.getelementptr %null[{indices}] : (!llvm.ptr) -> !llvm.ptr, {type}")
            lines.append(f"%{name} = llvm.ptrtoint %p{name} : !llvm.ptr to i64\nvector.print %{name} : i64")
    x86 = 'module attributes {llvm.data_layout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"} {'
    assert_prints_as_mlir_runner(x86 + main("\n".join(lines)) + "}", capsys)


def test_narrow_lanes_are_packed(capsys):
    body = """
        %flags = llvm.mlir.constant(dense<[1, 0, 0, 1, 1, 0, 1, 0]> : vector<8xi1>) : vector<8xi1>
        %byte = llvm.bitcast %flags : vector<8xi1> to i8
        vector.print %byte : i8
        %word = llvm.mlir.constant(-1234567 : i32) : i32
        %slot = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
        llvm.store %word, %slot : i32, !llvm.ptr
        %nibbles = llvm.load %slot : !llvm.ptr -> vector<8xi4>
        %wide = llvm.sext %nibbles : vector<8xi4> to vector<8xi32>
        vector.print %wide : vector<8xi32>
        %second = llvm.getelementptr %slot[1] : (!llvm.ptr) -> !llvm.ptr, i8
        %unaligned = llvm.load %second {alignment = 1} : !llvm.ptr -> i16
        vector.print %unaligned : i16
    """
    assert_prints_as_mlir_runner(main(body), capsys)


@pytest.mark.parametrize("type", ["i8", "i32", "i64"])
def test_integer_intrinsics_at_their_extremes(type, capsys):
    width = int(type[1:])
    numbers = [0, 1, -1, 3, 2 ** (width - 1) - 1, -(2 ** (width - 1)), 2 ** (width // 2), 77]
    vector, pairs = f"vector<64x{type}>", np.array(np.meshgrid(numbers, numbers), object).reshape(2, -1)
    lines = [
        f"%{name} = llvm.mlir.constant(dense<{list(row)}> : {vector}) : {vector}" for name, row in zip("ab", pairs)
    ]
    operands = dict.fromkeys("sadd.sat uadd.sat ssub.sat usub.sat scmp ucmp".split(), "ab")
    operands |= {"fshl": "abb", "fshr": "aba", "bitreverse": "a", "ctpop": "a"}
    for k, (name, given) in enumerate(operands.items()):
        values, types = ", ".join(f"%{each}" for each in given), ", ".join([vector] * len(given))
        lines.append(f'%r{k} = "llvm.intr.{name}"({values}) : ({types}) -> {vector}\nvector.print %r{k} : {vector}')
    for name in "sadd uadd ssub usub smul umul".split():
        pair = f"!llvm.struct<({vector}, vector<64xi1>)>"
        lines.append(f'%{name} = "llvm.intr.{name}.with.overflow"(%a, %b) : ({vector}, {vector}) -> {pair}')
        lines.append(f"%{name}1 = llvm.extractvalue %{name}[1] : {pair}\nvector.print %{name}1 : vector<64xi1>")
    assert_prints_as_mlir_runner(main("\n".join(lines)), capsys)


def test_printf_globals_and_a_call_through_a_pointer(capsys):
    before = r"""
        llvm.mlir.global internal constant @format("%5d|%-4u|%lx|%hhd|%.2f|%*g|%s|%c|100%%\0A\00")
        llvm.mlir.global internal constant @word("caf\C3\A9\00")
        llvm.func @twice(%x: i32) -> i32 {
          %y = llvm.add %x, %x : i32
          llvm.return %y : i32
        }
        llvm.mlir.global internal @table() : !llvm.struct<(i8, ptr)> {
          %empty = llvm.mlir.undef : !llvm.struct<(i8, ptr)>
          %f = llvm.mlir.addressof @twice : !llvm.ptr
          %full = llvm.insertvalue %f, %empty[1] : !llvm.struct<(i8, ptr)>
          llvm.return %full : !llvm.struct<(i8, ptr)>
        }
    """
    body = """
        %table = llvm.mlir.addressof @table : !llvm.ptr
        %entry = llvm.getelementptr %table[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, ptr)>
        %f = llvm.load %entry : !llvm.ptr -> !llvm.ptr
        %n = llvm.mlir.constant(100 : i32) : i32
        %m = llvm.call %f(%n) : !llvm.ptr, (i32) -> i32
        %minus = llvm.mlir.constant(-9 : i32) : i32
        %x = llvm.mlir.constant(2.675 : f64) : f64
        %format = llvm.mlir.addressof @format : !llvm.ptr
        %word = llvm.mlir.addressof @word : !llvm.ptr
        llvm.call @printf(%format, %m, %minus, %c16, %m, %x, %minus, %x, %word, %n) vararg(!llvm.func<i32 (ptr, ...)>)
            : (!llvm.ptr, i32, i32, i64, i32, f64, i32, f64, !llvm.ptr, i32) -> i32
    """
    assert_prints_as_mlir_runner(main(body, before), capsys)


def test_lowered_code_prints_and_copies_memrefs(capsys):
    text = """
        memref.global "private" constant @numbers : memref<2x3xf32> = dense<[[1.0, 2.5, 3.0], [4.0, 5.0, 6.0]]>
        func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
        func.func @main() {
          %all = memref.get_global @numbers : memref<2x3xf32>
          %part = memref.subview %all[0, 1] [2, 2] [1, 1]
              : memref<2x3xf32> to memref<2x2xf32, strided<[3, 1], offset: 1>>
          %copy = memref.alloc() : memref<2x2xf32>
          memref.copy %part, %copy : memref<2x2xf32, strided<[3, 1], offset: 1>> to memref<2x2xf32>
          %unranked = memref.cast %copy : memref<2x2xf32> to memref<*xf32>
          call @printMemrefF32(%unranked) : (memref<*xf32>) -> ()
          memref.dealloc %copy : memref<2x2xf32>
          %half = arith.constant 1.5 : f16
          vector.print %half : f16
          vector.print str "done"
          return
        }
    """
    lowered = mlir_opt(text, f"--pass-pipeline=builtin.module({''.join(TO_LLVM.split())})")
    assert_prints_as_mlir_runner(lowered, capsys)


HEAP = "%p = llvm.call @malloc(%c16) : (i64) -> !llvm.ptr\n"
STACK = "%p = llvm.alloca %c4 x i32 : (i64) -> !llvm.ptr\n"
FREE = "llvm.call @free(%p) : (!llvm.ptr) -> ()\n"
LOAD = "%x = llvm.load %p : !llvm.ptr -> i32"
LOAD_AT = "%q = llvm.getelementptr %p[{}] : (!llvm.ptr) -> !llvm.ptr, i8\n%x = llvm.load %q : !llvm.ptr -> {}"
OTHERS = """
    llvm.mlir.global internal constant @fixed(7 : i64) : i64
    llvm.func @dangling(%n: i64) -> !llvm.ptr {
      %slot = llvm.alloca %n x i32 : (i64) -> !llvm.ptr
      llvm.return %slot : !llvm.ptr
    }
"""


@pytest.mark.parametrize(
    "body, message",
    [
        (HEAP + LOAD_AT.format(16, "i32"), "4 bytes at offset 16 of an allocation of 16"),
        (HEAP + LOAD_AT.format(13, "i32"), "4 bytes at offset 13"),
        (HEAP + LOAD_AT.format(-4, "i32"), "at offset -4"),
        (STACK + LOAD_AT.format(4, "vector<4xi32>"), "16 bytes at offset 4"),
        (HEAP + LOAD.replace("%x", "%early") + "\n" + FREE + LOAD, "already been freed"),
        (HEAP + FREE + FREE.strip(), "already been freed"),
        (STACK + FREE.strip(), "malloc did not give"),
        ("%p = llvm.call @dangling(%c4) : (i64) -> !llvm.ptr\n" + LOAD, "(?s)freed.*llvm.return"),
        (STACK + "llvm.intr.lifetime.end %p : !llvm.ptr\n" + LOAD, "(?s)freed.*lifetime.end"),
        ("%s = llvm.intr.stacksave : !llvm.ptr\n" + STACK + "llvm.intr.stackrestore %s : !llvm.ptr\n" + LOAD, "freed"),
        ("%p = llvm.mlir.zero : !llvm.ptr\n" + LOAD, "the pointer is null"),
        ("%p = llvm.mlir.poison : !llvm.ptr\n" + LOAD, "nothing is allocated"),
        ("%p = llvm.mlir.addressof @fixed : !llvm.ptr\nllvm.store %c1, %p : i64, !llvm.ptr", "constant"),
        (HEAP + "llvm.call %p() : !llvm.ptr, () -> ()", "does not point at a function"),
        (
            HEAP + "%q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i8\n"
            '"llvm.intr.memcpy"(%q, %p, %c4) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()',
            "overlap",
        ),
    ],
)
def test_a_bad_access_is_an_error_at_its_line(body, message):
    text = main(body, OTHERS)
    with pytest.raises(mlirlab.MLIRError, match=message) as caught:
        mlirlab.parse(text).run("main")
    assert text.splitlines()[caught.value.line - 1] == body.splitlines()[-1]


def test_a_division_by_zero_names_the_llvm_op():
    text = "llvm.func @f(%a: i32, %b: i32) -> i32 {\n%c = llvm.sdiv %a, %b : i32\nllvm.return %c : i32\n}"
    with pytest.raises(mlirlab.MLIRError, match="llvm.sdiv: it divides 7 by zero"):
        mlirlab.parse(text).f(7, 0)


def test_python_passes_an_array_for_a_pointer_and_a_tuple_for_a_struct():
    module = mlirlab.parse("""
        llvm.func @f(%p: !llvm.ptr, %pair: !llvm.struct<(i64, f32)>) -> !llvm.struct<(i64, f32)> {
          %i = llvm.extractvalue %pair[0] : !llvm.struct<(i64, f32)>
          %new = llvm.extractvalue %pair[1] : !llvm.struct<(i64, f32)>
          %q = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
          %old = llvm.atomicrmw fadd %q, %new monotonic : !llvm.ptr, f32
          %result = llvm.insertvalue %old, %pair[1] : !llvm.struct<(i64, f32)>
          llvm.return %result : !llvm.struct<(i64, f32)>
        }""")
    matrix = np.arange(6, dtype=np.float32).reshape(3, 2)
    assert module.f(matrix[:, 1], (2, 0.5)) == (2, 5)
    assert matrix[:, 1].tolist() == [1, 3, 5.5]
    with pytest.raises(mlirlab.MLIRError, match="pass a NumPy array"):
        module.f(3, (2, 0.5))


def test_typed_pointers_are_read_as_opaque_ones():
    module = mlirlab.parse("""
        llvm.func @f(%p: !llvm.ptr<struct<(i32, f32)>>, %n: i64) -> f32 {
          %slot = llvm.alloca %n x f32 : (i64) -> !llvm.ptr<f32>
          %q = llvm.getelementptr %p[%n, 1] : (!llvm.ptr<struct<(i32, f32)>>, i64) -> !llvm.ptr<f32>
          %x = llvm.load %q : !llvm.ptr<f32>
          llvm.store %x, %slot : !llvm.ptr<f32>
          %null = llvm.mlir.null : !llvm.ptr<i8>
          %bytes = llvm.bitcast %slot : !llvm.ptr<f32> to !llvm.ptr<i8>
          %y = llvm.load %slot : !llvm.ptr<f32>
          llvm.return %y : f32
        }""")
    assert module.f(np.arange(4, dtype=np.float32), 1) == 3
    assert "-> !llvm.ptr, !llvm.struct<(i32, f32)>" in mlir_opt(str(module))


def test_the_spellings_after_llvm_22():
    module = mlirlab.parse("""
        llvm.func @f(%p: !llvm.ptr, %mask: vector<2xi1>, %other: vector<2xf32>) {
          %x = llvm.intr.masked.load(%p, %mask, %other), alignment(4) <nontemporal>
              : (!llvm.ptr, vector<2xi1>, vector<2xf32>) -> vector<2xf32>
          %y = llvm.fadd %x, %other fastmath<contract> : vector<2xf32>
          llvm.intr.masked.store(%y, %p, %mask), alignment(4) : vector<2xf32>, vector<2xi1> into !llvm.ptr
          llvm.return
        }""")
    one_element = np.ones(1, np.float32)
    module.f(one_element, [True, False], [2, 3])
    assert one_element == 3 and "#llvm.fastmath<contract>" in mlir_opt(str(module))


@pytest.mark.parametrize(
    "text",
    [
        '!llvm.struct<"a, (b", packed (i8, ptr<3>)>',
        '!llvm.struct<"a", opaque>',
        "!llvm.func<void (array<2 x ptr>, ...)>",
    ],
)
def test_a_type_prints_as_it_was_written(text):
    assert str(AttributeReader().type(text)) == text


@pytest.mark.parametrize(
    "body, message",
    [
        ("%x = llvm.mlir.undef : !llvm.array<f32>", "a count and a type"),
        ("%x = llvm.mlir.undef : !llvm.struct<i32>", "members of a struct"),
        ("%s = llvm.mlir.undef : !llvm.struct<(i8)>\n%x = llvm.extractvalue %s[1] : !llvm.struct<(i8)>", "no member 1"),
        (HEAP + "%q = llvm.getelementptr %p[0, 0] : (!llvm.ptr) -> !llvm.ptr, f32", "too many indices"),
        (HEAP + "%q = llvm.getelementptr %p[0] : (!llvm.ptr) -> !llvm.ptr", "what type"),
        ("%x = llvm.fadd %c1, %c1 : i64", "expected a float"),
        ("%x = llvm.bitcast %c1 : i64 to f32", "differ in width"),
        ("llvm.call @free(%c1) : (i64) -> ()", "expected the arguments"),
    ],
)
def test_a_mistake_is_named(body, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        mlirlab.parse(main(body))


def test_a_struct_is_written_with_its_padding():
    type, memory = AttributeReader().type("!llvm.struct<(i8, i32, array<2 x i16>, ptr)>"), AddressSpace()
    address = memory.allocate(llvm.size_of(type))
    llvm.write(memory, address, type, (1, -2, (3, 4), address))
    expected = np.array((1, -2, (3, 4), address), np.dtype("i1, i4, 2i2, i8", align=True))
    assert memory.bytes_at(address, expected.nbytes).view(expected.dtype)[0] == expected
    assert llvm.read(memory, address, type) == (1, -2, (3, 4), address)


def test_the_example_of_the_manual_runs():
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/llvm.md").read_text(), re.DOTALL)[1], {})
