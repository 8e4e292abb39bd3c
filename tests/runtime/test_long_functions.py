"""Python compiles a function with many nested defs in quadratic time, so most regions must stand outside it."""

import numpy as np

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.ir.symbols import symbol_in
from mlirlab.runtime.compile import CompiledRegion

TYPE = "tensor<3xi64>"


def steps(count):
    """Each step is a loop around a generic, which uses values from both levels around it."""
    loops = "".join(
        f"""
        %k{k} = arith.constant {k} : i64
        %v{k + 1} = scf.for %i = %c0 to %c2 step %c1 iter_args(%t = %v{k}) -> {TYPE} {{
          %n = arith.index_cast %i : index to i64
          %next = linalg.generic {{indexing_maps = [#id], iterator_types = ["parallel"]}} outs(%t : {TYPE}) {{
          ^bb0(%x: i64):
            %y = arith.xori %x, %k{k} : i64
            %z = arith.addi %y, %n : i64
            linalg.yield %z : i64
          }} -> {TYPE}
          scf.yield %next : {TYPE}
        }}"""
        for k in range(count)
    )
    constants = "".join(f"%c{number} = arith.constant {number} : index\n" for number in range(3))
    header = f"#id = affine_map<(i) -> (i)>\nfunc.func @f(%v0: {TYPE}) -> {TYPE} {{"
    return mlirlab.parse(f"{header}\n{constants}{loops}\nreturn %v{count} : {TYPE}\n}}")


def nested_defs(module):
    source = CompiledRegion(symbol_in(ir_of(module), "f").body).source
    return source.count(" def ")


def test_nested_defs_do_not_grow_with_the_function():
    assert nested_defs(steps(40)) == nested_defs(steps(120)) > 0


def test_regions_that_stand_outside_see_the_values_around_them():
    expected = np.array([1, 50, 999])
    found = steps(70).f(expected)
    for k in range(70):
        for i in range(2):
            expected = (expected ^ k) + i
    np.testing.assert_array_equal(found, expected)
