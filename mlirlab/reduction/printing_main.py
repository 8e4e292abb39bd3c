"""Adds a `@main` that calls a function on constants and prints one of its outputs, as mlir-runner needs."""

import re
from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun
from mlirlab.ir import (
    FloatType,
    Function,
    IntegerType,
    MemRefType,
    ScalarType,
    ShapedType,
    TensorType,
    Type,
    VectorType,
    element_of,
    f32,
    f64,
    i1,
    i32,
    i64,
    index,
)
from mlirlab.ir.attributes import DenseElements, attribute_text, constant_attribute, name_text

_PRINTERS: dict[Type, str] = {f32: "F32", f64: "F64", i32: "I32", i64: "I64", index: "Ind"}


class PrintingMain:
    """`output` is "result", "result 1" or "argument 0", as in an `Answer`. Any other, the function prints itself."""

    def __init__(self, function: Function, inputs: Sequence[object], output: str, taken: set[str]) -> None:
        self._declarations: list[str] = []
        self._body: list[str] = []
        self._taken = taken  # the names of the program's own symbols
        signature = function.function_type
        passed = [
            self._input(k, np.asarray(given), type) for k, (given, type) in enumerate(zip(inputs, signature.inputs))
        ]
        results = [f"%result{position}" for position in range(len(signature.results))]
        call = f"func.call @{name_text(function.sym_name)}({', '.join(passed)}) : {signature}"
        self._body.append(f"{', '.join(results)} = {call}" if results else call)
        if found := re.fullmatch(r"(result|argument) ?(\d*)", output):
            names, types = (results, signature.results) if found[1] == "result" else (passed, signature.inputs)
            position = int(found[2] or 0)
            self._print(names[position], types[position])

    def __str__(self) -> str:
        body = [f"  {line}" for line in (*self._body, "return")]
        return "".join(f"{line}\n" for line in (*self._declarations, "func.func @main() {", *body, "}"))

    def _input(self, position: int, data: np.ndarray, type: Type) -> str:
        _require_plain(type)
        name = f"%input{position}"
        exact = type.with_shape(data.shape) if isinstance(type, ShapedType) else type
        if isinstance(exact, MemRefType):
            exact = MemRefType(exact.shape, exact.element, memory_space=exact.memory_space)
            symbol = f"input{position}"
            while symbol in self._taken:
                symbol += "_"
            contents = DenseElements(TensorType(exact.shape, exact.element), data).literal()
            self._declarations.append(f'memref.global "private" @{symbol} : {exact} = {contents}')
            self._body.append(f"{name} = memref.get_global @{symbol} : {exact}")
        else:
            self._body.append(f"{name} = arith.constant {attribute_text(constant_attribute(data[()], exact))}")
        return name if exact == type else self._cast(f"{name}.cast", name, exact, type)

    def _cast(self, name: str, source: str, old: Type, new: Type) -> str:
        self._body.append(
            f"{name} = {'memref' if isinstance(old, MemRefType) else 'tensor'}.cast {source} : {old} to {new}"
        )
        return name

    def _print(self, name: str, type: Type) -> None:
        _require_plain(type)
        if not isinstance(type, TensorType | MemRefType):
            self._body.append(f"vector.print {name} : {type}")
            return
        if type.element not in _PRINTERS:
            name, type = "%wide", self._widened(name, type)
        kind = MemRefType if isinstance(type, MemRefType) else TensorType
        unranked, printer = kind((), type.element, ranked=False), f"printMemref{_PRINTERS[type.element]}"
        if printer not in self._taken:
            self._declarations.append(f"func.func private @{printer}({unranked})")
        self._body.append(f"func.call @{printer}({self._cast('%shown', name, type, unranked)}) : ({unranked}) -> ()")

    def _widened(self, name: str, type: ShapedType) -> TensorType:
        """The runner's library prints no narrow numbers, and takes an i8 for a letter."""
        narrow = TensorType(type.shape, type.element)
        if isinstance(type, MemRefType):
            self._body.append(f"%narrow = bufferization.to_tensor {name} restrict : {type} to {narrow}")
            name = "%narrow"
        if isinstance(type.element, FloatType):
            op, wide = "extf", narrow.with_element(f32)
        else:
            op, wide = "extui" if type.element == i1 else "extsi", narrow.with_element(i64)
        self._body.append(f"%wide = arith.{op} {name} : {narrow} to {wide}")
        return wide


def _require_plain(type: Type) -> None:
    element = element_of(type)
    is_number = (
        isinstance(element, FloatType) or element == index or (isinstance(element, IntegerType) and not element.sign)
    )
    if not (is_number and isinstance(type, ScalarType | TensorType | MemRefType | VectorType)):
        raise CannotRun(f"no @main is written for a value of type {type}")
