"""What an editor asks about MLIR that is still being typed. Each answer is a pure function of a text and an offset.

The text is a file's, or a whole cell's, with its magic. Offsets count characters from 0.
"""

from mlirlab.editor.candidates import Candidate, Completions
from mlirlab.editor.completion import complete
from mlirlab.editor.hover import Description, describe, describe_nearest, occurrences
from mlirlab.editor.problems import Problem, find_problems
