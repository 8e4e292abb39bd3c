"""Finds the mistakes in an op's class when it is declared, rather than when its first op is read."""

import warnings
from inspect import get_annotations
from typing import ClassVar, get_args, get_origin

from lark import Token, UnexpectedInput

from mlirlab.diagnostics import MLIRError, MLIRWarning, did_you_mean
from mlirlab.ir import TERMINATOR, BranchLike, DestinationStyle, Op, TensorType, Type, Value
from mlirlab.ir.fields import MANY, ONE, REQUIRED, annotations_of, field_from
from mlirlab.runtime.footprints import MemoryAccess, TouchesNoElement
from mlirlab.syntax import CustomSyntax, Directive
from mlirlab.syntax.grammar import format_grammar

_SET_ON_EACH_OP = {"location", "attributes", "operands", "results", "regions", "successors"}
_RESERVED = {*dir(Op), *_SET_ON_EACH_OP}
_FIELD_FOR = {int: "Int", float: "Float", bool: "Bool", str: "Str", list: "Ints", tuple: "Ints"}
_ANY_FIELD = "use Operand, Result or Region, or for an attribute Int, Ints, Float, Bool, Str, Dense or AnyAttr"


def check_declaration(cls: type[Op]) -> None:
    _check_fields(cls)
    _check_structure(cls)
    _check_interfaces(cls)
    for syntax in (cls.syntax, *cls.other_syntax):
        if syntax is not None:
            _check_syntax(cls, syntax)
    if cls.syntax is not None and not issubclass(cls, CustomSyntax):
        _check_all_is_shown(cls, cls.syntax)


def _mistake(cls: type[Op], message: str, hint: str | None = None) -> MLIRError:
    return MLIRError(f"in the declaration of {cls.name} (class {cls.__name__}): {message}", hint=hint)


def _warn(cls: type[Op], message: str, hint: str) -> None:
    """Of a slip with which the op still works, so that programs which have it go on running."""
    warnings.warn(MLIRWarning(_mistake(cls, message).message, hint=hint), stacklevel=2)


def _check_fields(cls: type[Op]) -> None:
    try:
        annotations = annotations_of(cls)
    except NameError as error:
        raise _mistake(cls, f"an annotation cannot be read: {error}") from None
    for name, annotation in annotations.items():
        if ClassVar in (annotation, get_origin(annotation)):
            continue
        if field_from(name, annotation) is None:
            if not hasattr(cls, name):  # with a value, it is a plain constant of the class
                raise _mistake(cls, f"the field {name} has a type that no field can have", _field_hint(annotation))
        elif name != "result" and (name in _RESERVED or _is_inherited_method(cls, name)):
            raise _mistake(cls, f"a field cannot be called {name}, since ops use that name", _renaming_hint(name))
        else:
            _check_allowed_types(cls, name, annotation)
    for name, member in vars(cls).items():
        if name not in annotations and field_from(name, member):
            raise _mistake(cls, f"the field {name} is assigned, not annotated", f"write {name}: in place of {name} =")
    for name in cls.operand_order:
        if name not in annotations:
            raise _mistake(cls, f"operand_order names {name}, which is no field")


def _check_allowed_types(cls: type[Op], name: str, annotation: object) -> None:
    for part in get_args(annotation):
        is_type = isinstance(part, Type)
        is_other_class = isinstance(part, type) and not issubclass(part, Type)
        if get_origin(annotation) is Value and (is_type or is_other_class):
            hint = "name a class such as FloatType or TensorType, and check the rest in verify"
            _warn(cls, f"the field {name} allows any type, since {part} is no class of types", hint)
        _check_allowed_types(cls, name, part)


def _check_structure(cls: type[Op]) -> None:
    schema, terminator = cls.schema, cls.terminator
    if "result" in schema.fields and schema.fields["result"].group != "results":
        _warn(cls, "only a result should be called result", _renaming_hint("result"))
    for group in ("results", "regions"):
        if sum(field.arity == MANY for field in schema.groups[group]) > 1:
            raise _mistake(cls, f"only one field can stand for any number of {group}")
    is_op = isinstance(terminator, type) and issubclass(terminator, Op)
    if terminator is not None and not (is_op and terminator.traits & TERMINATOR):
        hint = "give the class of an op that derives from Yielding, or has the trait TERMINATOR"
        raise _mistake(cls, f"its terminator is {terminator!r}, which cannot end a block", hint)


def _field_hint(annotation: object) -> str:
    for python_type, field in _FIELD_FOR.items():
        if python_type in (annotation, get_origin(annotation)):
            return f"write {field} in place of {python_type.__name__}"
    return _ANY_FIELD


def _renaming_hint(name: str) -> str:
    return f'choose another, such as {name}_; for an attribute, ir_names = {{"{name}_": "{name}"}} keeps it in the IR'


def _is_inherited_method(cls: type[Op], name: str) -> bool:
    bases = [base for base in cls.__mro__ if name not in get_annotations(base)]
    return any(callable(member) or isinstance(member, property) for member in (vars(base).get(name) for base in bases))


def _check_interfaces(cls: type[Op]) -> None:
    for base in cls.__mro__:
        for name, member in vars(base).items():
            if getattr(member, "__isabstractmethod__", False) and getattr(cls, name) is member:
                raise _mistake(cls, f"it derives from {base.__name__}, so it must define {name}")
    if cls.schema.successors and not issubclass(cls, BranchLike):
        raise _mistake(cls, "it has a successor, so it must derive from BranchLike")
    if issubclass(cls, DestinationStyle) and cls.destination_field not in cls.schema.fields:
        hint = 'name the operand that its result takes the place of, as in destination_field = "output"'
        raise _mistake(cls, f"its destination_field is {cls.destination_field}, which is no field", hint)
    if issubclass(cls, MemoryAccess) and _hides_its_tensors(cls):
        hint = "by default only memrefs count, and the access map would show nothing of the tensor"
        raise _mistake(cls, "it takes a tensor, so it must define read_operands or written_operands", hint)


def _hides_its_tensors(cls: type[MemoryAccess]) -> bool:
    takes_tensor = any(field.allowed == (TensorType,) for field in cls.schema.operands)
    names_reads = cls.read_operands is not MemoryAccess.read_operands
    names_writes = cls.written_operands is not MemoryAccess.written_operands
    return takes_tensor and not (names_reads or names_writes or issubclass(cls, TouchesNoElement))


def _check_syntax(cls: type[Op], syntax: object) -> None:
    if not isinstance(syntax, str):
        raise _mistake(cls, f"its syntax must be a string, but is {syntax!r}")
    try:
        tree = format_grammar().parse(syntax)
    except UnexpectedInput as error:
        place = f"{syntax}\n{' ' * max(error.pos_in_stream or 0, 0)}^"
        raise _mistake(cls, f"its syntax cannot be read:\n{place}", "is every {? and ( closed?") from None
    tokens = list(tree.scan_values(lambda value: isinstance(value, Token)))
    for token in (token for token in tokens if token.type == "VARIABLE"):
        name = token[1:]
        if name not in cls.schema.fields and name not in ("operands", "results"):
            raise _mistake(cls, f"its syntax names {token}, which is no field", _unknown_field_hint(cls, name))
    typed = {str(token) for node in tree.find_data("type_of") for token in node.children}
    for field in cls.schema.properties:
        if f"${field.name}" in typed:
            raise _mistake(cls, f"its syntax has type(${field.name}), but {field.name} is an attribute")
    for token in (token for token in tokens if token.type == "DIRECTIVE"):
        if token[:-1] not in Directive.known:
            raise _mistake(
                cls, f"its syntax has {token}...), which is no directive", f"for a word, write {token[:-1]}~("
            )


def _unknown_field_hint(cls: type[Op], name: str) -> str:
    annotations = annotations_of(cls)
    if name in annotations:
        return _field_hint(annotations[name])
    return did_you_mean(name, cls.schema.fields, "$") or f"its fields are {', '.join(cls.schema.fields) or 'none'}"


def _check_all_is_shown(cls: type[Op], syntax: str) -> None:
    """Or what it prints could not be read again."""
    tree, schema = format_grammar().parse(syntax), cls.schema

    def named_in(*rules: str) -> set[str]:
        nodes = (node for rule in rules for node in tree.find_data(rule))
        return {str(token)[1:] for node in nodes for token in node.children if str(token).startswith("$")}

    shown = named_in("variable", "directive")
    regions = schema.regions if cls.complete is Op.complete else []  # `complete` may build them
    for field in (*schema.operands, *regions, *schema.successors):
        if field.name not in shown:
            raise _mistake(cls, f"its syntax leaves out ${field.name}")
    if not any(tree.find_data("attr_dict")):
        for field in schema.properties:
            if field.default is REQUIRED and field.name not in shown:
                raise _mistake(cls, f"its syntax leaves out ${field.name}", "show it, or add attr-dict")
    could_be_typed = cls.infer is not Op.infer or any(tree.find_data("functional_type")) or named_in("directive")
    for field in schema.results:
        if field.arity == ONE and not could_be_typed and not named_in("type_of") & {field.name, "results"}:
            hint = f"add type(${field.name}) to the syntax, or define infer"
            raise _mistake(cls, f"nothing gives the type of its {field.name}", hint)
