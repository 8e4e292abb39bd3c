"""GPU kernels: guards, coalescing, barriers, banks and reductions."""

from collections.abc import Iterator

import numpy as np

from mlirlab.classroom import WriteKernel, no

_UNTOUCHED = 99  # fills an output, so that an element that is never stored shows

_Calls = Iterator[tuple[np.ndarray, ...]]


def _matrices_and_biases(rng: np.random.Generator) -> _Calls:
    for rows, columns in ((1, 1), (2, 3), (8, 32), (9, 2), (3, 33), (41, 70), (67, 5), (2, 1031)):
        yield rng.integers(-4, 6, (rows, columns)), rng.integers(1, 50, columns)


def _vectors(rng: np.random.Generator) -> _Calls:
    for n in (1, 2, 9, 65, 511, 513, 1031, 4096):
        yield rng.integers(2, 50, n) * rng.choice([-1, 1], n), np.full(n, _UNTOUCHED)


def _rows_of_64(rng: np.random.Generator) -> _Calls:
    for rows in (1, 2, 19):
        yield (rng.integers(1, 10, (rows, 64)) * rng.choice([-1, 1], (rows, 64)),)


def _rows_of_32(rng: np.random.Generator) -> _Calls:
    for rows in (1, 2, 31, 33, 70, 128):
        yield rng.integers(-40, 60, (rows, 32)), np.full(rows, _UNTOUCHED)


def _rows_with_a_peak(rng: np.random.Generator) -> _Calls:
    """A maximum hides every element but one, so the peak takes each place in turn."""
    for n in (1, 2, 3, 33):
        yield rng.integers(-9, 0, (n, n)) + 20 * np.eye(n), np.full(n, _UNTOUCHED)
    yield np.array([[-3.4e38, -np.inf], [-np.inf, -np.inf]]), np.full(2, _UNTOUCHED)
    yield rng.normal(-50, 1, (130, 131)) + 20 * np.eye(130, 131, 1), np.full(130, _UNTOUCHED)
    x = rng.normal(0, 1, (16, 1096))
    x[np.arange(16), np.linspace(0, 1095, 16).astype(int)] = 20
    yield x, np.full(16, _UNTOUCHED)


def _add_bias(x: np.ndarray, bias: np.ndarray) -> None:
    x += bias


def _square(x: np.ndarray, out: np.ndarray) -> None:
    out[:] = x * x


def _running_sums(x: np.ndarray) -> None:
    x[:] = x.cumsum(axis=1)


def _row_sums(x: np.ndarray, out: np.ndarray) -> None:
    out[:] = x.sum(axis=1)


def _row_maxima(x: np.ndarray, out: np.ndarray) -> None:
    out[:] = x.max(axis=1)


EXERCISES = [
    WriteKernel(
        "cover-the-matrix",
        title="Cover the matrix",
        difficulty="easy",
        task="This adds `bias[j]` to each `x[i, j]`, with a thread for each element. It is right only when the blocks, "
        "of 8 rows by 32 columns, fit the matrix exactly. Make it right for any matrix that is not empty.\n\n"
        "In all five exercises, the kernel must have no race and must share the work among its threads, and the "
        "host must not read or write a buffer itself.",
        starter="""
            func.func @add_bias(%x: memref<?x?xf32>, %bias: memref<?xf32>) {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c8 = arith.constant 8 : index
              %c32 = arith.constant 32 : index
              %rows = memref.dim %x, %c0 : memref<?x?xf32>
              %columns = memref.dim %x, %c1 : memref<?x?xf32>
              %across = arith.divui %columns, %c32 : index
              %down = arith.divui %rows, %c8 : index
              gpu.launch blocks(%bx, %by, %bz) in (%gx = %across, %gy = %down, %gz = %c1)
                         threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c8, %sz = %c1) {
                %i = gpu.global_id y
                %j = gpu.global_id x
                %a = memref.load %x[%i, %j] : memref<?x?xf32>
                %b = memref.load %bias[%j] : memref<?xf32>
                %sum = arith.addf %a, %b : f32
                memref.store %sum, %x[%i, %j] : memref<?x?xf32>
                gpu.terminator
              }
              return
            }""",
        reference=_add_bias,
        inputs=_matrices_and_biases,
        hints=[
            "How many blocks does it launch for a matrix of one element? `arith.ceildivui` rounds up.",
            "Then some threads lie outside the matrix, below it or to its right. `arith.andi` joins two conditions.",
        ],
    ),
    WriteKernel(
        "coalesce-the-loop",
        title="Eight elements each",
        difficulty="medium",
        task="Each block squares 512 elements, and each of its 64 threads takes eight of those. The answers are right, "
        "but the accesses are not coalesced. Share out the elements in another way, so that a vector of 4,096 takes "
        "1,024 global transactions, the fewest possible, and still only 512 threads. It must stay right for any length "
        "from 1 up.",
        starter="""
            func.func @square(%x: memref<?xf32>, %out: memref<?xf32>) {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c8 = arith.constant 8 : index
              %c64 = arith.constant 64 : index
              %c512 = arith.constant 512 : index
              %n = memref.dim %x, %c0 : memref<?xf32>
              %blocks = arith.ceildivui %n, %c512 : index
              gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
                         threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
                scf.for %k = %c0 to %c8 step %c1 {
                  %i = affine.apply affine_map<(b, t, k) -> (b * 512 + t * 8 + k)>(%bx, %tx, %k)
                  %inside = arith.cmpi ult, %i, %n : index
                  scf.if %inside {
                    %a = memref.load %x[%i] : memref<?xf32>
                    %square = arith.mulf %a, %a : f32
                    memref.store %square, %out[%i] : memref<?xf32>
                  }
                }
                gpu.terminator
              }
              return
            }""",
        reference=_square,
        inputs=_vectors,
        most_transactions=1024,
        most_threads=512,
        hints=[
            "A request is what a warp touches at one moment. Which elements do threads 0, 1 and 2 read when `%k` is 0?",
            "Neighbouring threads should take neighbouring elements. Then how far apart are one thread's eight?",
        ],
    ),
    WriteKernel(
        "race-free-scan",
        title="Running sums without a race",
        difficulty="medium",
        task="Each block replaces a row of 64 numbers by its running sums, in six rounds. In each round, every thread "
        "adds to its own sum the one that stood `%distance` places to the left when the round began. The idea is "
        "right, but the threads race. Repair it. No thread may read or write more than 40 elements in all, of "
        "global and shared memory.",
        starter="""
            !shared = memref<64xi32, #gpu.address_space<workgroup>>
            func.func @running_sums(%x: memref<?x64xi32>) {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c6 = arith.constant 6 : index
              %c64 = arith.constant 64 : index
              %rows = memref.dim %x, %c0 : memref<?x64xi32>
              gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %c1, %gz = %c1)
                         threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) workgroup(%sums : !shared) {
                %first = memref.load %x[%bx, %tx] : memref<?x64xi32>
                memref.store %first, %sums[%tx] : !shared
                scf.for %round = %c0 to %c6 step %c1 {
                  %distance = arith.shli %c1, %round : index
                  %has_left = arith.cmpi uge, %tx, %distance : index
                  scf.if %has_left {
                    %from = arith.subi %tx, %distance : index
                    %left = memref.load %sums[%from] : !shared
                    %own = memref.load %sums[%tx] : !shared
                    %sum = arith.addi %own, %left : i32
                    memref.store %sum, %sums[%tx] : !shared
                  }
                }
                %last = memref.load %sums[%tx] : !shared
                memref.store %last, %x[%bx, %tx] : memref<?x64xi32>
                gpu.terminator
              }
              return
            }""",
        reference=_running_sums,
        inputs=_rows_of_64,
        most_per_thread=40,
        hints=[
            "There are two races: a thread may read its neighbour's sum too early, and it may read it too late.",
            "All must have read before any writes. But a barrier cannot stand inside this `scf.if`, which some skip.",
            "Read in an `scf.if %has_left -> i32` whose `else` yields 0. Add and store after it.",
        ],
    ),
    WriteKernel(
        "sums-without-conflicts",
        title="Row sums without bank conflicts",
        difficulty="medium",
        task="Each block sums 32 rows of 32 numbers. It copies them to shared memory, so that the reads are coalesced, "
        "and then each thread adds up one row. Get rid of the bank conflicts. A matrix of 128 rows must still take "
        "at most 528 global transactions, and any number of rows from 1 up must still work.",
        starter="""
            !shared = memref<1024xi32, #gpu.address_space<workgroup>>
            func.func @row_sums(%x: memref<?x32xi32>, %out: memref<?xi32>) {
              %zero = arith.constant 0 : i32
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c32 = arith.constant 32 : index
              %rows = memref.dim %x, %c0 : memref<?x32xi32>
              %blocks = arith.ceildivui %rows, %c32 : index
              gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
                         threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) workgroup(%tile : !shared) {
                %top = arith.muli %bx, %c32 : index
                %remaining = arith.subi %rows, %top : index
                %count = arith.minui %remaining, %c32 : index
                scf.for %row = %c0 to %count step %c1 {
                  %i = arith.addi %top, %row : index
                  %a = memref.load %x[%i, %tx] : memref<?x32xi32>
                  %to = affine.apply affine_map<(r, c) -> (r * 32 + c)>(%row, %tx)
                  memref.store %a, %tile[%to] : !shared
                }
                gpu.barrier
                %has_row = arith.cmpi ult, %tx, %count : index
                scf.if %has_row {
                  %sum = scf.for %column = %c0 to %c32 step %c1 iter_args(%so_far = %zero) -> i32 {
                    %from = affine.apply affine_map<(r, c) -> (r * 32 + c)>(%tx, %column)
                    %b = memref.load %tile[%from] : !shared
                    %next = arith.addi %so_far, %b : i32
                    scf.yield %next : i32
                  }
                  %mine = arith.addi %top, %tx : index
                  memref.store %sum, %out[%mine] : memref<?xi32>
                }
                gpu.terminator
              }
              return
            }""",
        reference=_row_sums,
        inputs=_rows_of_32,
        most_transactions=528,
        most_bank_conflicts=0,
        hints=[
            "Word `w` is in bank `w mod 32`. Which banks do the 32 threads ask for when `%column` is 0?",
            "You can move the rows apart. Or use no more memory: a sum may start at any column, and wrap around.",
        ],
    ),
    WriteKernel(
        "block-maximum",
        title="The maximum of each row",
        difficulty="hard",
        task="Set `out[i]` to the greatest element of row `i`, for a matrix of any size that is not empty. Elements "
        "may be −∞, but none is NaN. Use no atomic op, and neither `gpu.all_reduce` nor `gpu.subgroup_reduce`.\n\n"
        "For 16 rows of 1,096, no thread may read or write more than 80 elements, of global and shared memory, and "
        "there must be at most 2,300 global transactions, no bank conflicts, and at most 160 divergent branches.",
        starter="""
            !shared = memref<128xf32, #gpu.address_space<workgroup>>
            func.func @row_maxima(%x: memref<?x?xf32>, %out: memref<?xf32>) {
              %lowest = arith.constant 0xFF800000 : f32  // minus infinity
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c128 = arith.constant 128 : index
              %rows = memref.dim %x, %c0 : memref<?x?xf32>
              %columns = memref.dim %x, %c1 : memref<?x?xf32>
              gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %c1, %gz = %c1)
                         threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) workgroup(%best : !shared) {
                gpu.terminator
              }
              return
            }""",
        reference=_row_maxima,
        inputs=_rows_with_a_peak,
        most_per_thread=80,
        most_transactions=2300,
        most_bank_conflicts=0,
        most_divergent_branches=160,
        rules=[no("memref.atomic_rmw", "memref.generic_atomic_rmw", "gpu.all_reduce", "gpu.subgroup_reduce")],
        hints=[
            "A row may be longer than the block. First let each thread find the maximum of its own columns, with "
            "`arith.maximumf`, and put that in `%best`.",
            "A loop from `%tx` to `%columns` in steps of 128 is coalesced, and needs no guard.",
            "Then reduce the 128 by a tree in which the busy threads are neighbours, and let one store the result.",
        ],
    ),
]
