"""What crosses to the process that grades: the exercise, the answer, and every op, type and pass of the user's."""

import linecache
import marshal
import os
import pickle
import re
import sys
from dataclasses import dataclass, field
from importlib import import_module
from io import BytesIO
from types import CodeType, FunctionType, ModuleType

import cloudpickle

from mlirlab.classroom.exercises import Exercise
from mlirlab.diagnostics import Diagnostic, MLIRError
from mlirlab.ir import Op
from mlirlab.ir.registry import adopt, find_op, users_declarations
from mlirlab.passes.registry import adopt_passes, users_passes

_WHY_UNCOPIED = "it must not use a global variable that holds an open file, a widget or the like"


@dataclass
class Job:
    """Each declaration is pickled apart, so one that cannot be copied troubles only the answers that use it."""

    search_path: list[str]
    exercise: bytes
    answer: bytes
    declarations: dict[str, bytes] = field(default_factory=dict)
    passes: dict[str, bytes] = field(default_factory=dict)
    uncopied: dict[str, str] = field(default_factory=dict)  # by name, the reason
    python_lines: dict[str, list[str]] = field(default_factory=dict)  # by file name: a cell's text is in no file

    @staticmethod
    def pack(exercise: Exercise | None, answer: object) -> "Job":
        copier = _Copier()
        try:
            job = Job(list(map(os.path.abspath, sys.path)), copier.pickled(exercise), copier.pickled(answer))
        except Exception as error:
            raise MLIRError(f"cannot copy it to the process that grades it: {error}", hint=_WHY_UNCOPIED) from None
        passes = {declared.name: declared for declared in users_passes()}
        for originals, copies in ((users_declarations(), job.declarations), (passes, job.passes)):
            for name, declared in originals.items():
                try:
                    copies[name] = copier.pickled(declared)
                except Exception as error:
                    job.uncopied[name] = str(error)
        job.python_lines = {filename: linecache.getlines(filename) for filename in copier.filenames}
        return job

    def unpack(self) -> tuple[Exercise, object]:
        """Declare it all in this process. Returns the exercise and the answer."""
        sys.path[:] = self.search_path
        for filename, lines in self.python_lines.items():  # so that an error can quote them
            linecache.cache[filename] = (sum(map(len, lines)), None, lines, filename)
        exercise, answer = pickle.loads(self.exercise), pickle.loads(self.answer)
        passes = []
        for name, pickled in (self.declarations | self.passes).items():
            try:
                declared = pickle.loads(pickled)
            except Exception as error:
                self.uncopied[name] = str(error)
                continue
            if name in self.passes:
                passes.append(declared)
            else:
                adopt(name, declared)
        adopt_passes(passes)
        return exercise, answer

    def explain_absence(self, error: Diagnostic) -> None:
        """If the error is about something that stayed behind, let its hint say so."""
        words = re.findall(r"[\w.!-]*\w", error.message.replace("_", "-"))
        for name, reason in self.uncopied.items():
            if name.replace("_", "-") in words:
                error.hint = f"{name} cannot be copied to the process that grades ({reason}): {_WHY_UNCOPIED}"


class _Copier:
    """Copies what is the user's, and refers by name to what is ours: a copy of an op class would match no op."""

    def __init__(self) -> None:
        self._users = users_declarations()
        self.filenames: set[str] = set()  # of the code that it has copied
        self.globals_by_id = {
            id(value): (module_name, name)
            for module_name, module in list(sys.modules.items())
            if module_name.startswith("mlirlab.")
            for name, value in vars(module).items()
            if not isinstance(value, type | FunctionType | ModuleType)  # pickle names these itself
        }

    def is_built_in(self, cls: type[Op]) -> bool:
        return cls.name not in self._users and find_op(cls.name) is cls

    def pickled(self, value: object) -> bytes:
        file = BytesIO()
        _Pickler(file, self).dump(value)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: BytesIO, copier: _Copier) -> None:
        super().__init__(file)
        self._copier = copier

    def reducer_override(self, value: object) -> object:
        if isinstance(value, type) and issubclass(value, Op) and self._copier.is_built_in(value):
            return _built_in, (value.name,)
        if id(value) in self._copier.globals_by_id:  # such as a marker that is compared with `is`
            return _global, self._copier.globals_by_id[id(value)]
        if isinstance(value, CodeType):  # cloudpickle would drop its file name, which leads back to the cell
            self._copier.filenames.add(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _global(module: str, name: str) -> object:
    return vars(import_module(module))[name]


def _built_in(name: str) -> type[Op]:
    """A copied op is made without `__init__`, and its fields can be read only once its class has a schema."""
    cls = find_op(name)
    assert cls and cls.schema, "both processes run the same mlirlab"
    return cls
