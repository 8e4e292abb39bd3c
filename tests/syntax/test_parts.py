"""Files of several `// -----` parts."""

import pickle
import warnings

import pytest

import mlirlab
from mlirlab.cli import main


def part(number):
    return f"""#map = affine_map<(i) -> (i + {number})>
func.func private @printI64(i64)
memref.global "private" constant @table : memref<i8> = dense_resource<blob>
func.func private @helper() -> i8 {{
  %m = memref.get_global @table : memref<i8>
  %x = memref.load %m[] : memref<i8> loc(#loc)
  return %x : i8
}}
func.func @f() -> i8 {{
  %x = call @helper() : () -> i8
  return %x : i8
}}
#loc = loc("model.py":{number}:1)
{{-# dialect_resources: {{ builtin: {{ blob: "0x010000000{number}" }} }} #-}}
"""


THREE = "// -----\n".join(map(part, (1, 2, 3)))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_part_keeps_its_own_symbols_resources_and_locations(newline):
    with pytest.warns(mlirlab.MLIRWarning, match="@f of part 2 is now @f_part2") as caught:
        module = mlirlab.parse(THREE.replace("\n", newline))
    assert len(caught) == 1 and caught[0].message.line == 18
    for same in (module, pickle.loads(pickle.dumps(module)), module.apply("inline,canonicalize")):
        assert [same.f(), same.f_part2(), same.f_part3()] == [1, 2, 3]
    printed = module.to_text(locations=True)
    assert [printed.count(f'"model.py":{number}:1') for number in (1, 2, 3)] == [1, 1, 1]
    assert printed.count("@printI64") == 1


def test_parts_that_are_modules():
    module_text = "module @m {{ func.func @main() -> i8 {{ %c = arith.constant {} : i8 return %c : i8 }} }}\n"
    with pytest.warns(mlirlab.MLIRWarning):
        module = mlirlab.parse("// -----\n".join(map(module_text.format, (1, 2))))
    assert (module.main(), module.main_part2()) == (1, 2)


def test_parts_with_different_names_are_one_program():
    text = part(1).replace("func.func @f", "// -----\nfunc.func @f").replace("  return", "  // -----\n  return", 1)
    with warnings.catch_warnings(action="error"):
        assert mlirlab.parse(text).f() == 1


def test_an_error_has_its_line_in_the_whole_file():
    with pytest.raises(mlirlab.MLIRError, match="@f is defined twice") as caught:
        mlirlab.parse(f"func.func private @g()\n// -----\n{part(1)}func.func @f() {{ return }}")
    assert caught.value.line == 17


def test_opt_keeps_the_parts_apart(tmp_path, capsys):
    (tmp_path / "parts.mlir").write_text(THREE)
    main(["opt", str(tmp_path / "parts.mlir"), "cse", "--split-input-file"])
    assert [mlirlab.parse(text).f() for text in capsys.readouterr().out.split("// -----\n")] == [1, 2, 3]
