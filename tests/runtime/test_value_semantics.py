"""Updating tensors in place must never show. Random programs are compared with a run that copies everything."""

import random

import numpy as np
import pytest

import mlirlab
from mlirlab.runtime.launch import launch
from mlirlab.runtime.run import Program

T = "tensor<4xi32>"


class RandomUpdates:
    """A function full of inserts, views, loops, branches and calls over a few tensors."""

    def __init__(self, seed):
        self.rng, self.count, self.lines = random.Random(seed), 0, []

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def pick(self, visible):
        return visible[-1] if self.rng.random() < 0.55 else self.rng.choice(visible)

    def block(self, visible, depth):
        visible = list(visible)
        for _ in range(self.rng.randint(1, 5)):
            visible += self.statement(visible, depth)
        return visible

    def region(self, visible, depth, count):
        inside = self.block(visible, depth + 1)
        self.lines.append(
            f"scf.yield {', '.join(self.pick(inside) for _ in range(count))} : {', '.join([T] * count)} }}"
        )

    def statement(self, visible, depth):
        a, b, name, part, emit = self.pick(visible), self.pick(visible), self.fresh(), self.fresh(), self.lines.append
        kind = self.rng.choice(["insert", "insert", "slice", "view", "call", "add"] + ["for", "if"] * (depth < 2))
        if kind == "insert":
            emit(f"{part} = arith.constant {self.count} : i32")
            emit(f"{name} = tensor.insert {part} into {a}[%c{self.rng.randrange(4)}] : {T}")
        elif kind == "slice":
            emit(f"{part} = tensor.extract_slice {b}[{self.rng.randrange(3)}] [2] [1] : {T} to tensor<2xi32>")
            emit(f"{name} = tensor.insert_slice {part} into {a}[{self.rng.randrange(3)}] [2] [1]")
            emit(f": tensor<2xi32> into {T}")
        elif kind == "view":
            emit(f"{name} = tensor.extract_slice {a}[0] [4] [1] : {T} to {T}")
            return [name, a]
        elif kind == "call":
            emit(f"{name} = func.call @same({a}) : ({T}) -> {T}")
            return [name, a]
        elif kind == "add":
            emit(f"{name} = arith.addi {a}, {b} : {T}")
        elif kind == "if":
            emit(f"{name} = scf.if {self.rng.choice(['%yes', '%no'])} -> {T} {{")
            self.region(visible, depth, 1)
            emit("else {")
            self.region(visible, depth, 1)
        else:
            first, second = self.fresh(), self.fresh()
            emit(f"{name}:2 = scf.for {part} = %c0 to %c{self.rng.randrange(4)} step %c1")
            emit(f"iter_args({first} = {a}, {second} = {b}) -> ({T}, {T}) {{")
            self.region([*visible, first, second], depth, 2)
            return [f"{name}#0", f"{name}#1"]
        return [name]

    def text(self):
        visible = self.block(self.block(["%x"], 0), 0)
        constants = [f"%c{k} = arith.constant {k} : index" for k in range(4)]
        return "\n".join(
            [
                f"func.func private @same(%t: {T}) -> {T} {{ return %t : {T} }}",
                f"func.func @f(%x: {T}, %yes: i1, %no: i1) -> ({T}, {T}) {{",
                *constants,
                *self.lines,
                f"return {visible[-1]}, {self.rng.choice(visible)} : {T}, {T} }}",
            ]
        )


def copying_run(module, *arguments):
    return launch(Program(instrument=lambda op, kernel: kernel), module._function("f"), arguments)


@pytest.mark.parametrize("first_seed", range(0, 300, 100))
def test_in_place_updates_never_show(first_seed):
    for seed in range(first_seed, first_seed + 100):
        module, x = mlirlab.parse(RandomUpdates(seed).text()), np.arange(4, dtype=np.int32)
        np.testing.assert_array_equal(module.f(x, True, False), copying_run(module, x, True, False), f"seed {seed}")
        assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("pipeline", ["canonicalize,cse", "inline,loop-invariant-code-motion,canonicalize,cse"])
def test_cleanup_passes_keep_the_answer(pipeline):
    for seed in range(60):
        module, arguments = mlirlab.parse(RandomUpdates(seed).text()), (np.arange(4), True, False)
        np.testing.assert_array_equal(module.apply(pipeline).f(*arguments), module.f(*arguments), f"seed {seed}")


def test_print_then_parse_gives_the_same_program():
    for seed in range(40):
        module, arguments = mlirlab.parse(RandomUpdates(seed).text()), (np.arange(4), True, False)
        for form in ({}, {"generic": True}, {"locations": True}):
            again = mlirlab.parse(module.to_text(**form))
            assert str(again) == str(module), f"seed {seed}"
            np.testing.assert_array_equal(again.f(*arguments), module.f(*arguments))
