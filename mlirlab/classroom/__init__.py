"""Exercises that grade themselves. docs/teaching.md shows how to set one."""

from mlirlab.classroom import catalogue
from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.grading import Grade, exercise, grade
from mlirlab.classroom.inputs import sample
from mlirlab.classroom.kinds import (
    FindPipeline,
    FixIR,
    PickTiles,
    Requirement,
    Trial,
    WriteAnalysis,
    WriteFunction,
    WriteKernel,
    WriteLowering,
    WriteNumPy,
    WritePattern,
    WritePython,
    WriteSchedule,
    WriteTriton,
)
from mlirlab.classroom.rules import Rule, at_most, exactly, measures_at_most, misses_at_most, no, only, uses
from mlirlab.classroom.tracking import progress
from mlirlab.classroom.variants import Draw, per_student, set_student

__all__ = [
    "Draw",
    "Exercise",
    "FindPipeline",
    "FixIR",
    "Grade",
    "PickTiles",
    "Requirement",
    "Rule",
    "Trial",
    "WriteAnalysis",
    "WriteFunction",
    "WriteKernel",
    "WriteLowering",
    "WriteNumPy",
    "WritePattern",
    "WritePython",
    "WriteSchedule",
    "WriteTriton",
    "at_most",
    "catalogue",
    "exactly",
    "exercise",
    "grade",
    "no",
    "measures_at_most",
    "misses_at_most",
    "only",
    "per_student",
    "progress",
    "sample",
    "set_student",
    "uses",
]
