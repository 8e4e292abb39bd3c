"""The kinds of exercise, a file for each: what it takes as an answer, and what it checks."""

from mlirlab.classroom.kinds.analysis import WriteAnalysis
from mlirlab.classroom.kinds.function import FixIR, WriteFunction
from mlirlab.classroom.kinds.kernel import WriteKernel
from mlirlab.classroom.kinds.lowering import WriteLowering
from mlirlab.classroom.kinds.pattern import Trial, WritePattern
from mlirlab.classroom.kinds.pipeline import FindPipeline
from mlirlab.classroom.kinds.python import Requirement, WritePython
from mlirlab.classroom.kinds.schedule import WriteSchedule
from mlirlab.classroom.kinds.tiles import PickTiles
from mlirlab.classroom.kinds.traced import WriteNumPy
from mlirlab.classroom.kinds.triton import WriteTriton
