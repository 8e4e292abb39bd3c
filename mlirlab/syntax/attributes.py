"""Reads types, attributes and affine maps through mlir.lark. Each distinct text is read once per file."""

import operator
import re
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, NamedTuple

from lark import ParseTree, Token, Tree, UnexpectedCharacters, UnexpectedToken

from mlirlab.caps import limits
from mlirlab.diagnostics import Location, MLIRError, as_mlir_error, did_you_mean
from mlirlab.ir import affine
from mlirlab.ir.affine import AffineExpr, AffineMap, AffineSet
from mlirlab.ir.attributes import (
    UNIT,
    Attribute,
    DenseArray,
    DialectAttr,
    Dictionary,
    FloatAttr,
    Printed,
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
    EncodedType,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    OpaqueType,
    ScalableVectorType,
    ScalarType,
    Shape,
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
from mlirlab.syntax.layouts import strided_if_possible
from mlirlab.syntax.paste import on_one_line
from mlirlab.syntax.pool import Pool
from mlirlab.syntax.scanner import describe, hint_for

WIDEST_INTEGER = 4096
# What the rules of the grammar build.
Types = tuple[Type, ...]
Names = tuple[Token, ...]
Entry = tuple[Token, Attribute | None]
InputCounts = tuple[int, int]  # of dimensions and of symbols
Constraint = tuple[AffineExpr, bool]  # and whether it must equal zero, rather than be at least that
Subscripts = tuple[AffineMap, list[str]]

_KEYWORDS: dict[str, Attribute] = {
    "true": True,
    "false": False,
    "unit": UNIT,
    "index": index,
    "none": OpaqueType("none"),
}
_INTEGER_TYPE = re.compile(r"([su]?)i([0-9]{1,8})")
_NUMPY_NAME = re.compile(r"(u?i|b?f)(?:nt|loat)([0-9]*)")
_OTHER_NAMES = {"bool": "i1", "double": "f64", "half": "f16", "long": "i64"}
_ALIAS_USE = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*+"?|[#!][\w$.]+')
_PARTS = ("entry", "types")  # rules that add no level of nesting
_NEVER_ELEMENTS = {
    "tensor": (TensorType, MemRefType, TupleType, FunctionType),
    "memref": (TensorType, TupleType, FunctionType),
    "vector": (ShapedType, ScalableVectorType, ComplexType, TupleType, FunctionType),
}
_NOUNS = {
    "SHAPE": "a shape such as 4x8x",
    "DIGITS": "an affine expression",
    "HASH_NAME": "an attribute",
    "SHAPED": "a type",
}
_AFFINE_OPERATORS: dict[str, Callable[[AffineExpr, AffineExpr], AffineExpr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": AffineExpr.ceildiv,
}


class Resource(NamedTuple):
    name: str  # the one to print
    blob: str | None


class AttributeReader:
    """Holds one file's aliases and resources."""

    def __init__(self, pool: Pool | None = None) -> None:
        self.pool = pool or Pool()
        self.aliases: dict[str, Attribute] = {}
        self.alias_texts: dict[str, str] = {}
        self.alias_depths: dict[str, int] = {}
        self.locations: MutableMapping[str, str] = {}  # what stands inside the loc(...) of each location alias
        self.resources: Mapping[str, Resource] = {}
        self._cache: dict[str, Attribute] = {}

    def attribute(self, text: str, location: Location | None = None) -> Attribute:
        found = self._cache.get(text)
        if found is None:
            known = self._cache if self._depends_on_file(text) else self.pool.attributes
            if text not in known:
                known[text] = _Reading(self, text, location).start("start")
            found = self._cache[text] = known[text]
        return found

    def _depends_on_file(self, text: str) -> bool:
        may_use_alias = bool(self.aliases or self.locations) and ("#" in text or "!" in text)
        return may_use_alias or "dense_resource" in text

    def type(self, text: str, location: Location | None = None) -> Type:
        found = self.attribute(text, location)
        if not isinstance(found, Type):
            raise MLIRError(f"expected a type, found {describe(text)}", location)
        return found

    def entries(self, text: str, location: Location | None = None) -> Dictionary:
        """`a = 1, b`, with no braces around it."""
        found = self.attribute(f"{{{text}}}", location)
        assert isinstance(found, Dictionary)
        return found

    def subscripts(self, text: str, location: Location) -> tuple[AffineMap, list[str]]:
        """`%i + 1, symbol(%n)` as a map, and the names of the values that it is applied to."""
        return _Reading(self, text, location).start("subscripts")

    def define(self, name: str, text: str, location: Location) -> None:
        if name in self.aliases:
            self._cache.clear()
        reading = _Reading(self, text, location)
        self.alias_texts[name] = self._without_aliases(text)
        self.aliases[name] = reading.start("start")
        self.alias_depths[name] = reading.deepest
        if name[0] == "!" and not isinstance(self.aliases[name], Type):
            raise MLIRError(f"expected a type, found {describe(text)}", location)

    def use_resources(self, resources: Mapping[str, Resource]) -> None:
        self.resources = resources
        self._cache.clear()

    def expand(self, text: str) -> str:
        """Text that we keep as text must make sense without this file's aliases, and without the pool."""
        return self.pool.restored(self._without_aliases(text))

    def _without_aliases(self, text: str) -> str:
        text = expand_aliases(text, self.alias_texts)
        if self.locations and "#" in text:
            used = (name for name in _ALIAS_USE.findall(text) if name in self.locations)
            text = expand_aliases(text, {name: f"loc({expand_location(name, self.locations)})" for name in used})
        return text


def expand_location(text: str, aliases: Mapping[str, str]) -> str:
    """Location aliases are kept as they were written, so one may name others."""
    for _ in range(4 * limits.nesting):
        expanded = expand_aliases(text, aliases)
        if expanded == text:
            break
        text = expanded
    return text


def expand_aliases(text: str, texts: Mapping[str, str]) -> str:
    if "#" not in text and "!" not in text:
        return text
    borrowed = sum(len(texts.get(name, "")) for name in _ALIAS_USE.findall(text))
    if borrowed > limits.alias_bytes:  # aliases of aliases can double at every line
        raise limits.exceeded("alias_bytes", f"the aliases in here stand for {borrowed:,} characters")
    return _ALIAS_USE.sub(lambda use: texts.get(use[0], use[0]), text)


def read_entries(attribute: DialectAttr) -> Dictionary:
    """The fields of an attribute such as `#stablehlo.gather<offset_dims = [1], index_vector_dim = 1>`."""
    return AttributeReader().entries(attribute.body or "")


class _Reading:
    """Builds the value of one text. There is a method for each rule of the grammar."""

    def __init__(self, reader: AttributeReader, text: str, location: Location | None) -> None:
        self.reader = reader
        self.text = text
        self.location = location
        self.affine_names: dict[str, AffineExpr] = {}
        self.operands: dict[str, list[str]] = {"d": [], "s": []}
        self.depth = self.deepest = 0

    def start(self, rule: str) -> Any:
        try:
            return self.build(tree_of(self.text, rule))
        except (UnexpectedToken, UnexpectedCharacters) as error:
            raise self.syntax_error(error) from None
        except MLIRError as error:
            error.location = error.location or self.location
            raise
        except Exception as error:
            raise as_mlir_error(error, describe(self.text), self.location) from error

    def syntax_error(self, error: UnexpectedToken | UnexpectedCharacters) -> MLIRError:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        offset = len(self.text) if at_end else error.pos_in_stream or 0
        found = "" if at_end else re.findall(r"\w+|\S", self.text[offset : offset + 40])[0]
        allowed = (error.accepts if isinstance(error, UnexpectedToken) else error.allowed) or ()
        patterns = {t.name: t.pattern for t in mlir_grammar().terminals if t.name in allowed}
        marks = sorted(f"'{pattern.value}'" for pattern in patterns.values() if pattern.type == "str")
        nouns = [noun for name, noun in _NOUNS.items() if name in allowed]
        wanted = nouns[0] if nouns else " or ".join(marks) or "something else"
        return self.error(f"expected {wanted}, found {describe(found)}", offset, hint_for(found))

    def error(self, message: str, where: Token | int | None, hint: str | None = None) -> MLIRError:
        if self.location is None:
            return MLIRError(message, hint=hint)
        offset = where.start_pos if isinstance(where, Token) else where
        return MLIRError(message, Location(self.location.source, self.location.offset + (offset or 0)), hint=hint)

    def build(self, node: ParseTree | Token | None) -> Any:
        """What the method for the node's rule makes of its children, whose types the grammar decides."""
        if not isinstance(node, Tree):
            return node
        if node.data in ("body", "parenthesized"):
            opener, *_, closer = node.children
            assert isinstance(opener, Token) and isinstance(closer, Token)
            return self.text[opener.end_pos : closer.start_pos]
        if _is_sum(node):
            return self.sum(node)
        levels = 0 if node.data in _PARTS else 1
        self.reach(self.depth + levels)
        self.depth += levels
        children = list(map(self.build, node.children))
        self.depth -= levels
        return getattr(self, node.data)(*children)

    def reach(self, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > limits.nesting:
            raise limits.exceeded("nesting", "this type or attribute is nested too deeply")

    def sum(self, node: ParseTree | Token) -> AffineExpr:
        """Its tree is as deep as it has terms, but it is not nested."""
        terms = []
        while isinstance(node, Tree) and _is_sum(node):
            node, sign, term = node.children
            terms.append((sign, term))
        total = self.build(node)
        for sign, term in reversed(terms):
            total = self.affine_binary(total, self.build(sign), self.build(term))
        return total

    def alias(self, name: Token) -> Attribute:
        if name in self.reader.locations and name not in self.reader.aliases:
            return self.location_attribute(name, name)
        if name not in self.reader.aliases:
            raise self.error(f"the alias {name} is not defined", name, did_you_mean(name, self.reader.aliases))
        self.reach(self.depth + self.reader.alias_depths[name])
        return self.reader.aliases[name]

    def require_type(self, found: Attribute) -> Type:
        if not isinstance(found, Type):
            raise MLIRError(f"expected a type, found {str(found).lower()}")
        return found

    # Types.

    def keyword(self, name: Token) -> Attribute:
        if name in FLOAT_NAMES:
            return FloatType(str(name))
        if integer := _INTEGER_TYPE.fullmatch(name):
            if int(integer[2]) > WIDEST_INTEGER:
                raise self.error(f"an integer type has at most {WIDEST_INTEGER} bits", name)
            return IntegerType(int(integer[2]), integer[1])
        if name in _KEYWORDS:
            return _KEYWORDS[name]
        numpy_name = _NUMPY_NAME.fullmatch(name.removeprefix("np."))
        meant = f"{numpy_name[1]}{numpy_name[2] or 32}" if numpy_name else _OTHER_NAMES.get(name)
        hint = f"did you mean {meant}?" if meant else did_you_mean(name, [*_KEYWORDS, "f32", "f64", "i32", "i64"])
        raise self.error(f"expected a type, found '{name}'", name, hint)

    def shaped(self, kind: Token, shape: Token | None, element: Attribute, *extras: Attribute) -> Type:
        words = "".join((shape or "").split()).split("x")[:-1]
        element = self.require_type(element)
        scalable = tuple(word.startswith("[") for word in words)
        if any(scalable) and not kind.startswith("vector"):
            raise self.error("only a vector can have a scalable size", shape)
        words = [word.strip("[]") for word in words]
        ranked = words != ["*"]
        if ranked and not all(word == "?" or (word != "*" and len(word) < 19) for word in words):
            raise self.error("this is not a valid shape", shape)
        sizes = tuple(DYNAMIC if word == "?" else int(word) for word in words) if ranked else ()
        if isinstance(element, _NEVER_ELEMENTS[kind[:6]]):
            raise self.error(f"the elements of a {kind[:6]} cannot be {element}", kind)
        if kind.startswith("tensor") and len(extras) <= 1:
            return TensorType(sizes, element, ranked, *extras)
        if kind.startswith("vector") and not extras:
            if not ranked or not all(size > 0 for size in sizes):
                raise self.error("every size of a vector must be a positive number", shape)
            return ScalableVectorType(sizes, scalable, element) if any(scalable) else VectorType(sizes, element)
        layout = None
        if extras and isinstance(extras[0], AffineMap | StridedLayout):
            layout = strided_if_possible(extras[0])
            extras = extras[1:]
        if not kind.startswith("memref") or len(extras) > 1:
            raise self.error("too many attributes in this type", kind)
        if isinstance(layout, StridedLayout) and len(layout.strides) != len(sizes):
            raise self.error(f"expected {len(sizes)} strides, found {len(layout.strides)}", kind)
        return MemRefType(sizes, element, ranked, layout, *extras)

    def old_strided(self, kind: Token, shape: Token, element: Type, offset: int, strides: Shape) -> Type:
        return self.shaped(kind, shape, element, StridedLayout(strides, offset))

    def complex(self, part: Attribute) -> Type:
        if not isinstance(part, ScalarType):
            raise MLIRError(f"the parts of a complex number cannot be {part}")
        return ComplexType(part)

    def tuple(self, *members: Attribute) -> Type:
        return TupleType(self.types(*members))

    def function(self, inputs: Types, results: Types | Attribute) -> Type:
        listed = results if isinstance(results, tuple) else [results]
        return FunctionType(inputs, self.types(*listed))

    def types(self, *members: Attribute) -> Types:
        return tuple(map(self.require_type, members))

    def dialect_type(self, name: Token, body: str | None) -> Type:
        if body is None and "." not in name:
            return self.require_type(self.alias(name))
        if read := find_type(name[1:]):
            return read(body, self.reader)
        text = str(name) if body is None else f"{name}<{self.kept(body)}>"
        return UNKNOWN if text == UNKNOWN.text else OpaqueType(text)

    def size(self, word: Token) -> int:
        return DYNAMIC if word == "?" else literals.integer(literals.with_signs_joined(word))

    def sizes(self, *sizes: int) -> Shape:
        return sizes

    def strided(self, strides: Shape, offset: int | None) -> StridedLayout:
        return StridedLayout(strides, offset or 0)

    # Attributes.

    def number(self, word: Token, type: Attribute | None) -> Attribute:
        if type is None:
            type = f64 if "." in word else i64
        type, text = self.require_type(type), literals.with_signs_joined(str(word))
        if isinstance(type, FloatType) and not literals.can_hold(type):
            return DialectAttr(text, None, type)
        value = literals.numbers([text], type)[0]
        return FloatAttr(value.tobytes(), type) if isinstance(type, FloatType) else constant_attribute(value, type)

    def string(self, literal: Token, type: Type | None) -> Attribute:
        text = self.reader.pool.restored(str(literal))
        return literals.unquote(text) if type is None else DialectAttr(text, None, type)

    def symbol(self, *names: Token) -> SymbolRef:
        return SymbolRef(tuple(map(symbol_name, names)))

    def kept(self, body: str) -> str:
        """A body as text. A space stays where a bracket would otherwise become part of `<=` or `->`."""
        text = on_one_line(self.reader.expand(body.strip()))
        if text.startswith("="):
            text = f" {text}"
        return f"{text} " if text.endswith("-") else text

    def distinct(self, name: Token, body: str) -> Attribute:
        return DialectAttr("".join(name.split()), self.kept(body))

    def location_attribute(self, keyword: Token, inside: str) -> Attribute:
        return Printed(f"loc({on_one_line(expand_location(inside, self.reader.locations))})")

    def dialect_attribute(self, name: Token, body: str | None, type: Type | None) -> Attribute:
        if body is None and "." not in name:
            return self.alias(name)
        return DialectAttr(str(name), body and self.kept(body), type)

    def elements(self, keyword: Token, body: str, written_type: Attribute) -> Attribute:
        type = self.require_type(written_type)
        if keyword in ("dense", "sparse") and _has_no_array(type):
            return DialectAttr(str(keyword), self.kept(body), type)
        if keyword == "dense":
            pooled = self.reader.pool.dense(body, type) if isinstance(type, ShapedType) and type.is_static else None
            return pooled or literals.dense_elements(self.reader.pool.restored(body), type)
        if not isinstance(type, ShapedType) or not type.is_static:
            raise MLIRError(f"{keyword}<...> needs a type with a static shape, found {type}")
        if keyword == "sparse":
            return literals.sparse_elements(self.reader.pool.restored(body), type)
        name = body.strip() if keyword == "dense_resource" else "__elided__"
        name = literals.unquote(name) if name.startswith('"') else name
        resource = self.reader.resources.get(name, Resource(name, None))
        return self.reader.pool.resource(ResourceElements(resource.name, type, resource.blob))

    def array(self, *items: Attribute) -> Attribute:
        return items

    def dictionary(self, *entries: Entry) -> Dictionary:
        found = Dictionary()
        for key, value in entries:
            name = literals.unquote(key) if key.type == "STRING" else str(key)
            if name in found:
                raise self.error(f"the attribute {name} is given twice", key)
            found[name] = UNIT if value is None else value
        return found

    def entry(self, key: Token, value: Attribute | None) -> Entry:
        return key, value

    def dense_array(self, body: str) -> DenseArray:
        name, _, payload = body.partition(":")
        element = self.reader.type(name.strip())
        if not isinstance(element, ScalarType):
            raise MLIRError(f"the elements of an array cannot be {element}")
        return DenseArray(element, literals.dense_array_values(payload, element))

    # Affine maps. The names are bound by `inputs`, which is built before the expressions after it.

    def names(self, *names: Token) -> Names:
        return names

    def inputs(self, dims: Names, symbols: Names | None) -> InputCounts:
        self.affine_names = {}
        for names, make in ((dims, affine.dim), (symbols or (), affine.symbol)):
            for position, name in enumerate(names):
                if name in self.affine_names:
                    raise self.error(f"{name} is declared twice", name)
                self.affine_names[name] = make(position)
        return len(dims), len(symbols or ())

    def affine_map(self, counts: InputCounts, *results: AffineExpr) -> AffineMap:
        if self.operands["d"] or self.operands["s"]:
            raise MLIRError("an affine map cannot mention a value; declare a dimension and pass the value in")
        return AffineMap(counts[0], counts[1], results)

    def affine_set(self, counts: InputCounts, *rows: Constraint) -> AffineSet:
        return AffineSet(self.affine_map(counts, *(expr for expr, _ in rows)), tuple(equal for _, equal in rows))

    def constraint(self, lhs: AffineExpr, relation: Token, rhs: AffineExpr) -> Constraint:
        difference = rhs - lhs if relation == "<=" else lhs - rhs
        return difference, relation == "=="

    def subscripts(self, *results: AffineExpr) -> Subscripts:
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


def _has_no_array(type: Type) -> bool:
    """A constant of such a type is kept as text."""
    if isinstance(type, ShapedType):
        return type.is_static and (isinstance(type.element, EncodedType) or not literals.can_hold(type))
    return isinstance(type, ScalableVectorType)


def _is_sum(node: ParseTree) -> bool:
    return node.data == "affine_binary" and node.children[1] in ("+", "-")


def symbol_name(token: str) -> str:
    return literals.unquote(token[1:]) if token[1] == '"' else token[1:]
