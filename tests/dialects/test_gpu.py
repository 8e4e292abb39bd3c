"""Kernels give NumPy's answers, however their threads diverge, and what hardware would hide is reported."""

import re

import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab
from benchmarks import gpu_kernels as kernels
from benchmarks.gpu_kernels import SHARED, launching
from mlirlab import MLIRError, MLIRWarning
from mlirlab.dialects.gpu.simt import running

pytestmark = pytest.mark.filterwarnings("error::mlirlab.MLIRWarning")


def integers(*shape, below=9, dtype=np.int32):
    return np.random.default_rng(sum(shape)).integers(0, below, shape).astype(dtype)


def transposing(padding):
    x = integers(21, 35, below=999, dtype=np.float32)
    return kernels.transpose(21, 35, 8, padding), [x, np.zeros((35, 21), np.float32)], x.T


def cases():
    a, b = integers(19, 21, dtype=np.float32), integers(21, 13, dtype=np.float32)
    rows, bins = integers(3, 77), integers(1000, below=50, dtype=np.int64)
    p, q, r = integers(32, 48, dtype=np.float16), integers(48, 48, dtype=np.float16), integers(32, 48, dtype=np.float32)
    return {
        "naive transpose": transposing(None),
        "padded transpose": transposing(1),
        "matmul": (kernels.matmul(19, 13, 21, 8), [a, b, np.zeros((19, 13), np.float32)], a @ b),
        "scan": (kernels.scan(3, 77), [rows.copy()], rows.cumsum(axis=1)),
        "histogram": (kernels.histogram(1000, 50, 3, 40), [bins, np.zeros(50, np.int32)], np.bincount(bins)),
        "warp sums": (kernels.warp_sums(3, 77), [rows, np.zeros(3, np.int32)], rows.sum(axis=1)),
        "mma": (kernels.mma_matmul(32, 48, 48), [p, q, r.copy()], r + p.astype(np.float32) @ q.T),
    }


FORMS = {
    "as written": lambda text: text,
    "generic": lambda text: mlirlab.parse(text).to_text(generic=True),
    "outlined by mlir-opt": lambda text: mlir_opt(str(mlirlab.parse(text)), "--gpu-kernel-outlining"),
    "branches by mlir-opt": lambda text: mlir_opt(text, "--convert-scf-to-cf", "--mlir-print-op-generic"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", cases())
def test_kernel_gives_numpys_answer(name, form):
    text, arguments, expected = cases()[name]
    mlirlab.parse(FORMS[form](text)).f(*arguments)
    np.testing.assert_array_equal(arguments[-1], expected)


@pytest.mark.parametrize("name", cases())
def test_blocks_in_several_batches_give_the_same(name, monkeypatch):
    monkeypatch.setattr(running, "THREADS_AT_ONCE", 128)
    text, arguments, expected = cases()[name]
    mlirlab.parse(text).f(*arguments)
    np.testing.assert_array_equal(arguments[-1], expected)


@pytest.mark.parametrize("name", ["padded transpose", "matmul", "scan", "histogram"])
def test_each_barrier_is_missed(name):
    text = cases()[name][0]
    barriers = list(re.finditer("gpu.barrier", text))
    assert barriers
    for barrier in barriers:
        with pytest.raises(MLIRError, match="data race in workgroup memory") as caught:
            mlirlab.parse(text[: barrier.start()] + text[barrier.end() :]).f(*cases()[name][1])
        assert "gpu.barrier is missing" in caught.value.hint


def test_barrier_orders_only_the_memory_that_it_fences():
    text, arguments, expected = cases()["padded transpose"]
    mlirlab.parse(text.replace("gpu.barrier", f"gpu.barrier memfence [{SHARED}]")).f(*arguments)
    np.testing.assert_array_equal(arguments[-1], expected)
    with pytest.raises(MLIRError, match="data race") as caught:
        mlirlab.parse(text.replace("gpu.barrier", "gpu.barrier memfence [#gpu.address_space<global>]")).f(*arguments)
    assert caught.value.hint.endswith("leaves out workgroup memory")


def test_race_names_both_accesses_both_threads_and_the_barrier():
    text = kernels.transpose(4, 4, 4, 0).replace("gpu.barrier", "")
    store, load = (text[: text.index(part)].count("\n") + 1 for part in ("%tile[%ty, %tx]", "%tile[%tx, %ty]"))
    with pytest.raises(MLIRError) as caught:
        mlirlab.parse(text).f(np.ones((4, 4), np.float32), np.ones((4, 4), np.float32))
    error = caught.value
    assert "thread (1, 0) of block 0 reads %tile[1, 0], which thread (0, 1) of block 0 writes" in error.message
    assert (error.line, error.notes[0].location.line) == (load, store)
    assert error.hint == f"a gpu.barrier is missing between line {store} and line {load}"


def each_thread(body, threads=40, blocks=2, **options):
    """The `%y` of each thread. `%x` is its number in the block, as an i32."""
    out = f"memref<{blocks}x{threads}xi32>"
    body = f"%x = arith.index_cast %tx : index to i32\n{body}\nmemref.store %y, %out[%bx, %tx] : {out}"
    numbers = sorted(set(re.findall(r"%i(\d+)\b", body)))
    body = "".join(f"%i{number} = arith.constant {number} : i32\n" for number in numbers) + body
    result = np.zeros((blocks, threads), np.int32)
    mlirlab.parse(launching(f"%out: {out}", body, (blocks,), (threads,), **options)).f(result)
    assert (result == result[0]).all()
    return result[0].tolist()


COLLATZ = """
func.func @steps(%n: i32) -> i32 {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %3 = arith.constant 3 : i32
  cf.br ^test(%n, %0 : i32, i32)
^done:
  return %count : i32
^odd:
  %triple = arith.muli %k, %3 : i32
  %up = arith.addi %triple, %1 : i32
  cf.br ^test(%up, %next : i32, i32)
^test(%k: i32, %count: i32):
  %ends = arith.cmpi sle, %k, %1 : i32
  cf.cond_br %ends, ^done, ^step
^step:
  %next = arith.addi %count, %1 : i32
  %bit = arith.andi %k, %1 : i32
  %half = arith.shrui %k, %1 : i32
  cf.switch %bit : i32, [default: ^odd, 0: ^test(%half, %next : i32, i32)]
}
func.func @triangle(%n: i32) -> i32 {
  %1 = arith.constant 1 : i32
  %ends = arith.cmpi sle, %n, %1 : i32
  %y = scf.if %ends -> i32 {
    scf.yield %n : i32
  } else {
    %less = arith.subi %n, %1 : i32
    %rest = func.call @triangle(%less) : (i32) -> i32
    %sum = arith.addi %rest, %n : i32
    scf.yield %sum : i32
  }
  return %y : i32
}"""


def collatz(n):
    return 0 if n <= 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


PRIVATE_RAMP = """%m = memref.alloca() : memref<48xi32>
affine.for %k = 0 to 48 {
  %n = arith.index_cast %k : index to i32
  %v = arith.muli %n, %x : i32
  affine.store %v, %m[%k] : memref<48xi32>
}"""
WINDOW = "memref<?xi32, strided<[1], offset: ?>>"
TOTAL = "%y = vector.reduction <add>, %v : vector<4xi32> into i32"
BY_THREAD = {
    "branches": ("%y = func.call @steps(%x) : (i32) -> i32", collatz),
    "recursion": ("%y = func.call @triangle(%x) : (i32) -> i32", lambda t: t * (t + 1) // 2),
    "switch": (
        """%k = arith.remui %tx, %c3 : index
        %y = scf.index_switch %k -> i32 case 2 { scf.yield %x : i32 } case 0 { scf.yield %i7 : i32 }
        default { scf.yield %i1 : i32 }""",
        lambda t: [7, 1, t][t % 3],
    ),
    "affine": (
        """%y = affine.for %k = max affine_map<()[t] -> (t - 9, 0)>()[%tx] to %tx step 2 iter_args(%s = %i0) -> i32 {
          %n = affine.if affine_set<(k) : (k mod 3 == 0)>(%k) -> i32 { affine.yield %i5 : i32 }
               else { affine.yield %i1 : i32 }
          %next = arith.addi %s, %n : i32
          affine.yield %next : i32
        }""",
        lambda t: sum(1 if k % 3 else 5 for k in range(max(t - 9, 0), t, 2)),
    ),
    "guarded division": (
        """%ok = arith.cmpi ne, %x, %i0 : i32
        %y = scf.if %ok -> i32 { %q = arith.divsi %i99, %x : i32  scf.yield %q : i32 } else { scf.yield %i0 : i32 }""",
        lambda t: 99 // t if t else 0,
    ),
    "vector load": (
        f"{PRIVATE_RAMP}\n%v = vector.load %m[%tx] : memref<48xi32>, vector<4xi32>\n{TOTAL}",
        lambda t: t * (4 * t + 6),
    ),
    "padded transfer of a view": (
        f"""{PRIVATE_RAMP}
        %size = arith.remui %tx, %c6 : index
        %view = memref.subview %m[%tx] [%size] [1] : memref<48xi32> to {WINDOW}
        %v = vector.transfer_read %view[%c0], %x : {WINDOW}, vector<4xi32>
        {TOTAL}""",
        lambda t: sum(t * (t + k) if k < t % 6 else t for k in range(4)),
    ),
    "masked load": (
        f"""{PRIVATE_RAMP}
        %size = arith.remui %tx, %c5 : index
        %mask = vector.create_mask %size : vector<4xi1>
        %ones = arith.constant dense<1> : vector<4xi32>
        %v = vector.maskedload %m[%tx], %mask, %ones : memref<48xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
        {TOTAL}""",
        lambda t: sum(t * (t + k) if k < t % 5 else 1 for k in range(4)),
    ),
    "vector arithmetic": (
        """%ramp = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
        %all = vector.broadcast %x : i32 to vector<4xi32>
        %product = arith.muli %all, %ramp : vector<4xi32>
        %at = arith.remui %tx, %c4 : index
        %changed = vector.insert %i7, %product[%at] : i32 into vector<4xi32>
        %small = arith.cmpi ult, %x, %i9 : i32
        %chosen = arith.select %small, %ramp, %changed : vector<4xi32>
        %second = vector.extract %chosen[1] : i32 from vector<4xi32>
        %v = vector.insert %second, %chosen[0] : i32 into vector<4xi32>
        """
        + TOTAL,
        lambda t: 11 if t < 9 else sum(7 if k == t % 4 else t * (k + 1) for k in (1, 1, 2, 3)),
    ),
    "vector shapes": (
        """%pair = vector.from_elements %x, %i5 : vector<2xi32>
        %rows = vector.broadcast %pair : vector<2xi32> to vector<3x2xi32>
        %changed = vector.insert %i9, %rows[2, 1] : i32 into vector<3x2xi32>
        %columns = vector.transpose %changed, [1, 0] : vector<3x2xi32> to vector<2x3xi32>
        %flat = vector.shape_cast %columns : vector<2x3xi32> to vector<6xi32>
        %v = vector.extract_strided_slice %flat {offsets = [2], sizes = [4], strides = [1]}
            : vector<6xi32> to vector<4xi32>
        """
        + TOTAL,
        lambda t: t + 5 + 5 + 9,
    ),
    "linalg and a copy": (
        f"""{PRIVATE_RAMP}
        %size = arith.remui %tx, %c3 : index
        %view = memref.subview %m[%tx] [%size] [1] : memref<48xi32> to {WINDOW}
        %copy = memref.alloca(%size) : memref<?xi32>
        memref.copy %view, %copy : {WINDOW} to memref<?xi32>
        %sum = memref.alloca() : memref<i32>
        linalg.fill ins(%i1 : i32) outs(%sum : memref<i32>)
        linalg.dot ins(%view, %copy : {WINDOW}, memref<?xi32>) outs(%sum : memref<i32>)
        %y = memref.load %sum[] : memref<i32>""",
        lambda t: 1 + sum((t * (t + k)) ** 2 for k in range(t % 3)),
    ),
    "a parallel loop": (
        f"""{PRIVATE_RAMP}
        %y = scf.parallel (%k) = (%c0) to (%tx) step (%c1) init(%i0) -> i32 {{
          %lane = gpu.lane_id
          %e = memref.load %m[%lane] : memref<48xi32>
          scf.reduce(%e : i32) {{ ^bb0(%p: i32, %q: i32):
            %s = arith.addi %p, %q : i32
            scf.reduce.return %s : i32 }}
        }}""",
        lambda t: t * t * (t % 32),
    ),
    "cluster": (
        "%y = gpu.subgroup_reduce add %x cluster(size = 4, stride = 2) : (i32) -> i32",
        lambda t: sum(range(t // 8 * 8 + t % 2, t // 8 * 8 + 8, 2)),
    ),
    "reduction of the active lanes": (
        """%odd = arith.trunci %x : i32 to i1
        %y = scf.if %odd -> i32 { %r = gpu.subgroup_reduce maxsi %x : (i32) -> i32  scf.yield %r : i32 }
             else { %r = gpu.subgroup_broadcast %x, first_active_lane : i32  scf.yield %r : i32 }""",
        lambda t: min(t | 31, 39) if t % 2 else t // 32 * 32,
    ),
    "block reduction": ("%y = gpu.all_reduce add %x uniform {} : (i32) -> i32", lambda t: sum(range(40))),
    "shuffle up": (
        "%v, %ok = gpu.shuffle up %x, %i3, %i32 : i32\n%y = arith.select %ok, %v, %i99 : i32",
        lambda t: t - 3 if t % 32 >= 3 else 99,
    ),
    "rotate": (
        "%v, %ok = gpu.rotate %x, 3, 8 : i32\n%y = arith.select %ok, %v, %i99 : i32",
        lambda t: t // 8 * 8 + (t + 3) % 8 if t % 32 < 8 else 99,
    ),
    "generic atomic": (
        f"""%m = memref.alloc() : memref<i32, {SHARED}>
        %first = arith.cmpi eq, %tx, %c0 : index
        scf.if %first {{ memref.store %i0, %m[] : memref<i32, {SHARED}> }}
        gpu.barrier
        %old = memref.generic_atomic_rmw %m[] : memref<i32, {SHARED}> {{ ^bb0(%s: i32):
          %next = arith.addi %s, %x : i32
          memref.atomic_yield %next : i32 }}
        gpu.barrier
        %y = memref.load %m[] : memref<i32, {SHARED}>""",
        lambda t: sum(range(40)),
    ),
}


@pytest.mark.parametrize("name", BY_THREAD)
def test_each_thread_gets_its_own_answer(name):
    body, expected = BY_THREAD[name]
    assert each_thread(body, after=COLLATZ) == list(map(expected, range(40)))


def test_views_of_dynamic_shared_memory_race_byte_by_byte():
    whole, words, bytes_ = (f"memref<{shape}, {SHARED}>" for shape in ("?xi8", "4xi32", "16xi8"))
    body = f"""%all = gpu.dynamic_shared_memory : {whole}
    %words = memref.view %all[%c16][] : {whole} to {words}
    %bytes = memref.view %all[%c16][] : {whole} to {bytes_}
    %x = arith.index_cast %tx : index to i32
    memref.store %x, %words[%tx] : {words}
    gpu.barrier
    %at = affine.apply affine_map<(t) -> (12 - t * 4)>(%tx)
    %y = memref.load %bytes[%at] : {bytes_}
    memref.store %y, %out[%bx, %tx] : memref<2x4xi8>"""
    text = launching("%out: memref<2x4xi8>, %size: i32", body, (2,), (4,), "dynamic_shared_memory_size %size")
    out = np.zeros((2, 4), np.int8)
    mlirlab.parse(text).f(out, 32)
    assert out.tolist() == [[3, 2, 1, 0]] * 2
    with pytest.raises(MLIRError, match=r"data race.*%bytes\[12\]"):
        mlirlab.parse(text.replace("gpu.barrier", "")).f(out, 32)


def test_one_array_passed_twice_races_with_itself():
    f, x = mlirlab.parse(kernels.transpose(8, 8, 4)).f, np.ones((8, 8), np.float32)
    with pytest.raises(MLIRError, match="data race in global memory"):
        f(x, x)


FEW = "%few = arith.cmpi ult, %tx, %c5 : index\n"


@pytest.mark.parametrize(
    "body, message",
    [
        (FEW + "scf.if %few { gpu.barrier }", "only some threads reach it.*thread 5 of block 0 does not"),
        (FEW + "scf.if %few { gpu.barrier } else { gpu.barrier }", "only some threads"),
        (FEW + "cf.cond_br %few, ^out, ^on\n^out: gpu.terminator\n^on: gpu.barrier", "only some threads"),
        ("scf.for %k = %c0 to %tx step %c1 { gpu.barrier }", "only some threads"),
        (FEW + "scf.if %few { %v, %ok = gpu.shuffle xor %x, %i1, %i32 : i32 }", "shuffle: only some threads"),
        (FEW + "scf.if %few { %v = gpu.all_reduce add %x uniform {} : (i32) -> i32 }", "only some threads"),
        ("%v, %ok = gpu.shuffle xor %x, %i1, %x : i32", "the width must be"),
        ("%v = memref.load %out[%tx, %tx] : memref<2x40xi32>", r"thread 2 of block 0, the index \[2, 2\] is out"),
        ("%v = arith.divsi %i1, %x : i32", "zero"),
        ("%v = gpu.thread_id x upper_bound 39", "breaks its upper_bound"),
        ("memref.store %x, %out[%c0, %c0] : memref<2x40xi32>", "data race in global memory"),
        ("%v = memref.load %out[%c0, %tx] : memref<2x40xi32>", "no barrier can order two blocks"),
    ],
)
def test_mistake_is_an_error_at_its_line(body, message):
    with pytest.raises(MLIRError, match=message) as caught:
        each_thread(f"{body}\n%y = arith.addi %x, %x : i32")
    assert caught.value.line


@pytest.mark.parametrize(
    "body, message",
    [
        ("%y = memref.load %m[%c1] : memref<4xi32, 3>", r"reads %m\[1\], which is unwritten workgroup memory"),
        ("memref.store %i1, %m[%c1] : memref<4xi32, 3>\n%y = arith.addi %x, %x : i32", "both write the same value"),
        ("%y, %ok = gpu.shuffle down %x, %i1, %i32 : i32", "does not take part.*reaches the buffer %out"),
    ],
)
def test_doubtful_kernel_warns(body, message):
    with pytest.warns(MLIRWarning, match=message):
        each_thread(body, attributions="workgroup(%m : memref<4xi32, 3>)")


def test_lost_update_is_not_blamed_on_a_barrier():
    body = """%old = memref.load %out[%bx, %c0] : memref<2x40xi32>
    %y = arith.addi %old, %i1 : i32
    memref.store %y, %out[%bx, %c0] : memref<2x40xi32>"""
    with pytest.raises(MLIRError, match="data race") as caught:
        each_thread(body)
    assert "memref.atomic_rmw" in caught.value.hint and "barrier" not in caught.value.hint


def test_race_under_a_branch_says_that_all_threads_need_the_barrier():
    body = """scf.if %few { memref.store %x, %out[%bx, %tx] : memref<2x40xi32> }
    else { %v = memref.load %out[%bx, %c0] : memref<2x40xi32> }
    %y = arith.addi %x, %x : i32"""
    with pytest.raises(MLIRError, match="data race") as caught:
        each_thread(FEW + body)
    assert caught.value.hint.endswith("at a place that every thread of the block reaches")


def test_launch_beyond_the_limits_is_refused():
    with pytest.raises(MLIRError, match="at most 1024 threads"):
        mlirlab.parse(launching("", "", threads=(33, 32))).f()
    with pytest.raises(MLIRError, match="at most 1,048,576 blocks"):
        mlirlab.parse(launching("", "", blocks=(2**20, 2))).f()


@pytest.mark.parametrize(
    "launch, most, message",
    [
        (lambda n: {"threads": (1, 1, n)}, 64, "64 threads along z, not 65"),
        (lambda n: {"blocks": (1, n), "threads": (1,)}, 65535, "65,535 blocks along y, not 65,536"),
        (
            lambda n: {"attributions": f"workgroup(%a : memref<{n}xf32, 3>, %b : memref<64x64xf64, 3>)"},
            4096,
            "49,152 bytes of static workgroup memory, not 49,156",
        ),
    ],
)
def test_launch_that_hardware_would_refuse_warns(launch, most, message):
    mlirlab.parse(launching("", "", **launch(most))).f()
    with pytest.warns(MLIRWarning, match=message):
        mlirlab.parse(launching("", "", **launch(most + 1))).f()


def test_unwritten_device_memory_is_noticed_through_a_kernel():
    text = launching("%out: memref<4xf32>", "%x = memref.load %m[%tx] : memref<4xf32>", threads=(4,))
    text = text.replace("  gpu.launch", "%m = gpu.alloc () : memref<4xf32>\ngpu.launch")
    mlirlab.parse(text).f(np.zeros(4, np.float32))
    used = text.replace("gpu.terminator", "memref.store %x, %out[%tx] : memref<4xf32>\ngpu.terminator")
    with pytest.warns(MLIRWarning, match="gpu.alloc: an element is read before it is written"):
        mlirlab.parse(used).f(np.zeros(4, np.float32))


def test_printf_follows_c(capsys):
    body = '%h = arith.constant 0.5 : f32\ngpu.printf "%lld: %4.2f\\n", %tx, %h : index, f32'
    mlirlab.parse(launching("", body, threads=(2,))).f()
    assert capsys.readouterr().out == "0: 0.50\n1: 0.50\n"
