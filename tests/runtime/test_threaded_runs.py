"""Several threads may run one Module."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mlirlab


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def in_threads(function, inputs):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, inputs))


def test_a_run_that_ends_leaves_another_its_depth():
    module = mlirlab.parse("""
    func.func @f(%n: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %is_zero = arith.cmpi eq, %n, %zero : i32
      %r = scf.if %is_zero -> i32 {
        scf.yield %zero : i32
      } else {
        %m = arith.subi %n, %one : i32
        %rest = func.call @f(%m) : (i32) -> i32
        %sum = arith.addi %rest, %one : i32
        scf.yield %sum : i32
      }
      return %r : i32
    }""")
    limit, depths = sys.getrecursionlimit(), [1500, 1, 700] * 12
    assert in_threads(module.f, depths) == depths
    assert sys.getrecursionlimit() == limit


def test_each_run_has_its_own_globals_and_tiles():
    module = mlirlab.parse("""
    memref.global @total : memref<50xi32> = dense<1>
    func.func @f(%a: memref<50xi32>) -> memref<50xi32> {
      %total = memref.get_global @total : memref<50xi32>
      linalg.add ins(%a, %total : memref<50xi32>, memref<50xi32>) outs(%total : memref<50xi32>)
      return %total : memref<50xi32>
    }""").apply("tile{sizes=7}")
    results = in_threads(lambda number: module.f(np.full(50, number, np.int32)).tolist(), range(40))
    assert results == [[number + 1] * 50 for number in range(40)]


def test_only_the_run_with_an_undefined_value_warns_and_each_prints_once(capsys):
    module = mlirlab.parse("""
    func.func @f(%n: i32) -> i32 {
      vector.print %n : i32
      %r = arith.shrui %n, %n : i32
      return %r : i32
    }""")
    with warnings.catch_warnings(record=True, action="always") as seen:
        in_threads(module.f, range(20, 44))
    assert len(seen) == 12
    assert sorted(map(int, capsys.readouterr().out.split())) == list(range(20, 44))
