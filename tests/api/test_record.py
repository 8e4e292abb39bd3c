import html
import re

import numpy as np
import pytest
from samples import FILL, SCALE, TOTAL

import mlirlab
from mlirlab.runtime.keeping import NotKept, contents
from mlirlab.runtime.record import BODY_VISITS, LARGEST_WITH_BODY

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


def step_html(recording, index):
    stepper = recording._live_view()
    stepper.change(stepper.slider, index)
    return stepper.html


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


def test_after_passes_the_line_is_that_of_the_module_as_it_is_displayed():
    text = """\n\n\n\nfunc.func @f(%a: f32) -> f32 {
      %x = arith.negf %a : f32
      return %x : f32
    }"""
    module = mlirlab.parse(text).apply("cse")
    assert "%x = " in str(module).splitlines()[2]
    assert module.record("f", 2).history("%x", line=3) == [-2]


@pytest.mark.parametrize("index", [0, 1])
def test_the_stepper_says_when_a_number_stands_in_for_an_undefined_one(index):
    text = """func.func @f(%i: index, %x: i32) -> i32 {
      %buffer = memref.alloc() : memref<2xi32>
      affine.store %x, %buffer[0] : memref<2xi32>
      %y = memref.load %buffer[%i] : memref<2xi32>
      return %y : i32
    }"""
    html = mlirlab.parse(text).record("f", index, 7)._repr_html_()
    assert ("memref.alloc at line 2: an element is read before it is written" in html) == (index == 1)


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
    assert recording.first_nan is None and f"first {BODY_VISITS} runs" in recording._repr_html_()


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
    assert "&lt;not kept" in recording._repr_html_()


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
    stepper = mlirlab.parse(TOTAL).record("total", 4)._live_view()
    buttons, steps = {button.label: button for button in stepper.moves}, []
    for label in ("Back", "Step", "Over", "Over", "Back", "Out", "Step"):
        stepper.change(buttons[label])
        steps.append(stepper.slider.value + 1)
    assert steps == [1, 2, 3, 12, 11, 12, 12] and not buttons["First NaN"].enabled


BUFFERS = """func.func @f(%a: memref<2x?xf32>, %b: memref<2x?xf32>) {
  // A comment, which the printed module does not have.
  %one = arith.constant 1.0 : f32
  %nan = arith.constant 0x7FC00000 : f32
  affine.store %one, %b[0, 0] : memref<2x?xf32>
  CULPRIT
  return
}"""
GENERIC = """linalg.map ins(%a : memref<2x?xf32>) outs(%b : memref<2x?xf32>) (%x: f32, %unused: f32) {
    %root = math.sqrt %x : f32
    linalg.yield %root : f32
  }"""


def text_of(page):
    return html.unescape(re.sub("<[^>]*>", "", page.replace("</div>", "\n")))


@pytest.mark.parametrize("room", [1 << 28, 0])
@pytest.mark.parametrize(
    ("width", "culprit"),
    [
        (3, "linalg.sqrt ins(%a : memref<2x?xf32>) outs(%b : memref<2x?xf32>)"),
        (LARGEST_WITH_BODY, GENERIC),
        (300, "affine.store %nan, %b[1, 1] : memref<2x?xf32>"),
    ],
)
def test_first_nan_in_a_buffer_that_began_full_of_them(monkeypatch, room, width, culprit):
    monkeypatch.setattr(mlirlab.limits, "record_bytes", room)
    a, b = np.ones((2, width), np.float32), np.full((2, width), np.nan, np.float32)
    a[1, 2] = -1
    recording = mlirlab.parse(BUFFERS.replace("CULPRIT", culprit)).record("f", a, b)
    assert recording.first_nan == 3 and f"{culprit.split()[0]} at line 6" in repr(recording)
    assert re.search(rf"\b6 ▶ +{culprit.split()[0]}", text_of(step_html(recording, 3)))


def test_first_nan_through_a_pointer():
    kernel = """tt.func @k(%p: !tt.ptr<f32>, %x: f32) {
      %old = tt.atomic_rmw fadd, acq_rel, gpu, %p, %x : (!tt.ptr<f32>, f32) -> f32
      tt.return
    }"""
    recording = mlirlab.parse(kernel).record("k", np.float32([np.inf, 1]), -np.inf)
    assert recording.first_nan == 0 and "1 NaN, first at [0]" in step_html(recording, 0)


@pytest.mark.filterwarnings("ignore::mlirlab.MLIRWarning")
def test_a_read_out_of_bounds_has_no_value_and_nor_has_what_is_made_of_it():
    text = """func.func @f(%m: memref<3xi32>, %i: index) {
      %v = vector.load %m[%i] : memref<3xi32>, vector<4xi32>
      %x = affine.load %m[7] : memref<3xi32>
      %y = arith.addi %x, %x : i32
      affine.store %y, %m[0] : memref<3xi32>
      return
    }"""
    recording = mlirlab.parse(text).record("f", np.int32([41, 42, 43]), 1)
    assert recording["%v"].tolist() == [42, 43, None, None]
    assert recording["%x"] is recording["%y"] is np.ma.masked
    assert re.search(r"42 +43 +\? +\?", text_of(step_html(recording, 0)))
    page = text_of(step_html(recording, 2))
    assert re.search(r"%y\s+i32 = \?", page) and "the index [7] is out of bounds" in page and "82" not in page
    assert len(recording) == 4 and re.search(r"5 ▶ +affine.store", text_of(step_html(recording, 3)))


def test_all_carried_values_are_shown():
    names = [f"%x{k}" for k in range(10)]
    types = ", ".join(["index"] * 10 + ["tensor<2xi32>"])
    text = f"""func.func @f(%n: index, %t: tensor<2xi32>) {{
      %r:11 = affine.for %i = 5 to 7 iter_args({", ".join(f"{name} = %n" for name in names)}, %u = %t) -> ({types}) {{
        %idle = arith.constant 0 : i32
        affine.yield %i, {", ".join(names[:-1])}, %u : {types}
      }}
      return
    }}"""
    page = text_of(step_html(mlirlab.parse(text).record("f", 9, [31, 32]), 3))
    carried = page.partition("Carried by the affine.for of line 2")[2]
    assert re.findall(r"%x\d\s+index = (\d)", carried) == ["5"] + ["9"] * 9 and "31  32" in carried
    assert "affine.for(%i = 6)" in page
