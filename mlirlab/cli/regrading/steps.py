"""Cuts a notebook into top-level statements, and finds the names that each uses. Nothing is run here."""

import __future__

import ast
import dis
import marshal
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from types import CodeType
from zlib import crc32

from IPython.core.inputtransformer2 import TransformerManager

from mlirlab.diagnostics import MLIRError
from mlirlab.magics.mlir import line_parser

HAND_IN, MAGIC = "__hand_in__", "__magic__"
"""The functions of the replay that stand for `mlirlab.grade` and for our magics."""
DECLARED = "<declared>"
"""Stands for the registered ops, types and passes, as if they were one variable."""

_DECLARERS = {"pattern", "conversion_pattern", "compiler_pass", "named_pipeline"}
_DECLARING_METHODS = {*_DECLARERS, "op", "type"}
_WRAPPERS = {"time", "timeit", "capture", "prun", "needs"}  # cell magics around plain Python
_NAMED_EXERCISE = re.compile(r"""(?:\bgrade\(\s*["']|--exercise[\s=]+["']?)([\w.-]+)""")
_FUNCTION = re.compile(r"func\s+(?:public\s+)?@(\w+)")
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass
class Effects:
    """The global names whose objects some code may change."""

    stored: set[str] = field(default_factory=set)  # as in `x.y = ...`, `x[i] = ...` or `global x`
    called: set[str] = field(default_factory=set)  # as in `x.append(...)`
    passed: set[str] = field(default_factory=set)  # as in `fill(x)`

    def __or__(self, other: "Effects") -> "Effects":
        return Effects(self.stored | other.stored, self.called | other.called, self.passed | other.passed)


@dataclass(frozen=True, eq=False)
class Step:
    cell: int = 0
    line: int = 1
    source: str = ""  # of the whole cell
    code: bytes = b""  # marshalled, as it crosses to another process
    error: str = ""  # why it cannot run
    exercises: frozenset[str] = frozenset()  # those that it names
    reads: frozenset[str] = frozenset()
    reads_later: frozenset[str] = frozenset()  # in the functions that it defines
    binds: frozenset[str] = frozenset()
    replaces: frozenset[str] = frozenset()  # those of `binds` whose old value is surely gone
    imports: frozenset[str] = frozenset()
    kind: str = "other"  # or "definition", "constant", "assignment", "import" or "magic"
    now: Effects = field(default_factory=Effects)
    later: Effects = field(default_factory=Effects)

    @property
    def place(self) -> str:
        return f"cell {self.cell}, line {self.line}"


def steps_of(cells: Mapping[int, str]) -> list[Step]:
    steps, flags = [], 0
    for number, source in cells.items():
        if re.search(r"^from __future__ import annotations", source, re.MULTILINE):
            flags = __future__.annotations.compiler_flag
        steps += [replace(step, cell=number, source=source) for step in _steps_in(source, flags)]
    return steps


@lru_cache(maxsize=4096)  # most cells are the same in every student's notebook
def _steps_in(source: str, flags: int) -> list[Step]:
    filename = f"<cell {crc32(source.encode(errors='replace')):x}>"
    try:
        return list(_cut(source, filename, flags))
    except (SyntaxError, ValueError, RecursionError, MemoryError, MLIRError) as error:
        why = error.message if isinstance(error, MLIRError) else f"{type(error).__name__}: {getattr(error, 'msg', '')}"
        named = frozenset(_NAMED_EXERCISE.findall(source))
        return [Step(line=getattr(error, "lineno", None) or 1, error=why, exercises=named)]


def _cut(source: str, filename: str, flags: int) -> Iterator[Step]:
    blank_lines = source.removesuffix(source.lstrip()).count("\n")  # IPython drops them
    tree = ast.parse("\n" * blank_lines + TransformerManager().transform_cell(source))
    for statement in tree.body:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(attr="run_cell_magic" | "run_line_magic"), arguments)):
                magic, line, *body = map(ast.literal_eval, arguments)
                text = "\n" * (blank_lines + 1) + body[0] if body else None
                if magic in _WRAPPERS and (text or magic == "time"):
                    yield from _cut(text or line, filename, flags)
                elif magic in ("mlir", "mlir_log"):
                    yield from _magic_steps(magic, line, text, statement.lineno)
            case _:
                yield _python_step(statement, filename, flags)


def _magic_steps(magic: str, line: str, text: str | None, number: int) -> Iterator[Step]:
    """Binding and handing in are apart, as an answer that does not parse is still an answer. Nothing is shown."""
    options = line_parser(f"%{magic}", takes_file=text is None).read(line)

    def calling(action: str) -> Step:
        code = compile(f"{MAGIC}({action!r}, {line!r}, {text!r})", "<magic>", "exec")
        return Step(line=number, code=marshal.dumps(code), reads=frozenset([DECLARED]), kind="magic")

    names = filter(None, [options.name, *_FUNCTION.findall(text or "")])
    yield replace(calling(magic), binds=frozenset(names))
    if options.exercise:
        yield replace(calling("exercise"), exercises=frozenset([options.exercise]))


def _python_step(statement: ast.stmt, filename: str, flags: int) -> Step:
    exercises = frozenset(_redirect_grading(statement))
    code = compile(ast.Module([statement], []), filename, "exec", flags, dont_inherit=True)
    inner = list(_nested(code))
    reads_later = _names(inner, "LOAD_GLOBAL", "LOAD_NAME")
    reads = (_names([code], "LOAD_NAME", "LOAD_GLOBAL") | reads_later) - _loop_variables(statement)
    binds, kind = _names([code], "STORE_NAME", "DELETE_NAME", "STORE_GLOBAL"), _kind(statement)
    now, later = Effects(), Effects(stored=set(_names(inner, "STORE_GLOBAL")))
    _collect_effects(statement, now, later)
    for effects, visible in (now, reads), (later, reads_later | _names(inner, "STORE_GLOBAL")):
        for names in effects.stored, effects.called, effects.passed:
            names &= visible | {DECLARED}  # the others are local
    return Step(
        line=statement.lineno,
        code=marshal.dumps(code),
        exercises=exercises,
        reads=reads,
        reads_later=reads_later,
        binds=binds,
        # An `if` may leave the old value, and `import a.b` adds to `a`.
        replaces=binds if kind in ("definition", "constant", "assignment") else _loop_variables(statement),
        imports=_names([code], "IMPORT_NAME"),
        kind=kind,
        now=now,
        later=later,
    )


def _redirect_grading(statement: ast.stmt) -> Iterator[str]:
    """Makes each `grade(...)` hand in its answer, whatever the notebook has bound to that name. Yields the names."""
    for node in ast.walk(statement):
        match node:
            case ast.Call(ast.Attribute(attr="grade") | ast.Name("grade")):
                given = dict(zip(["name", "answer"], node.args)) | {word.arg: word.value for word in node.keywords}
                has_answer = "answer" in given or any(isinstance(one, ast.Starred) for one in node.args)
                if has_answer:
                    node.func = ast.copy_location(ast.Name(HAND_IN, ast.Load()), node.func)
                name = given.get("name")
                if has_answer and isinstance(name, ast.Constant) and isinstance(name.value, str):
                    yield name.value


def _loop_variables(statement: ast.stmt) -> frozenset[str]:
    """Demonstrations and answers often use the same ones, and do not depend on each other for that."""
    if not isinstance(statement, ast.For):
        return frozenset()
    return _mentioned(statement.target) - _mentioned(statement.iter)


def _mentioned(expression: ast.expr) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(expression) if isinstance(node, ast.Name))


def _kind(statement: ast.stmt) -> str:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return "definition"
        case ast.Import() | ast.ImportFrom():
            return "import"
        case ast.Assign(value=ast.Constant() | ast.JoinedStr()):
            return "constant"
        case ast.Assign():
            return "assignment"
    return "other"


def _collect_effects(node: ast.AST, now: Effects, later: Effects) -> None:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            now.stored |= _root(node)
        case ast.AugAssign(target):
            now.stored |= _root(target)
        case ast.alias("*"):  # any name may come from it, so it always runs
            now.stored.add(DECLARED)
        case ast.For(iter=items) | ast.comprehension(iter=items):  # its items may be changed, or used up
            now.passed |= _mentioned(items)
        case ast.Call(function, arguments, keywords):
            _note_call(function, now)
            if not (isinstance(function, ast.Name) and function.id == HAND_IN):
                for argument in [*arguments, *(keyword.value for keyword in keywords)]:
                    now.passed |= _mentioned(argument)
        case ast.FunctionDef() | ast.ClassDef():
            for decorator in node.decorator_list:
                _note_call(decorator, now)
    for name, value in ast.iter_fields(node):
        runs_later = name == "body" and isinstance(node, _Function)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                _collect_effects(child, later if runs_later else now, later)


def _note_call(function: ast.expr, effects: Effects) -> None:
    if isinstance(function, ast.Attribute):
        effects.called |= _root(function)
        declares = function.attr in _DECLARING_METHODS
    else:
        declares = isinstance(function, ast.Name) and function.id in _DECLARERS
    if declares:
        effects.stored.add(DECLARED)


def _root(node: ast.expr) -> set[str]:
    """The `x` of `x.y[i].z`, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _names(codes: list[CodeType], *operations: str) -> frozenset[str]:
    """Bytecode tells a global from a local of the same name, which the syntax tree does not."""
    return frozenset(one.argval for code in codes for one in dis.get_instructions(code) if one.opname in operations)
