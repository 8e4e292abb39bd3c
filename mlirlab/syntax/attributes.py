"""Reads types, attributes and affine maps through mlir.lark. Each distinct text is read once per file."""

import builtins
import operator
import re
from collections.abc import Callable
from typing import Any

from lark import Token, Tree, UnexpectedInput

from mlirlab.caps import limits
from mlirlab.diagnostics import Location, MLIRError, as_mlir_error, did_you_mean
from mlirlab.ir import affine
from mlirlab.ir.affine import AffineExpr, AffineMap, AffineSet, Compound, Variable
from mlirlab.ir.attributes import (
    UNIT,
    Attribute,
    DenseArray,
    DialectAttr,
    Dictionary,
    FloatAttr,
    ResourceElements,
    SymbolRef,
    constant_attribute,
)
from mlirlab.ir.registry import find_type
from mlirlab.ir.types import (
    DYNAMIC,
    FLOAT_NAMES,
    UNKNOWN,
    ComplexType,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    OpaqueType,
    ScalarType,
    ShapedType,
    StridedLayout,
    TensorType,
    TupleType,
    Type,
    VectorType,
    f64,
    i64,
    index,
)
from mlirlab.syntax import literals
from mlirlab.syntax.grammar import mlir_grammar, tree_of
from mlirlab.syntax.paste import on_one_line
from mlirlab.syntax.scanner import describe, hint_for

WIDEST_INTEGER = 4096
_KEYWORDS = {"true": True, "false": False, "unit": UNIT, "index": index, "none": OpaqueType("none")}
_INTEGER_TYPE = re.compile(r"([su]?)i([0-9]{1,8})")
_NUMPY_NAME = re.compile(r"(u?i|b?f)(?:nt|loat)([0-9]*)")
_OTHER_NAMES = {"bool": "i1", "double": "f64", "half": "f16", "long": "i64"}
_ALIAS_USE = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*+"?|[#!][\w$.]+')
_PARTS = ("entry", "types")  # rules that add no level of nesting
_NEVER_ELEMENTS = {
    "tensor": (TensorType, MemRefType, TupleType, FunctionType),
    "memref": (TensorType, TupleType, FunctionType),
    "vector": (ShapedType, ComplexType, TupleType, FunctionType),
}
_NOUNS = {
    "SHAPE": "a shape such as 4x8x",
    "DIGITS": "an affine expression",
    "HASH_NAME": "an attribute",
    "SHAPED": "a type",
}
_AFFINE_OPERATORS: dict[str, Callable[[Any, Any], AffineExpr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": AffineExpr.ceildiv,
}


class AttributeReader:
    """Holds one file's aliases and resources."""

    def __init__(self) -> None:
        self.aliases: dict[str, Attribute] = {}
        self.alias_texts: dict[str, str] = {}
        self.alias_depths: dict[str, int] = {}
        self.resources: dict[str, str] = {}
        self._cache: dict[str, Attribute] = {}

    def attribute(self, text: str, location: Location | None = None) -> Attribute:
        found = self._cache.get(text)
        if found is None:
            found = self._cache[text] = _Reading(self, text, location).start("start")
        return found

    def type(self, text: str, location: Location | None = None) -> Any:
        found = self.attribute(text, location)
        if not isinstance(found, Type):
            raise MLIRError(f"expected a type, found {describe(text)}", location)
        return found

    def subscripts(self, text: str, location: Location) -> tuple[AffineMap, list[str]]:
        """`%i + 1, symbol(%n)` as a map, and the names of the values that it is applied to."""
        return _Reading(self, text, location).start("subscripts")

    def define(self, name: str, text: str, location: Location) -> None:
        if name in self.aliases:
            self._cache.clear()
        reading = _Reading(self, text, location)
        self.alias_texts[name] = self.expand(text)
        self.aliases[name], self.alias_depths[name] = reading.start("start"), reading.deepest
        if name[0] == "!" and not isinstance(self.aliases[name], Type):
            raise MLIRError(f"expected a type, found {describe(text)}", location)

    def expand(self, text: str) -> str:
        """Text that we keep as text must make sense without this file's aliases."""
        return expand_aliases(text, self.alias_texts)


def expand_aliases(text: str, texts: dict[str, str]) -> str:
    if "#" not in text and "!" not in text:
        return text
    borrowed = sum(len(texts.get(name, "")) for name in _ALIAS_USE.findall(text))
    if borrowed > limits.alias_bytes:  # aliases of aliases can double at every line
        raise limits.exceeded("alias_bytes", f"the aliases in here stand for {borrowed:,} characters")
    return _ALIAS_USE.sub(lambda use: texts.get(use[0], use[0]), text)


def read_entries(attribute: DialectAttr) -> Dictionary:
    """The fields of an attribute such as `#stablehlo.gather<offset_dims = [1], index_vector_dim = 1>`."""
    return AttributeReader().attribute(f"{{{attribute.body or ''}}}")


class _Reading:
    """Builds the value of one text. There is a method for each rule of the grammar."""

    def __init__(self, reader: AttributeReader, text: str, location: Location | None) -> None:
        self.reader, self.text, self.location = reader, text, location
        self.affine_names: dict[str, AffineExpr] = {}
        self.operands: dict[str, list[str]] = {"d": [], "s": []}
        self.depth = self.deepest = 0

    def start(self, rule: str) -> Any:
        try:
            return self.build(tree_of(self.text, rule))
        except UnexpectedInput as error:
            raise self.syntax_error(error) from None
        except MLIRError as error:
            error.location = error.location or self.location
            raise
        except Exception as error:
            raise as_mlir_error(error, describe(self.text), self.location) from error

    def syntax_error(self, error: Any) -> MLIRError:
        token = getattr(error, "token", None)
        at_end = token is not None and token.type == "$END"
        offset = len(self.text) if at_end else error.pos_in_stream
        found = "" if at_end else re.findall(r"\w+|\S", self.text[offset : offset + 40])[0]
        allowed = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ()
        patterns = {t.name: t.pattern for t in mlir_grammar().terminals if t.name in allowed}
        marks = sorted(f"'{pattern.value}'" for pattern in patterns.values() if pattern.type == "str")
        wanted = next(
            (noun for name, noun in _NOUNS.items() if name in allowed), " or ".join(marks) or "something else"
        )
        return self.error(f"expected {wanted}, found {describe(found)}", offset, hint_for(found))

    def error(self, message: str, where: Any, hint: str | None = None) -> MLIRError:
        offset: Any = where.start_pos if isinstance(where, Token) else where
        location = self.location and Location(self.location.source, self.location.offset + offset)
        return MLIRError(message, location, hint=hint)

    def build(self, node: Any) -> Any:
        if not isinstance(node, Tree):
            return node
        if node.data == "body":
            tokens: list[Any] = node.children
            return self.text[tokens[0].end_pos : tokens[-1].start_pos]
        if _is_sum(node):
            return self.sum(node)
        levels = node.data not in _PARTS
        self.reach(self.depth + levels)
        self.depth += levels
        children = list(map(self.build, node.children))
        self.depth -= levels
        return getattr(self, node.data)(*children)

    def reach(self, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > limits.nesting:
            raise limits.exceeded("nesting", "this type or attribute is nested too deeply")

    def sum(self, node: Any) -> AffineExpr:
        """Its tree is as deep as it has terms, but it is not nested."""
        terms = []
        while _is_sum(node):
            node, sign, term = node.children
            terms.append((sign, term))
        total = self.build(node)
        for sign, term in reversed(terms):
            total = self.affine_binary(total, sign, self.build(term))
        return total

    def alias(self, name: Token) -> Attribute:
        if name not in self.reader.aliases:
            raise self.error(f"the alias {name} is not defined", name, did_you_mean(name, self.reader.aliases))
        self.reach(self.depth + self.reader.alias_depths[name])
        return self.reader.aliases[name]

    def require_type(self, found: Any) -> Any:
        if not isinstance(found, Type):
            raise MLIRError(f"expected a type, found {str(found).lower()}")
        return found

    # Types.

    def keyword(self, name: Token) -> Attribute:
        if name in FLOAT_NAMES:
            return FloatType(str(name))
        if integer := _INTEGER_TYPE.fullmatch(name):
            if not 0 < int(integer[2]) <= WIDEST_INTEGER:
                raise self.error(f"an integer type has from 1 to {WIDEST_INTEGER} bits", name)
            return IntegerType(int(integer[2]), integer[1])
        if name in _KEYWORDS:
            return _KEYWORDS[name]
        numpy_name = _NUMPY_NAME.fullmatch(name.removeprefix("np."))
        meant = f"{numpy_name[1]}{numpy_name[2] or 32}" if numpy_name else _OTHER_NAMES.get(name)
        hint = f"did you mean {meant}?" if meant else did_you_mean(name, [*_KEYWORDS, "f32", "f64", "i32", "i64"])
        raise self.error(f"expected a type, found '{name}'", name, hint)

    def shaped(self, kind: Token, shape: Token | None, element: Any, *extras: Attribute) -> ShapedType:
        words = "".join((shape or "").split()).split("x")[:-1]
        if any(word.startswith("[") for word in words):
            raise self.error("scalable vectors have no fixed length, and are not supported", shape)
        ranked = words != ["*"]
        if ranked and not all(word == "?" or (word != "*" and len(word) < 19) for word in words):
            raise self.error("this is not a valid shape", shape)
        sizes = tuple(DYNAMIC if word == "?" else int(word) for word in words) if ranked else ()
        if isinstance(self.require_type(element), _NEVER_ELEMENTS[kind[:6]]):
            raise self.error(f"the elements of a {kind[:6]} cannot be {element}", kind)
        if kind.startswith("tensor") and len(extras) <= 1:
            return TensorType(sizes, element, ranked, *extras)
        if kind.startswith("vector") and not extras:
            if not ranked or not all(size > 0 for size in sizes):
                raise self.error("every size of a vector must be a positive number", shape)
            return VectorType(sizes, element)
        has_layout = bool(extras) and isinstance(extras[0], AffineMap | StridedLayout)
        if not kind.startswith("memref") or len(extras) > 1 + has_layout:
            raise self.error("too many attributes in this type", kind)
        layout = _strided_if_possible(extras[0]) if has_layout else None
        if isinstance(layout, StridedLayout) and len(layout.strides) != len(sizes):
            raise self.error(f"expected {len(sizes)} strides, found {len(layout.strides)}", kind)
        return MemRefType(sizes, element, ranked, layout, *extras[has_layout:])

    def old_strided(self, kind: Token, shape: Token, element: Type, offset: int, strides: Any) -> ShapedType:
        return self.shaped(kind, shape, element, StridedLayout(strides, offset))

    def complex(self, part: Any) -> Type:
        if not isinstance(part, ScalarType):
            raise MLIRError(f"the parts of a complex number cannot be {part}")
        return ComplexType(part)

    def tuple(self, *members: Any) -> Type:
        return TupleType(self.types(*members))

    def function(self, inputs: Any, results: Any) -> Type:
        return FunctionType(inputs, results if isinstance(results, tuple) else self.types(results))

    def types(self, *members: Any) -> builtins.tuple[Type, ...]:
        return tuple(map(self.require_type, members))

    def dialect_type(self, name: Token, body: str | None) -> Type:
        if body is None and "." not in name:
            return self.alias(name)
        if read := find_type(name[1:]):
            return read(body, self.reader)
        text = str(name) if body is None else f"{name}<{self.kept(body)}>"
        return UNKNOWN if text == UNKNOWN.text else OpaqueType(text)

    def size(self, word: Token) -> int:
        return DYNAMIC if word == "?" else literals.integer(word)

    def sizes(self, *sizes: int) -> builtins.tuple[int, ...]:
        return sizes

    def strided(self, strides: Any, offset: int | None) -> StridedLayout:
        return StridedLayout(strides, offset or 0)

    # Attributes.

    def number(self, word: Token, type: Any) -> Attribute:
        type = type or (f64 if "." in word else i64)
        value = literals.numbers([str(word)], type)[0]
        return FloatAttr(value.tobytes(), type) if isinstance(type, FloatType) else constant_attribute(value, type)

    def string(self, literal: Token, type: Type | None) -> str:
        return literals.unquote(literal)

    def symbol(self, *names: Token) -> SymbolRef:
        return SymbolRef(tuple(map(symbol_name, names)))

    def kept(self, body: str) -> str:
        return on_one_line(self.reader.expand(body.strip()))

    def dialect_attribute(self, name: Token, body: str | None, type: Type | None) -> Attribute:
        if body is None and "." not in name:
            return self.alias(name)
        return DialectAttr(str(name), body and self.kept(body), type)

    def elements(self, keyword: Token, body: str, type: Any) -> Attribute:
        if keyword == "dense":
            return literals.dense_elements(body, type)
        if not isinstance(type, ShapedType) or not type.is_static:
            raise MLIRError(f"{keyword}<...> needs a type with a static shape, found {type}")
        if keyword == "sparse":
            return literals.sparse_elements(body, type)
        name = body.strip() if keyword == "dense_resource" else "__elided__"
        name = literals.unquote(name) if name.startswith('"') else name
        return ResourceElements(name, type, self.reader.resources.get(name))

    def array(self, *items: Attribute) -> Attribute:
        return items

    def dictionary(self, *entries: Any) -> Dictionary:
        found = Dictionary()
        for key, value in entries:
            name = literals.unquote(key) if key.type == "STRING" else str(key)
            if name in found:
                raise self.error(f"the attribute {name} is given twice", key)
            found[name] = UNIT if value is None else value
        return found

    def entry(self, key: Token, value: Attribute) -> Any:
        return key, value

    def dense_array(self, body: str) -> DenseArray:
        name, _, payload = body.partition(":")
        element = self.reader.type(name.strip())
        return DenseArray(element, literals.dense_array_values(payload, element))

    # Affine maps. The names are bound by `inputs`, which is built before the expressions after it.

    def names(self, *names: Token) -> Any:
        return names

    def inputs(self, dims: Any, symbols: Any) -> Any:
        self.affine_names = {}
        for names, make in ((dims, affine.dim), (symbols or (), affine.symbol)):
            for position, name in enumerate(names):
                if name in self.affine_names:
                    raise self.error(f"{name} is declared twice", name)
                self.affine_names[name] = make(position)
        return len(dims), len(symbols or ())

    def affine_map(self, counts: Any, *results: AffineExpr) -> AffineMap:
        if self.operands["d"] or self.operands["s"]:
            raise MLIRError("an affine map cannot mention a value; declare a dimension and pass the value in")
        return AffineMap(counts[0], counts[1], results)

    def affine_set(self, counts: Any, *rows: Any) -> AffineSet:
        return AffineSet(self.affine_map(counts, *(expr for expr, _ in rows)), tuple(equal for _, equal in rows))

    def constraint(self, lhs: AffineExpr, relation: Token, rhs: AffineExpr) -> Any:
        return rhs - lhs if relation == "<=" else lhs - rhs, relation == "=="

    def subscripts(self, *results: AffineExpr) -> Any:
        dims, symbols = self.operands["d"], self.operands["s"]
        return AffineMap(len(dims), len(symbols), results), dims + symbols

    def affine_binary(self, lhs: AffineExpr, sign: Token, rhs: AffineExpr) -> AffineExpr:
        try:
            return _AFFINE_OPERATORS[sign](lhs, rhs)
        except MLIRError as error:
            raise self.error(error.message, sign) from None

    def affine_signed(self, sign: Token, operand: AffineExpr) -> AffineExpr:
        return -operand if sign == "-" else operand

    def affine_constant(self, digits: Token) -> AffineExpr:
        return affine.as_expr(literals.integer(digits))

    def affine_name(self, name: Token) -> AffineExpr:
        if name.type == "VALUE":
            return affine.dim(self.operand_position("d", name))
        if name not in self.affine_names:
            raise self.error(f"{name} is not a dimension or symbol here", name, did_you_mean(name, self.affine_names))
        return self.affine_names[name]

    def affine_symbol(self, name: Token) -> AffineExpr:
        return affine.symbol(self.operand_position("s", name))

    def operand_position(self, kind: str, name: Token) -> int:
        if name not in self.operands[kind]:
            self.operands[kind].append(str(name))
        return self.operands[kind].index(name)


def _is_sum(node: Any) -> bool:
    return isinstance(node, Tree) and node.data == "affine_binary" and node.children[1] in ("+", "-")


def symbol_name(token: str) -> str:
    return literals.unquote(token[1:]) if token[1] == '"' else token[1:]


def _strided_if_possible(layout: AffineMap | StridedLayout) -> AffineMap | StridedLayout | None:
    """Until late 2022, strides were written as a map such as `(d0, d1)[s0, s1] -> (d0 * s1 + s0 + d1)`."""
    if isinstance(layout, StridedLayout):
        return layout
    if layout.is_identity:
        return None
    if len(layout.results) != 1:
        return layout
    strides, offset = [0] * layout.dim_count, layout.results[0].constant
    for atom, factor in layout.results[0].terms:
        match atom:
            case Variable("d", position):
                strides[position] = factor
            case Variable():
                offset = DYNAMIC
            case Compound("*", lhs, rhs):
                for position in lhs.dims | rhs.dims:
                    strides[position] = DYNAMIC
            case _:
                return layout
    return StridedLayout(tuple(strides), offset)
