"""Each part of the package imports, at module level, only from the layers before its own."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import mlirlab
from mlirlab.ir.registry import all_ops

LAYERS = [
    "diagnostics",
    "caps",
    "ir files",
    "syntax runtime rewrite",
    "dialects",
    "analysis",
    "passes",
    "module",
    "logs recording lit reference extend",
    "views",
    "widgets",
    "classroom",
    "magics cli",
    "__init__ __main__",
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}
PACKAGE = Path(mlirlab.__file__).parent


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def sources():
    for path in PACKAGE.rglob("*.py"):
        relative = path.relative_to(PACKAGE)
        yield relative, relative.parts[0].removesuffix(".py"), ast.parse(path.read_text(encoding="utf-8"))


def test_imports_go_one_way():
    wrong = []
    for path, part, tree in sources():
        others = {name.split(".")[1] for name in imports(tree.body) if name.startswith("mlirlab.")} - {part}
        wrong += [f"{path} imports {other}" for other in others if DEPTH[other] >= DEPTH[part]]
    assert wrong == []


def test_only_widgets_imports_a_widget_library():
    for path, part, tree in sources():
        libraries = {name.partition(".")[0] for name in imports(ast.walk(tree))}
        assert part == "widgets" or not libraries & {"ipywidgets", "anywidget"}, path


def test_importing_the_package_is_light():
    code = "import sys, mlirlab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=PACKAGE.parent).split()
    assert not {"IPython", "ipywidgets", "scipy", "ml_dtypes", "graphviz", "filecheck", "mlirlab.views"} & set(loaded)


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
