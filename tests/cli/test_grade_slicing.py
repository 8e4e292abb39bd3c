"""Which statements `mlirlab grade` runs for an answer. Running all of them is the reference."""

import marshal

import pytest

from mlirlab.cli.regrading.slicing import slices
from mlirlab.cli.regrading.steps import HAND_IN, steps_of

DEMONSTRATIONS = """
import demo
x = demo.heavy()
weights = [demo.heavy() for _ in range(2)]
def show(answer):
    return demo.heavy(answer, x)
show(weights)
"""


class Demo:
    def __init__(self):
        self.calls = 0

    def heavy(self, *arguments):
        self.calls += 1


def answers_of(steps):
    answers = []
    variables = {HAND_IN: lambda name, answer: answers.append(answer() if callable(answer) else answer)}
    for step in steps:
        exec(marshal.loads(step.code), variables)
    return answers


@pytest.mark.parametrize(
    "program",
    [
        "a = 1; b = a + 1; a = 5; answer = b",
        "answer = [1]; answer.append(2); answer += [3]; answer[0] = 9",
        "answer = []; alias = answer; alias.append(1)",
        "answer = {'k': []}; inner = answer['k']; inner.append(1)",
        "answer = [[]]\nfor row in answer: row.append(1)",
        "answer = []\ndef fill(x): x.append(1)\nfill(answer)",
        "answer = []\ndef fill(): answer.append(1)\ndef outer(): fill()\nouter()",
        "answer = 0\ndef bump():\n global answer\n answer += 1\nbump(); bump()",
        "answer = []\nfor x in range(2): answer.append(x)",
        "answer = []\nfor n, each in enumerate([answer]): each.append(n)",
        "answer = []\ndef fill(lists): lists[0].append(1)\nfill([answer])",
        "answer = 1\nif False: answer = 2",
        "def answer(): return helper()\ndef helper(): return 1\ndef helper(): return factor\nfactor = 7",
        "from functools import partial\ndef f(n): return n * k\nanswer = partial(f, 2)\nk = 3",
        "fs = []\nfs.append(lambda: k)\nk = 4\ndef answer(): return fs[0]()",
        "R = {}\ndef rule(k):\n def add(f): R[k] = f\n return add\n@rule(1)\ndef one(): pass\nanswer = list(R)",
        "from functools import singledispatch\n@singledispatch\ndef f(x): return 0\n"
        "@f.register\ndef _(x: int): return 1\ndef answer(): return f(1)",
        "class C: n = 1\nC.n = 2\ndef answer(): return C.n",
        "class C:\n all = []\n def __init__(self): C.all.append(1)\nC(); C()\nanswer = len(C.all)",
        "import random\nrng = random.Random(0)\nrng.random()\nanswer = rng.random()",
        "from math import *\nanswer = sqrt(4)",
        "import xml.dom\nimport xml\nanswer = xml.dom.__name__",
        "def answer(x=3):\n weights = [x]\n weights.append(x)\n return [x for x in weights]",
        "def answer(*arguments): return 1\nshow(answer)",
        "answer = 'text'\nshow(answer)",
        "%time answer = 3",
        "!false\n%load_ext mlirlab\nanswer = 1",
    ],
)
def test_the_slice_gives_the_same_answer_without_the_demonstrations(program, monkeypatch):
    demo = Demo()
    monkeypatch.setitem(__import__("sys").modules, "demo", demo)
    cells = [DEMONSTRATIONS, program, "import mlirlab\nmlirlab.grade('it', answer)", "answer = demo.heavy()"]
    steps = steps_of(dict(enumerate(cells)))
    (needed,) = slices(steps, set()).values()
    sliced = answers_of(step for step in steps if step in needed)
    assert demo.calls == 0
    assert len(sliced) == 1 and sliced == answers_of(step for step in steps if "get_ipython" not in step.reads)


def test_answers_from_a_loop_a_function_and_keywords():
    program = """
def submit(name, value): mlirlab.grade(name, value)
submit("a", 1)
for n in (2, 3): grade("b", n)
print(ml.grade(name="c", answer=4))"""
    steps = steps_of({1: program})
    needed = set().union(*slices(steps, set()).values())
    assert answers_of(step for step in steps if step in needed) == [1, 2, 3, 4]
