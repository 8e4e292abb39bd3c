import numpy as np
import pytest
from samples import FILL, SCALE, TOTAL

import mlirlab
from mlirlab.runtime.keeping import NotKept, contents
from mlirlab.runtime.record import BODY_VISITS, LARGEST_WITH_BODY
from mlirlab.views.steps import recording_html, step_html
from mlirlab.widgets.stepper import Stepper

ROW_SUM = """func.func @f(%a: tensor<2x?xf32>) -> tensor<2xf32> {
  %nan = arith.constant 0x7FC00000 : f32
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%a : tensor<2x?xf32>) outs(%init : tensor<2xf32>) {
  ^bb0(%x: f32, %partial: f32):
    %root = math.sqrt %x : f32
    %sum = arith.addf %partial, %root : f32
    linalg.yield %sum : f32
  } -> tensor<2xf32>
  return %r : tensor<2xf32>
}"""


def test_values_by_name():
    recording = mlirlab.parse(TOTAL).record("total", 4)
    assert recording.results == recording["%sum"] == recording["next"] == 6
    assert recording.history("%partial") == [0, 0, 1, 3] and recording["%n"] == 4
    assert len(recording) == 12 and "%i" in recording and not recording.capped
    with pytest.raises(mlirlab.MLIRError, match="did you mean %sum"):
        recording["%summ"]


def test_a_name_with_two_definitions_needs_a_line():
    text = """func.func @f(%c: i1) {
      scf.if %c { %x = arith.constant 1 : i32 }
      scf.if %c { %x = arith.constant 2 : i32 }
      return
    }"""
    recording = mlirlab.parse(text).record("f", True)
    assert recording.history("%x", line=3) == [2]
    with pytest.raises(mlirlab.MLIRError, match="lines 2, 3"):
        recording["%x"]


def test_recursion_and_branches_keep_each_calls_own_operands():
    text = """func.func @fact(%n: i32) -> i32 {
      %one = arith.constant 1 : i32
      %small = arith.cmpi sle, %n, %one : i32
      cf.cond_br %small, ^done(%one : i32), ^more
    ^more:
      %less = arith.subi %n, %one : i32
      %rest = call @fact(%less) : (i32) -> i32
      %all = arith.muli %n, %rest : i32
      cf.br ^done(%all : i32)
    ^done(%r: i32):
      return %r : i32
    }"""
    recording = mlirlab.parse(text).record("fact", 4)
    assert [e.operands for e in recording._events if e.op.name == "arith.muli"] == [[2, 1], [3, 2], [4, 6]]
    assert recording.history("%r") == [1, 2, 6, 24]


def test_a_memref_is_seen_as_it_was_and_the_argument_is_left_alone():
    buffer = np.zeros(3, np.float32)
    stores = [e for e in mlirlab.parse(FILL).record("fill", buffer, 5)._events if e.op.name == "memref.store"]
    assert [contents(e.operands[1]).tolist() for e in stores] == [[0, 0, 0], [5, 0, 0], [5, 5, 0]]
    assert contents(stores[-1].written[0][1]).tolist() == [5, 5, 5] and not buffer.any()


def test_a_reduction_shows_its_real_partial_sums():
    a = np.arange(40, dtype=np.float32).reshape(2, 20)
    recording = mlirlab.parse(ROW_SUM).record("f", a)
    sums = np.sqrt(a).cumsum(1)
    np.testing.assert_allclose(np.hstack(recording.history("%sum")), sums[:, :BODY_VISITS], rtol=1e-6)
    np.testing.assert_allclose(recording.results, sums[:, -1], rtol=1e-6)
    assert recording.first_nan is None and f"first {BODY_VISITS} runs" in recording_html(recording)


@pytest.mark.parametrize(("width", "culprit"), [(3, "math.sqrt"), (LARGEST_WITH_BODY, "linalg.generic")])
def test_first_nan(width, culprit):
    a = np.ones((2, width))
    a[1, 2] = -1
    recording = mlirlab.parse(ROW_SUM).record("f", a)
    assert recording._events[recording.first_nan].op.name == culprit and culprit in repr(recording)


@pytest.mark.filterwarnings("ignore::mlirlab.MLIRWarning")
def test_adding_to_an_empty_tensor_is_the_first_nan():
    recording = mlirlab.parse(ROW_SUM.replace("outs(%init", "outs(%empty")).record("f", np.ones((2, 3)))
    assert recording._events[recording.first_nan].op.name == "arith.addf"


def test_a_named_op_is_one_step():
    recording = mlirlab.parse(ROW_SUM).record("f", np.ones((2, 3)))
    assert [event.op.name for event in recording._events[3:5]] == ["linalg.fill", "linalg.generic"]


def test_a_long_run_stops_and_says_so(monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "record_steps", 50)
    recording = mlirlab.parse(TOTAL).record("total", 10**15)
    assert len(recording) == 50 and recording.capped and "record_steps = 50" in step_html(recording, 0)
    with pytest.raises(mlirlab.MLIRError, match="record_steps"):
        recording.results  # noqa: B018


def test_large_values_are_let_go_and_the_answer_is_still_right(monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "record_bytes", 50_000)
    recording = mlirlab.parse(SCALE).record("scale", np.ones((100, 100)), 2)
    assert isinstance(recording["%r"], NotKept) and "record_bytes" in repr(recording) and (recording.results == 2).all()
    assert "&lt;not kept" in recording_html(recording)


def test_a_failed_run_keeps_its_steps():
    recording = mlirlab.parse(FILL.replace("0 to 3", "0 to 4")).record("fill", np.zeros(3, np.float32), 1)
    assert recording.error.line == 3 and recording["%i"] == 3
    assert "did not finish" in step_html(recording, len(recording) - 1)


def test_each_event_knows_its_program():
    kernel = """tt.func @k(%p: !tt.ptr<i32>) {
      %id = tt.get_program_id y : i32
      %at = tt.addptr %p, %id : !tt.ptr<i32>, i32
      tt.store %at, %id : !tt.ptr<i32>
      tt.return
    }"""
    recording = mlirlab.parse(kernel).record("k", np.zeros(2, np.int32), grid=(1, 2))
    assert [event.program_id[1] for event in recording._events] == [0] * 4 + [1] * 4
    assert "program (0, 1, 0)" in step_html(recording, 5) and "offset" in step_html(recording, 5)


def test_the_steppers_buttons():
    stepper = Stepper(mlirlab.parse(TOTAL).record("total", 4))
    buttons, steps = {button.description: button for button in stepper._moves}, []
    for label in ("Back", "Step", "Over", "Over", "Back", "Out", "Step"):
        buttons[label].click()
        steps.append(stepper.slider.value)
    assert steps == [1, 2, 3, 12, 11, 12, 12] and buttons["First NaN"].disabled
