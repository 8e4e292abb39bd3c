"""The tutorials' exercises: a module for each tutorial. Their model solutions are not installed."""

from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

from mlirlab.classroom.exercises import REGISTERED, Exercise
from mlirlab.diagnostics import MLIRError


class Tutorial(NamedTuple):
    number: int
    title: str
    stem: str

    @property
    def notebook(self) -> str:
        return f"{self.number:02}_{self.stem}.ipynb"


UNITS = {
    "The language": [
        Tutorial(1, "Your first cell", "first_cell"),
        Tutorial(2, "Control flow", "control_flow"),
        Tutorial(3, "Tensors and linalg.generic", "tensors_and_linalg"),
    ],
    "From a model to kernels": [
        Tutorial(4, "From a framework to linalg", "framework_to_linalg"),
        Tutorial(5, "Dynamic shapes and fusion", "fusion"),
        Tutorial(6, "Dispatch regions", "dispatch_regions"),
    ],
    "Inside a kernel": [
        Tutorial(7, "Tiling and caches", "tiling_and_caches"),
        Tutorial(8, "Workgroups, peeling and vectors", "workgroups_and_vectors"),
        Tutorial(9, "Buffers", "buffers"),
        Tutorial(10, "Triton", "triton"),
    ],
    "Be the compiler engineer": [
        Tutorial(11, "Write your own pass", "write_a_pass"),
        Tutorial(12, "Hunt a miscompile", "hunt_a_miscompile"),
    ],
    "The front end": [
        Tutorial(13, "Tracing Python", "tracing"),
        Tutorial(14, "Differentiation as a pass", "differentiation"),
    ],
    "A compiler of your own": [
        Tutorial(15, "Your own dialect", "your_own_dialect"),
        Tutorial(16, "Lowering by conversion", "lowering"),
        Tutorial(17, "Dataflow analysis", "dataflow"),
    ],
    "Making it fast": [
        Tutorial(18, "Dependences and loop transformations", "dependences"),
        Tutorial(19, "Schedules", "schedules"),
        Tutorial(20, "Down to machine code", "machine_code"),
        Tutorial(21, "Autotuning", "autotuning"),
    ],
    "The layers of real models": [
        Tutorial(22, "Convolutions, layouts and packing", "convolutions"),
        Tutorial(23, "Quantization", "quantization"),
    ],
    "GPUs": [
        Tutorial(24, "Threads, shared memory and coalescing", "gpu"),
        Tutorial(25, "Attention", "attention"),
    ],
    "Capstone": [Tutorial(26, "Compile GPT-2", "gpt2")],
}
TUTORIALS = range(1, 1 + sum(map(len, UNITS.values())))


def for_tutorial(number: int) -> list[Exercise]:
    """That tutorial's exercises, from the easiest."""
    if number not in TUTORIALS:
        raise MLIRError(f"the tutorials are numbered from 1 to {TUTORIALS[-1]}, so there is none with number {number}")
    own = dict(REGISTERED)
    names = [found.name for found in iter_modules(__path__) if found.name.startswith(f"t{number:02}_")]
    exercises = [one for name in names for one in import_module(f"{__name__}.{name}").EXERCISES]
    REGISTERED.update(own)  # an instructor's exercise keeps its name, even if one of these has it too
    return exercises


def everything() -> list[Exercise]:
    return [one for number in TUTORIALS for one in for_tutorial(number)]
