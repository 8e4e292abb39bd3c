"""A seeded sample of what fuzzing.py tries."""

import pytest
from fuzzing import fuzz

import mlirlab


@pytest.mark.parametrize(("target", "count"), [("programs", 500), ("logs", 60), ("pipelines", 100)])
def test_damaged_input_works_or_is_refused_with_a_position(target, count):
    assert fuzz(target, range(count)) == {}


def test_the_fuzzer_sees_a_fault(monkeypatch):
    monkeypatch.setattr(mlirlab, "parse", lambda text: text.no_such_method())
    assert [len(found) for found in fuzz("programs", range(3)).values()] == [3]
