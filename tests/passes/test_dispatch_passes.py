"""Which ops share a dispatch. tests/test_random_pipelines.py checks the answers on many more programs."""

import numpy as np

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.dialects import flow

T = "tensor<?x?xf32>"
PRODUCT = f"""
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : {T}
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty(%n, %n) : {T}
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : {T}) -> {T}
  %exp = linalg.exp ins(%x : {T}) outs(%empty : {T}) -> {T}
  %product = linalg.matmul ins(%exp, %x : {T}, {T}) outs(%zeros : {T}) -> {T}
"""


def formed(body, pipeline="form-dispatch-regions"):
    """The dispatches of a function of one square matrix, whose answer must survive forming and outlining."""
    module = mlirlab.parse(f"func.func @main(%x: {T}) -> {T} {{ {body}\n return %y : {T} }}")
    x = np.random.default_rng(0).standard_normal((3, 3)).astype(np.float32)
    result = module.apply(pipeline)
    outlined = mlirlab.parse(str(result.apply("outline-dispatch-regions")))
    for form in (mlirlab.parse(str(result)), outlined):
        np.testing.assert_allclose(form.main(x), module.main(x), rtol=1e-6)
    dispatches, calls = ([op for op in m._root.walk() if isinstance(op, flow.Dispatching)] for m in (result, outlined))
    assert contents(calls) == contents(dispatches) and all(isinstance(call, flow.Dispatch) for call in calls)
    return dispatches


def contents(dispatches):
    kept = ("linalg.", "tensor.pad", "tensor.concat", "stablehlo.sort")
    return [" ".join(op.name.split(".")[1] for op in d.kernel.entry if op.name.startswith(kept)) for d in dispatches]


def test_a_root_takes_its_fill_and_consumers_but_no_producer_that_it_would_recompute():
    dispatches = formed(f"{PRODUCT} %y = linalg.tanh ins(%product : {T}) outs(%empty : {T}) -> {T}")
    assert contents(dispatches) == ["exp", "fill matmul tanh"]
    assert len(dispatches[1].workload) == 2


def test_a_consumer_that_needs_another_tile_stays_out():
    dispatches = formed(f"""{PRODUCT}
      %turned = linalg.transpose ins(%product : {T}) outs(%empty : {T}) permutation = [1, 0]
      %y = linalg.add ins(%product, %turned : {T}, {T}) outs(%empty : {T}) -> {T}""")
    assert contents(dispatches) == ["exp", "fill matmul transpose", "add"]


def test_a_group_does_not_move_past_another_user():
    dispatches = formed(f"""{PRODUCT}
      %corner = tensor.extract %product[%c0, %c0] : {T}
      %corners = linalg.fill ins(%corner : f32) outs(%empty : {T}) -> {T}
      %y = linalg.add ins(%product, %corners : {T}, {T}) outs(%empty : {T}) -> {T}""")
    assert contents(dispatches) == ["exp", "fill matmul", "fill add"]


def test_slices_in_a_loop_become_loads_and_stores_of_a_tied_operand():
    row = "tensor<?xf32>"
    (dispatch,) = formed(
        f"""
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = tensor.dim %x, %c0 : {T}
      %y = scf.for %i = %c0 to %n step %c1 iter_args(%m = %x) -> {T} {{
        %row = tensor.extract_slice %m[%i, 0] [1, %n] [1, 1] : {T} to {row}
        %negated = arith.negf %row : {row}
        %next = tensor.insert_slice %negated into %m[0, %i] [%n, 1] [1, 1] : {row} into {T}
        scf.yield %next : {T}
      }}""",
        "convert-elementwise-to-linalg,canonicalize,form-dispatch-regions",
    )
    assert [mode for value, mode in dispatch.accesses() if str(value.type) == T] == ["read-write"]
    assert not any("slice" in op.name for op in dispatch.kernel.walk())


def test_ops_that_only_move_data_get_dispatches_too():
    dispatches = formed(f"""
      %zero = arith.constant 0.0 : f32
      %padded = tensor.pad %x low[1, 0] high[0, 0] {{ ^bb0(%i: index, %j: index): tensor.yield %zero : f32 }}
          : {T} to {T}
      %y = tensor.concat dim(0) %padded, %x : ({T}, {T}) -> {T}""")
    assert contents(dispatches) == ["pad", "concat"]


def test_to_dispatch_makes_one_kernel_of_a_dense_layer():
    (dispatch,) = formed(
        f"""
      %product = stablehlo.dot %x, %x : ({T}, {T}) -> {T}
      %sum = stablehlo.add %product, %x : {T}
      %y = stablehlo.tanh %sum : {T}""",
        "to-dispatch",
    )
    assert [mode for value, mode in dispatch.accesses() if str(value.type) == T] == ["read", "write"]


def test_an_op_whose_result_has_no_known_shape_stays_with_a_remark():
    module = mlirlab.parse("""func.func @main(%shape: tensor<1xi32>) -> tensor<?xi32> {
      %y = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
      return %y : tensor<?xi32>
    }""").apply("form-dispatch-regions")
    assert "not known until it has been computed" in module.remarks[0]
    assert module.main([3]).tolist() == [0, 1, 2]


def test_every_op_that_the_dispatch_passes_make_names_the_models_line():
    module = mlirlab.parse(f"""func.func @main(%x: {T}) -> {T} {{
      %y = stablehlo.dot %x, %x : ({T}, {T}) -> {T} loc("model.py":12:3)
      return %y : {T}
    }}""").apply("to-dispatch,distribute-workgroups{sizes=2,2},outline-dispatch-regions")
    elsewhere = [op.name for op in ir_of(module).walk() if not (op.location and "model.py" in str(op.location.origin))]
    assert elsewhere == ["builtin.module", "func.func", "func.return"]
