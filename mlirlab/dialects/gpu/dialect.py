"""The dialect, its tokens, and what the examples of its ops share."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import dedent, indent

from mlirlab.ir import Dialect, Op, Operands, Results, Type
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import Directive, OpState, Parser, Printer

gpu = Dialect("gpu")
gpu.not_modelled("""
    binary warp_execute_on_lane_0 create_dn_tensor destroy_dn_tensor create_coo create_coo_aos create_csr create_csc
    create_bsr create_2to4_spmat destroy_sp_mat spmv_buffer_size spmv spmm_buffer_size spmm sddmm_buffer_size sddmm
    spgemm_create_descr spgemm_destroy_descr spgemm_work_estimation_or_compute spgemm_copy spmat_get_size
    set_csr_pointers
""")


@dataclass(frozen=True, repr=False)
class TokenType(Type):
    """When some work will be done. Ops run in the order of the text, so it always is, and the value is None."""

    noun = "an async token"

    def __str__(self) -> str:
        return "!gpu.async.token"


gpu.type("async.token")(lambda body, parts: TokenType())


class Asynchronous(Op):
    """With `async`, its last result is a token that others may wait for."""

    dependencies: Operands[TokenType]
    outputs: Results

    @property
    def is_async(self) -> bool:
        return bool(self.results) and self.results[-1].type == TokenType()

    @property
    def tokens(self) -> Sequence[RuntimeValue]:
        return [None] * self.is_async


class AsyncDependencies(Directive[Asynchronous]):
    """`async [%a, %b]`, of which both parts are optional."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.types = [TokenType()] if parser.accept("async") else []
        if parser.token == "[":
            state.fields["dependencies"] = parser.bracketed("[", parser.operand, "]")

    def print(self, printer: Printer, op: Asynchronous) -> None:
        printer.words("async" if op.is_async else "", f"[{printer.values(op.dependencies)}]" if op.dependencies else "")


def in_kernel(body: str, blocks: int = 1, threads: int = 4, type: str = "index", attributions: str = "") -> str:
    """An example in which each thread stores the `%y` that the body computes. `%x` is its number plus 1, as an i32."""
    body = dedent(body).strip()
    if "%x" in body:
        body = f"%next = arith.addi %tx, %c1 : index\n%x = arith.index_cast %next : index to i32\n{body}"
    out = f"memref<{blocks}x{threads}x{type}>"
    return f"""%c1 = arith.constant 1 : index
%blocks = arith.constant {blocks} : index
%threads = arith.constant {threads} : index
%out = memref.alloc() : {out}
gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
    threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {attributions}{{
{indent(body, "  ")}
  memref.store %y, %out[%bx, %tx] : {out}
  gpu.terminator
}}"""
