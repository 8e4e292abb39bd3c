"""Stores what a release offers and writes, for the tests beside this file. Run it in a checkout of that release:

PYTHONPATH=. python PATH/TO/store.py PATH/TO/versionN.zip
"""

import inspect
import json
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import mlirlab
import mlirlab.classroom
import mlirlab.extend
from mlirlab.cli.commands.lab import copy_course, course_files

PROGRAM = """
func.func @main(%x: tensor<3xf32>, %n: i32) -> tensor<3xf32> {
  %w = arith.constant dense<[1.5, -2.0, 0.25]> : tensor<3xf32>
  %y = arith.mulf %x, %w : tensor<3xf32>
  return %y : tensor<3xf32>
}
func.func @unknown(%x: f32) { "some.op"(%x) {kept = 1 : i8} : (f32) -> () return }
"""


def public_objects():
    """By name: the public packages, and one object of each class that the API returns."""
    module = mlirlab.parse(PROGRAM)
    log = module.trace("cse")
    check = log.check("main")
    return {
        "mlirlab": mlirlab,
        "extend": mlirlab.extend,
        "classroom": mlirlab.classroom,
        "limits": mlirlab.limits,
        "module": module,
        "log": log,
        "snapshot": log[0],
        "diff": log.diff(1),
        "check": check,
        "mark": check.marks[0],
        "recording": module.record("main", np.ones(3), 1),
        "graph": module.graph("main"),
        "exercise": mlirlab.exercise("clamp"),
    }


def parameters_of(member):
    """The names of a function's positional parameters, and of those that go by keyword. None for anything else."""
    if inspect.isclass(member) and not member.__module__.startswith("mlirlab.classroom"):
        return None  # users are given its objects, or derive from it, and never call it
    try:
        parameters = inspect.signature(member).parameters
    except (TypeError, ValueError):
        return None
    keywords = [name for name, parameter in parameters.items() if parameter.kind == parameter.KEYWORD_ONLY]
    return [name for name in parameters if name not in keywords], keywords


def surface():
    found = {}
    for label, thing in public_objects().items():
        names = getattr(thing, "__all__", None) or [name for name in dir(thing) if not name.startswith("_")]
        found[label] = {name: parameters_of(getattr(thing, name)) for name in names}
    return found


def store(folder):
    copy_course(course_files(), folder / "course")
    shutil.copytree("tests/solutions", folder / "solutions", ignore=shutil.ignore_patterns("__pycache__"))
    for page in ("docs/extending.md", "docs/teaching.md", "README.md"):
        shutil.copy(page, folder)
    (folder / "surface.json").write_text(json.dumps(surface(), indent=1))
    (folder / "module.pickle").write_bytes(pickle.dumps(mlirlab.parse(PROGRAM)))
    dumps = [("Right", PROGRAM), ("Wrong", PROGRAM.replace("mulf", "addf"))]
    text = "".join(f"// -----// IR Dump After {name} //----- //\n{mlirlab.parse(ir)}\n" for name, ir in dumps)
    mlirlab.parse_log(text).check("main", np.float32([2, 3, 4]), 1, reproducer=folder / "reproducer")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store(Path(scratch))
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", scratch)
