"""`one-shot-bufferize` on a user's ops."""

import numpy as np
import pytest

from mlirlab.extend import (
    PURE,
    Bufferizable,
    DestinationStyle,
    Dialect,
    Edge,
    LoopLike,
    MLIRError,
    Op,
    Operand,
    Region,
    RegionBranch,
    Result,
    ViewLike,
    Yielding,
    parse,
)

own = Dialect("own")
BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries=true}"


class Unary(Op):
    traits = PURE
    syntax = "$source attr-dict : type($source)"
    source: Operand
    result: Result

    def infer(self):
        return self.source.type


@own.op("double")
class Double(Unary, DestinationStyle, Bufferizable):
    destination_field = "source"

    def semantics(self):
        return lambda x: x + x

    def bufferize(self, build):
        build.op("linalg.add", [build.destinations[0]] * 2, build.destinations)
        return build.destinations


@own.op("square")
class Square(Unary, Bufferizable):
    def semantics(self):
        return lambda x: x * x

    def bufferize(self, build):
        result = build.allocate(self.result.type)
        build.op("linalg.mul", [build.buffer(self.source)] * 2, [result])
        return result


class Same(Unary, Bufferizable):
    def semantics(self):
        return lambda x: x

    def bufferize(self, build):
        return build.buffer(self.source)


@own.op("view")
class View(Same, ViewLike):
    pass


@own.op("secret_view")
class SecretView(Same):
    pass


@own.op("idle")
class Idle(Unary, DestinationStyle, Bufferizable):
    destination_field = "source"


@own.op("again")
class Again(Yielding):
    pass


@own.op("thrice")
class Thrice(Unary, LoopLike, RegionBranch, Bufferizable):
    syntax = "$source attr-dict : type($source) $body"
    terminator = Again
    body: Region

    def edges(self):
        return [
            Edge(None, self.body, [self.source], self.body.args),
            Edge(self.body, self.body, self.body.yielded, self.body.args),
            Edge(self.body, None, self.body.yielded, self.results),
        ]

    def semantics(self):
        return lambda x, body: body(*body(*body(x)))[0]


def program(body):
    return parse(f"func.func @f(%x: T) -> (T, T) {{ {body}\n return %a, %b : T, T }}".replace("T", "tensor<5xi32>"))


X = np.arange(1, 6, dtype=np.int32)
LOOP = "own.thrice {} : T {{ ^bb0(%y: T): %z = own.double {} : T own.again %z : T }}"


@pytest.mark.parametrize(
    ("body", "expected", "copies"),
    [
        ("%a = own.square %x : T  %s = own.square %a : T  %b = own.double %s : T", (X**2, 2 * X**4), 0),
        ("%a = own.square %x : T  %b = own.double %a : T", (X**2, 2 * X**2), 1),
        ("%a = own.square %x : T  %v = own.view %a : T  %b = own.double %v : T", (X**2, 2 * X**2), 1),
        ("%a = own.square %x : T  %s = own.square %x : T  %b = " + LOOP.format("%s", "%y"), (X**2, 8 * X**2), 0),
        ("%a = own.square %x : T  %b = " + LOOP.format("%a", "%y"), (X**2, 8 * X**2), 1),
        ("%a = own.square %x : T  %s = own.square %x : T  %b = " + LOOP.format("%s", "%a"), (X**2, 2 * X**2), 1),
    ],
)
def test_it_copies_only_what_is_still_needed(body, expected, copies):
    buffered, given = program(body).apply(BUFFERIZE), X.copy()
    np.testing.assert_array_equal(buffered.f(given), expected)
    np.testing.assert_array_equal(given, X)
    assert "tensor" not in str(buffered) and buffered.op_counts()["memref.copy"] == copies


@pytest.mark.parametrize(("op", "message"), [("secret_view", "must be ViewLike"), ("idle", "cannot stay as it is")])
def test_a_mistake_that_would_change_the_answer_is_refused(op, message):
    with pytest.raises(MLIRError, match=message):
        program(f"%a = own.square %x : T  %b = own.{op} %a : T").apply(BUFFERIZE)
