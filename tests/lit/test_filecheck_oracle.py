"""Our FileCheck and LLVM's must give the same verdict on generated checks."""

import random
import subprocess
import warnings

import pytest
from oracles import tool

from mlirlab.diagnostics import MLIRError, Source
from mlirlab.lit.filecheck import match_checks, read_checks
from mlirlab.lit.run_lines import read_run_lines

WORDS = ["add", "addi", "mul", "Mul", "%a", "%b", "%1", "%2", "%3", "10", "1f", "-4", "[x]", "a.b", "(d)", "{}"]
REGEXES = [
    ".*", ".+", "[a-z]+", "%[[:alnum:]]+", "[[:digit:]]+", "[^ ]+", "add|addi", "(add|mul)i?", "[[:space:]]+", "$", "^",
    r"\[x\]", r"[]x[]+", r"\d", r"[\d]", "[0-9]{1,2} ?", "[[:punct:]].", "[^a]*", "a?(ad)?", ".*?", "[[:xdigit:]]+",
    "(", "x{2", "[b-a]",
]  # fmt: skip
NUMBERS = [
    "#N:", "#N", "#N+1", "#N - 1", "#M:N+1", "#M", "#%x,H:", "#H", "#%d,D:", "#D", "#", "#mul(N, 2)", "#max(N,M)",
    "#%.2u,P:", "#div(20, (N + 1))", "#%d,N-5", "#==10", "#H+N", "#@LINE", "@LINE+1", "#%X,31", "#%x,31",
]  # fmt: skip
SUFFIXES = ["", "", "", "", "-NEXT", "-NEXT", "-SAME", "-DAG", "-DAG", "-DAG", "-NOT", "-NOT", "-LABEL", "-COUNT-2"]
ODD_LINES = [
    "CHECK-EMPTY:", "CHECK-EMPTY:", "COM: CHECK: never", "XCHECK: never", "CHECK-NXT: never", "CHECK : never", "CHECK:",
    "CHECK{LITERAL}: [x]", "CHECK-NOT{LITERAL}: {{.*}}", "CHECK-DAG-NOT: add", "CHECK_NEXT: add", "CHECK-COUNT-0: add",
    "CHECK: [[[X:x]]]", "B: mul", "B-NOT: 10",
]  # fmt: skip
FLAGS = [
    "--strict-whitespace", "--match-full-lines", "--enable-var-scope", "--ignore-case", "--implicit-check-not=mul",
    "--implicit-check-not={{%[0-9]}}", "--check-prefixes=CHECK,B --allow-unused-prefixes", "-DX=add", "-D#N=2",
]  # fmt: skip


def random_word_pattern(rng, word):
    """Mostly one that matches `word`."""
    roll = rng.random()
    if roll < 0.6:
        return word
    if roll < 0.75:
        return "{{" + rng.choice(REGEXES) + "}}"
    if word[-1].isdigit() or word == "1f":
        return ("%" if word[0] == "%" else "") + f"[[{rng.choice(NUMBERS)}]]"
    name = rng.choice(["X", "X", "$G"])
    return f"[[{name}]]" if roll < 0.83 else f"[[{name}:{rng.choice(['[^ ]+', *REGEXES[:8]])}]]"


def random_case(rng):
    lines = [rng.choices(WORDS, k=rng.randint(0, 4)) for _ in range(rng.randint(3, 9))]
    output = "".join(rng.choice(["", "  "]) + rng.choice([" ", " ", " \t"]).join(line) + "\n" for line in lines)
    checks = []
    for words in filter(None, lines):
        suffix = rng.choice(SUFFIXES)
        if suffix == "-NOT":
            words = [rng.choice(WORDS)]
        start = rng.randrange(len(words))
        patterns = [random_word_pattern(rng, word) for word in words[start : start + rng.randint(1, 4)]]
        checks.append(f"CHECK{suffix}: {' '.join(patterns)}")
        if rng.random() < 0.1:
            checks.append(rng.choice(ODD_LINES))
    flags = " ".join(rng.sample(FLAGS, rng.choice([0, 0, 1, 2])))
    return output, checks, flags


def our_verdict(text, output):
    source = Source(text)
    (run,) = read_run_lines(source)
    try:
        match_checks(read_checks(source, run.filecheck), output, run.filecheck)
    except MLIRError:
        return False
    return True


def verdicts(seed, count, folder):
    """A check that fails is left out before the next is added, so that long files are tried and half or so pass."""
    rng = random.Random(seed)
    for _ in range(count):
        output, checks, flags = random_case(rng)
        kept = f"// RUN: mlir-opt %s | FileCheck %s {flags}\n"
        for check in checks:
            text = f"{kept}// {check}\n"
            (folder / "checks").write_text(text)
            command = [tool("FileCheck"), folder / "checks", *flags.split()]
            theirs = subprocess.run(command, input=output, text=True, capture_output=True).returncode == 0
            with warnings.catch_warnings(action="error"):
                yield our_verdict(text, output), theirs, f"{text}\n{output}"
            if theirs:
                kept = text


@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_is_that_of_llvm(seed, tmp_path):
    passed = []
    for ours, theirs, case in verdicts(seed, 40, tmp_path):
        assert ours == theirs, case
        passed.append(theirs)
    assert 0.2 < sum(passed) / len(passed) < 0.8
