"""A pass may reorder a function's iterations only if no call in the module passes it memory that overlaps."""

import numpy as np
import pytest

import mlirlab

M = "memref<4x4xi32>"
PIPELINES = ["tile{sizes=2,3}", "vectorize", "linalg-interchange{order=1,0}"]
TRANSPOSE = f"linalg.transpose ins(%a : {M}) outs(%b : {M}) permutation = [1, 0]"
GLOBAL = f"memref.global @state : {M} = dense<{np.arange(16).reshape(4, 4).tolist()}>\n"


def function(name, parameters, *lines):
    signature = ", ".join(f"%{parameter}: {M}" for parameter in parameters)
    return "\n".join([f"func.func @{name}({signature}) {{", *lines, "return", "}\n"])


def call(name, arguments):
    return (
        f"func.call @{name}({', '.join(f'%{each}' for each in arguments)}) : ({', '.join([M] * len(arguments))}) -> ()"
    )


def get(name):
    return f"%{name} = memref.get_global @state : {M}"


def copy(source, target):
    return f"memref.copy %{source}, %{target} : {M} to {M}"


G = function("g", "ab", TRANSPOSE)
ALIASED = {
    "passed twice": G + function("f", "x", call("g", "xx")),
    "through two calls": G + function("h", "pq", call("g", "qp")) + function("f", "x", call("h", "xx")),
    "as a view": G + function("f", "x", f"%y = memref.cast %x : {M} to {M}", call("g", "xy")),
    "a global that is also passed": GLOBAL
    + function("g", "b", get("a"), TRANSPOSE)
    + function("f", "x", get("s"), call("g", "s"), copy("s", "x")),
    "a global that a call returns": GLOBAL
    + f"func.func @fetch() -> {M} {{\n{get('s')}\nreturn %s : {M}\n}}\n"
    + function("f", "x", get("a"), f"%b = func.call @fetch() : () -> {M}", TRANSPOSE, copy("a", "x")),
}


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("kind", ALIASED)
def test_iterations_on_shared_memory_keep_their_order(kind, pipeline):
    expected, found = np.arange(16, dtype=np.int32).reshape(4, 4), np.arange(16, dtype=np.int32).reshape(4, 4)
    for i, j in np.ndindex(4, 4):
        expected[i, j] = expected[j, i]
    after = mlirlab.parse(ALIASED[kind]).apply(pipeline)
    after.f(found)
    np.testing.assert_array_equal(found, expected)
    assert after.remarks


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_stride_that_a_caller_chooses_may_be_zero(pipeline):
    view = "memref<4x4xi32, strided<[?, ?]>>"
    module = mlirlab.parse(f"""
    func.func @g(%a: {M}, %v: {view}) {{
      linalg.sub ins(%a, %v : {M}, {view}) outs(%v : {view})
      return
    }}
    func.func @f(%a: {M}, %b: memref<1xi32>, %s: index) {{
      %v = memref.reinterpret_cast %b to offset: [0], sizes: [4, 4], strides: [%s, %s] : memref<1xi32> to {view}
      call @g(%a, %v) : ({M}, {view}) -> ()
      return
    }}""")
    terms, found, expected = np.arange(16, dtype=np.int32) ** 2, np.zeros(1, np.int32), 0
    for term in terms:
        expected = term - expected
    module.apply(pipeline).f(terms.reshape(4, 4), found, 0)
    assert found.tolist() == [expected]


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_buffers_that_only_take_turns_are_distinct(pipeline):
    recursive = function("g", "ab", TRANSPOSE, call("g", "ba"))
    module = mlirlab.parse(recursive + function("f", "xy", call("g", "xy"), call("g", "yx")))
    after = module.apply(pipeline)
    assert not after.remarks
    assert str(after) != str(module)
