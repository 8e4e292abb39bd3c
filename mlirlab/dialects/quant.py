"""Quantized element types, and the cast to the integers that store them."""

import re
from dataclasses import dataclass, field

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import PURE, STAYS_ON_HOST, Dialect, Evaluator, IntegerType, Op, Operand, Result, Type, element_of, like
from mlirlab.ir.registry import PartReader
from mlirlab.ir.types import EncodedType, OpaqueType, scalar_of, stored_type
from mlirlab.runtime.numerics import wrap

quant = Dialect("quant")
quant.not_modelled("qcast dcast stats const_fake_quant")

_STORAGE = re.compile(r"\s*(?P<sign>i|si|u|ui)(?P<width>[1-9][0-9]?)\b")
_SCALE = re.compile(r"[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True, repr=False)
class UniformType(EncodedType):
    """`!quant.uniform<i8:f32, 0.5:3>`: the stored `q` stands for `0.5 * (q - 3)`.

    TOSA computes on `q` alone, with zero points and multipliers of its own, so the parameters stay text.
    """

    noun = "a quantized type"
    storage: IntegerType
    parameters: str  # written in one way, so that 0.5 is 5.0e-01
    body: str = field(compare=False)

    def __str__(self) -> str:
        return f"!quant.uniform<{self.body}>"


@quant.type("uniform")
def _read_uniform(body: str | None, parts: PartReader) -> Type:
    if body is None:
        raise MLIRError("expected the parameters of the type, as in !quant.uniform<i8:f32, 0.5:3>")
    body = " ".join(body.split())
    storage = _STORAGE.match(body)
    if storage is None:  # such as a small float
        return OpaqueType(f"!quant.uniform<{body}>")
    parameters = _SCALE.sub(lambda scale: repr(float(scale[0])), body.replace(" ", ""))
    sign = "u" if storage["sign"].startswith("u") else ""
    return UniformType(IntegerType(int(storage["width"]), sign), parameters, body)


@quant.op("scast", PURE | STAYS_ON_HOST)
class StorageCast(Op):
    """Takes a quantized tensor for the signless integers that store it, or the other way round."""

    syntax = "$input attr-dict : type($input) to type($result)"
    example = """
        %bits = arith.constant dense<[-3, 7]> : tensor<2xi8>
        %q = quant.scast %bits : tensor<2xi8> to tensor<2x!quant.uniform<u8:f32, 0.5:3>>
        %back = quant.scast %q : tensor<2x!quant.uniform<u8:f32, 0.5:3>> to tensor<2xi8>
    """
    input: Operand
    result: Result

    def verify(self) -> None:
        for quantized, plain in ((self.input.type, self.result.type), (self.result.type, self.input.type)):
            element = element_of(quantized)
            if isinstance(element, EncodedType):
                bits = like(quantized, IntegerType(element.storage.width))
                self.require(plain == bits, f"{quantized} is stored as {bits}, not as {plain}")

    def refusal(self) -> str | None:
        is_known = any(isinstance(element_of(value.type), EncodedType) for value in (self.input, self.result))
        return None if is_known else "one of its two types must be a !quant.uniform that is stored as integers"

    def semantics(self) -> Evaluator:
        return wrap(scalar_of(stored_type(self.result.type)))
