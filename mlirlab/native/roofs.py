"""The two roofs of this machine, each measured by a small kernel that goes through our own passes."""

import os
import sys
from functools import cache
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.entry_points import find_function
from mlirlab.native.compiled import MachineCode
from mlirlab.native.process import shared_arena
from mlirlab.reading import read_module

STREAMED_BYTES = 256 * 2**20  # more than nearly any processor's caches
_STREAMS = 4  # a core prefetches too little of a single one to get all that memory can give
_TRIPS = 200_000
_ACCUMULATOR_BYTES = (384, 1536)
"""Enough independent FMAs to hide their latency, with no spills: 12 AVX or 24 NEON registers, or 24 of AVX-512."""

_MULTIPLY_AND_ADD = """
!row = vector<{lanes}x{element}>
func.func @kernel(%rows: memref<{cores}x{lanes}x{element}>, %factor: {element}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %trips = arith.constant {trips} : index
  %factors = vector.broadcast %factor : {element} to !row
  scf.forall (%core) in ({cores}) {{
    %start = vector.load %rows[%core, %c0] : memref<{cores}x{lanes}x{element}>, !row
    %end = scf.for %trip = %c0 to %trips step %c1 iter_args(%sums = %start) -> !row {{
      %next = vector.fma %factors, %factors, %sums : !row
      scf.yield %next : !row
    }}
    vector.store %end, %rows[%core, %c0] : memref<{cores}x{lanes}x{element}>, !row
  }}
  return
}}"""

_READ = """
!data = tensor<{cores}x{streams}x{length}xi32>
!totals = memref<{cores}x{streams}x16xi32>
!lines = vector<{streams}x16xi32>
func.func @kernel(%data: !data, %totals: !totals) {{
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %length = arith.constant {length} : index
  %zero = arith.constant 0 : i32
  %zeros = arith.constant dense<0> : !lines
  scf.forall (%core) in ({cores}) {{
    %total = scf.for %at = %c0 to %length step %c16 iter_args(%sums = %zeros) -> !lines {{
      %lines = vector.transfer_read %data[%core, %c0, %at], %zero {{in_bounds = [true, true]}} : !data, !lines
      %next = arith.addi %sums, %lines : !lines
      scf.yield %next : !lines
    }}
    vector.store %total, %totals[%core, %c0, %c0] : !totals, !lines
  }}
  return
}}"""


class Roof(NamedTuple):
    cores: int
    element: str  # the type of the FLOPs
    flops_per_second: float
    bytes_per_second: float

    def at(self, flops_per_byte: float) -> float:
        return min(self.flops_per_second, flops_per_byte * self.bytes_per_second)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def is_busy() -> bool:
    return os.getloadavg()[0] > (os.cpu_count() or 1)


def roof(cores: int, element: str) -> Roof:
    """It is remembered for as long as this process lives. One from a busy machine is not used on a quiet one."""
    counts, was_busy = {1, cores}, is_busy()  # where others take turns on the cores, one alone may get further
    flops = max(_peak_flops(count, element, was_busy) for count in counts)
    return Roof(cores, element, flops, max(_bandwidth(count, was_busy) for count in counts))


@cache
def _peak_flops(cores: int, element: str, _was_busy: bool) -> float:
    dtype = np.dtype(np.float64 if element == "f64" else np.float32)
    rates = []
    for size in _ACCUMULATOR_BYTES:
        lanes = size // dtype.itemsize
        text = _MULTIPLY_AND_ADD.format(cores=cores, lanes=lanes, element=element, trips=_TRIPS)
        rates.append(2 * cores * lanes * _TRIPS / _seconds(text, np.zeros((cores, lanes), dtype), 1.0))
    return max(rates)


@cache
def _bandwidth(cores: int, _was_busy: bool) -> float:
    length = STREAMED_BYTES // cores // _STREAMS // 64 * 16
    data = shared_arena().copy_of(np.broadcast_to(np.int32(1), (cores, _STREAMS, length)))
    text = _READ.format(cores=cores, streams=_STREAMS, length=length)
    return data.nbytes / _seconds(text, data, np.zeros((cores, _STREAMS, 16), np.int32))


def _seconds(text: str, *arguments: object) -> float:
    return MachineCode(find_function(read_module(text), "kernel"), "").seconds(arguments, None)
