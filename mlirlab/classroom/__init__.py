"""Exercises that grade themselves. docs/teaching.md shows how to set one."""

from mlirlab.classroom import catalogue
from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.grading import Grade, exercise, grade
from mlirlab.classroom.inputs import sample
from mlirlab.classroom.kinds import FindPipeline, FixIR, PickTiles, Trial, WriteFunction, WritePattern
from mlirlab.classroom.rules import Rule, at_most, exactly, no, only, uses

__all__ = [
    "Exercise",
    "FindPipeline",
    "FixIR",
    "Grade",
    "PickTiles",
    "Rule",
    "Trial",
    "WriteFunction",
    "WritePattern",
    "at_most",
    "catalogue",
    "exactly",
    "exercise",
    "grade",
    "no",
    "only",
    "sample",
    "uses",
]
