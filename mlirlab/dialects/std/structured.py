"""The linalg ops of 2020 and 2021."""

import re
from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.ir import DYNAMIC, AffineMap, IntegerAttr, MemRefType, Op, Region, TensorType, Value, index
from mlirlab.ir.attributes import Attribute, Dictionary
from mlirlab.ir.kinds import IntsKind, as_dense
from mlirlab.ir.types import element_of, shape_of
from mlirlab.rewrite import Builder
from mlirlab.syntax import OpState, Parser
from mlirlab.syntax.old_forms import OldForm

_GROUPS = IntsKind(as_dense, depth=2)
# After a generic's attributes: a bare operand, or `init(` where today's form has only `ins` and `outs`.
_OLD_OPERANDS = re.compile(r"(?:#[\w.]++|\{[^{}]*+\})(?:\s*%|[^{}]*?\binit\s*\()")
_INS_THEN_INIT = re.compile(r"ins\s*\([^()]*+\)\s*init\b")  # in late 2020, `outs` were only for memrefs
_RENAMED = {
    "conv_1d_input_nwc_filter_wcf": "conv_1d_nwc_wcf",
    "conv_2d_input_nhwc_filter_hwcf": "conv_2d_nhwc_hwcf",
    "conv_3d_input_ndhwc_filter_dhwcf": "conv_3d_ndhwc_dhwcf",
    "conv_2d_nchw": "conv_2d_nchw_fchw",
    "conv_2d_nhwc": "conv_2d_nhwc_fhwc",
    "conv_1d_ncw": "conv_1d_ncw_fcw",
    "conv_3d_ncdhw": "conv_3d_ncdhw_fcdhw",
    "depthwise_conv_2d_input_nhwc_filter_hwc": "depthwise_conv_2d_nhwc_hwc",
    "depthwise_conv_2d_input_nhwc_filter_hwcf": "depthwise_conv_2d_nhwc_hwcm",
}
_PRODUCTS = ("matmul", "batch_matmul", "matvec", "vecmat", "dot")
_INTEGER_SUFFIXES = ("_i8_i8_i32", "_i16_i16_i32", "_i32_i32_i32")
_CONVOLUTION_OF_RANK = {3: "linalg.conv_1d_nwc_wcf", 4: "linalg.conv_2d_nhwc_hwcf", 5: "linalg.conv_3d_ndhwc_dhwcf"}


def _read_operand_list(parser: Parser, state: OpState) -> None:
    """`(%a, %b, %c) : A, B, C` or `%a, %b, %c : (A, B, C)`, as before `ins` and `outs`. The last is the output."""
    operands = parser.bracketed("(", parser.operand, ")") if parser.token == "(" else parser.operands()
    state.attributes.update(parser.dictionary())
    parser.expect(":")
    parser.check_types(operands, parser.bracketed("(", parser.type, ")") if parser.token == "(" else parser.types())
    state.fields.update(inputs=operands[:-1], inits=operands[-1:])
    state.types = parser.result_types() if parser.accept("->") else []


def _read_group(parser: Parser, keyword: str) -> list[Value]:
    """`ins(%a, %b : A, B)`, if it is there."""
    if not parser.accept(keyword):
        return []
    parser.expect("(")
    values = parser.typed_operands()
    parser.expect(")")
    return values


def _reorder(state: OpState, order: Sequence[int]) -> None:
    """Put the operands of an op with one output in another order."""
    operands = _operands_of(state)
    if len(operands) != len(order):
        raise MLIRError(f"expected {plural(len(order), 'operand')}, found {len(operands)}")
    state.operands = [operands[position] for position in order]
    state.fields.update(inputs=state.operands[:-1], inits=state.operands[-1:])


def _operands_of(state: OpState) -> list[Value]:
    if state.is_generic:
        return state.operands
    return [*state.fields.get("inputs", ()), *state.fields.get("inits", ())]


class Named(OldForm):
    def parse(self, parser: Parser, state: OpState, cls: type[Op]) -> None:
        if parser.token[:1] in ("(", "%"):
            return _read_operand_list(parser, state)
        if not _INS_THEN_INIT.match(parser.code, parser.start):
            return parser.custom_form(cls, state)
        state.fields.update(inputs=_read_group(parser, "ins"), inits=_read_group(parser, "init"))
        parser.expect("->")
        state.types = parser.result_types()


class ColumnMajorMatmul(Named):
    """The transpose of A times B is B's transpose times A's."""

    def upgrade(self, state: OpState) -> str:
        _reorder(state, (1, 0, 2))
        state.regions = [Region()]
        return self.today


class Fill(OldForm):
    """Until June 2021 the output came first."""

    def upgrade(self, state: OpState) -> str:
        operands = _operands_of(state)
        if len(operands) == 2 and isinstance(operands[0].type, MemRefType | TensorType):
            is_output_first = operands[0].type.element == operands[1].type
            if is_output_first:
                _reorder(state, (1, 0))
        if state.is_generic and not state.regions:
            state.regions = [Region()]
        return self.today


class Convolution(Named):
    """`linalg.conv(%filter, %image, %output)`, of any rank."""

    def upgrade(self, state: OpState) -> str:
        _reorder(state, (1, 0, 2))
        if "padding" in state.attributes:
            raise MLIRError("its padding has no counterpart today", hint="pad the image first")
        if state.is_generic:
            state.segments = (2, 1)
            state.regions = [Region()]
        rank = len(shape_of(state.operands[0].type))
        if rank not in _CONVOLUTION_OF_RANK:
            raise MLIRError(f"expected an image of rank 3, 4 or 5, found {state.operands[0].type}")
        return _CONVOLUTION_OF_RANK[rank]


class Generic(OldForm):
    """It had one list of operands, which `args_in` divided, and none for an output tensor that it did not read."""

    def parse(self, parser: Parser, state: OpState, cls: type[Op]) -> None:
        if not _OLD_OPERANDS.match(parser.code, parser.start):
            return parser.custom_form(cls, state)
        attributes = parser.attribute()
        if not isinstance(attributes, Dictionary):
            raise MLIRError("expected {indexing_maps = [...], iterator_types = [...]}")
        state.attributes.update(attributes)
        if parser.token[:1] == "%":
            return self._parse_operand_list(parser, state)
        state.fields["inputs"] = _read_group(parser, "ins")
        state.fields["inits"] = _read_group(parser, "outs") + _read_group(parser, "init")
        state.fields["body"] = parser.region()
        state.types = parser.result_types() if parser.accept("->") else []

    def _parse_operand_list(self, parser: Parser, state: OpState) -> None:
        operands = parser.operands()
        state.fields["body"] = parser.region()
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        parser.check_types(operands, parser.types())
        state.types = parser.result_types() if parser.accept("->") else []
        state.attributes.pop("args_out", None)
        input_count = state.attributes.pop("args_in", None)
        if not isinstance(input_count, IntegerAttr):
            raise MLIRError("expected ins(...) and outs(...), or else the attribute args_in")
        state.fields.update(inputs=operands[: input_count.value], inits=operands[input_count.value :])

    def upgrade(self, state: OpState) -> str:
        if state.is_generic or not state.types or state.fields.get("inits"):
            return self.today
        inputs, body = state.fields.get("inputs", []), state.fields["body"].entry
        maps = state.attributes.get("indexing_maps")
        if len(body.args) == len(inputs) and isinstance(maps, tuple):
            affine_maps = [map for map in maps if isinstance(map, AffineMap)]
            build = Builder(state.block, location=state.location)
            state.fields["inits"] = []
            for type, map in zip(state.types, affine_maps[len(inputs) :]):
                loops = [loop for size, loop in zip(shape_of(type), map.plain_dims) if size == DYNAMIC]
                sizes = [_loop_size(build, loop, inputs, affine_maps) for loop in loops]
                state.fields["inits"].append(build("tensor.empty", sizes, type=type))
                body.add_arg(element_of(type), "out")
        return self.today


def _loop_size(build: Builder, loop: int | None, inputs: Sequence[Value], maps: Sequence[AffineMap]) -> Value:
    for operand, map in zip(inputs, maps):
        if loop is not None and loop in map.plain_dims:
            axis = build("arith.constant", value=IntegerAttr(map.plain_dims.index(loop), index))
            return build("tensor.dim" if isinstance(operand.type, TensorType) else "memref.dim", operand, axis)
    raise MLIRError("no input tells the size of the result", hint="give it outs(...)")


class IndexedGeneric(Generic):
    """Its body took the value of each loop ahead of the elements. Today `linalg.index` gives those."""

    def upgrade(self, state: OpState) -> str:
        regions = state.regions if state.is_generic else [state.fields["body"]]
        iterators = state.attributes.get("iterator_types")
        if not (regions and regions[0].blocks and isinstance(iterators, tuple)):
            raise MLIRError("it needs iterator_types and a body")
        body = regions[0].entry
        positions = body.args[: len(iterators)]
        if [argument.type for argument in positions] != [index] * len(iterators):
            raise MLIRError(f"its body must first take an index for each of its {plural(len(iterators), 'loop')}")
        build = Builder(body, body.first, state.location)
        for loop, argument in enumerate(positions):
            if argument.users:
                value = build("linalg.index", dim=loop)
                value.name = argument.name
                argument.replace_with(value)
        del body.args[: len(iterators)]
        for position, argument in enumerate(body.args):
            argument.index = position
        return super().upgrade(state)


class Reshape(OldForm):
    """One op both collapsed and expanded, and until May 2021 each group of dimensions was an affine map."""

    def parse(self, parser: Parser, state: OpState, cls: type[Op]) -> None:
        source = state.fields["source"] = parser.operand()
        state.attributes["reassociation"] = parser.attribute()
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        parser.check_type(source, parser.type())
        parser.expect("into")
        state.types = [parser.type()]

    def upgrade(self, state: OpState) -> str:
        source = state.operands[0] if state.operands else state.fields.get("source")
        groups = state.attributes.get("reassociation")
        if source is None or not state.types or not isinstance(groups, tuple):
            raise MLIRError("it needs an operand, a list of groups and a result")
        state.attributes["reassociation"] = tuple(map(_axes_of, groups))
        state.fields["reassociation"] = _GROUPS.read(state.attributes["reassociation"])
        dialect = "memref" if isinstance(source.type, MemRefType) else "tensor"
        expands = len(shape_of(state.types[0])) > len(shape_of(source.type))
        return f"{dialect}.expand_shape" if expands else f"{dialect}.collapse_shape"


def _axes_of(group: Attribute) -> Attribute:
    if isinstance(group, AffineMap):
        return tuple(IntegerAttr(axis) for axis in group.plain_dims if axis is not None)
    return group


_RESHAPES = ("reshape", "tensor_reshape", "collapse_shape", "expand_shape")

FORMS = {
    **{f"linalg.{old}": Named(f"linalg.{today}") for old, today in _RENAMED.items()},
    **{f"linalg.{name}{suffix}": Named(f"linalg.{name}") for name in _PRODUCTS for suffix in ("", *_INTEGER_SUFFIXES)},
    **{f"linalg.{name}": Reshape("tensor.collapse_shape") for name in _RESHAPES},
    "linalg.matmul_column_major": ColumnMajorMatmul("linalg.matmul"),
    "linalg.conv": Convolution("linalg.conv_2d_nhwc_hwcf"),
    "linalg.fill": Fill("linalg.fill"),
    "linalg.generic": Generic("linalg.generic"),
    "linalg.indexed_generic": IndexedGeneric("linalg.generic"),
}
