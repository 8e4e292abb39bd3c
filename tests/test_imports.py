"""What importing the package costs and gives. import-linter holds the layers; see pyproject.toml."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import mlirlab
from mlirlab.ir.registry import all_ops

PACKAGE = Path(mlirlab.__file__).parent


def test_importing_the_package_is_light():
    code = "import sys, mlirlab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=PACKAGE.parent).split()
    assert not {"IPython", "ipywidgets", "scipy", "ml_dtypes", "graphviz", "mlirlab.views"} & set(loaded)


def test_a_dialect_exports_each_op_class_that_it_names():
    classes = set(all_ops().values())
    missing = []
    for path in (PACKAGE / "dialects").glob("*/[!_]*.py"):
        package = import_module(f"mlirlab.dialects.{path.parent.name}")
        for name, value in vars(import_module(f"{package.__name__}.{path.stem}")).items():
            is_own_op = isinstance(value, type) and value in classes and value.name.startswith(f"{path.parent.name}.")
            if is_own_op and name[0] != "_" and getattr(package, name, None) is not value:
                missing.append(value.name)
    assert missing == []
