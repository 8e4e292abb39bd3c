"""Small programs in each phase, for the ops' examples. Each starts from `%in`, a resource that holds 1 to 6."""

from textwrap import dedent, indent

_DECLARATIONS = {
    "%c0": "%c0 = arith.constant 0 : index",
    "%c1": "%c1 = arith.constant 1 : index",
    "%c2": "%c2 = arith.constant 2 : index",
    "%c3": "%c3 = arith.constant 3 : index",
    "%c4": "%c4 = arith.constant 4 : index",
    "%c8": "%c8 = arith.constant 8 : index",
    "%size": "%size = arith.constant 24 : index",
    "%nine": "%nine = arith.constant 9 : i32",
}
_IMPORT = """\
%t = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
%given = hal.tensor.export %t : tensor<6xi32> -> !hal.buffer_view
%in = stream.tensor.import %given : !hal.buffer_view -> tensor<6xi32> in !external{%size}
"""
_EXPORT = """\
%view = stream.tensor.export %out : tensor<6xi32> in !external{%size} -> !hal.buffer_view
%seen = hal.tensor.import %view : !hal.buffer_view -> tensor<6xi32>
util.return %seen : tensor<6xi32>
"""
SCALER = """\
stream.executable private @scaler {
  stream.executable.export public @scale workgroups() -> (index, index, index) {
    %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice()
    stream.return %x, %y, %z : index, index, index
  }
  builtin.module {
    func.func @scale(%from: !stream.binding, %factor: i32, %to: !stream.binding) {
      %c0 = arith.constant 0 : index
      %a = stream.binding.subspan %from[%c0] : !stream.binding -> !source
      %b = stream.binding.subspan %to[%c0] : !stream.binding -> !target
      %x = iree_tensor_ext.dispatch.tensor.load %a, offsets = [0], sizes = [6], strides = [1] : !source -> tensor<6xi32>
      %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          outs(%x : tensor<6xi32>) {
      ^bb0(%element: i32):
        %product = arith.muli %element, %factor : i32
        linalg.yield %product : i32
      } -> tensor<6xi32>
      iree_tensor_ext.dispatch.tensor.store %y, %b, offsets = [0], sizes = [6], strides = [1] : tensor<6xi32> -> !target
      return
    }
  }
}
"""
_ALIASES = {
    "!external": "!stream.resource<external>",
    "!staging": "!stream.resource<staging>",
    "!constant": "!stream.resource<constant>",
    "!source": "!iree_tensor_ext.dispatch.tensor<readonly:tensor<6xi32>>",
    "!target": "!iree_tensor_ext.dispatch.tensor<writeonly:tensor<6xi32>>",
}


def example(body: str, executable: str = "") -> str:
    """A `@main` that returns the six numbers in `%out`."""
    body = dedent(body).strip("\n").rstrip() + "\n"
    body = (_IMPORT if "%in" in body else "") + body + _EXPORT
    constants = "".join(f"{line}\n" for name, line in _DECLARATIONS.items() if name in body)
    program = f"{executable}util.func public @main() -> tensor<6xi32> {{\n{indent(constants + body, '  ')}}}\n"
    return "".join(f"{name} = {type}\n" for name, type in _ALIASES.items() if name in program) + program
