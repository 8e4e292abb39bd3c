import os
from types import SimpleNamespace

import declarations
import pytest

_declared_on_import = {}


def pytest_collectreport(report):
    if report.nodeid.endswith(".py"):
        _declared_on_import[report.nodeid] = declarations.take()


@pytest.fixture(autouse=True, scope="module")
def _own_declarations(request):
    """A test file sees the ops and passes that it declares, and no other file's."""
    declarations.restore(*_declared_on_import.get(request.node.nodeid, ({}, [])))
    yield
    declarations.take()


@pytest.fixture(scope="session")
def lab():
    """Real JupyterLab in Chromium; see browser.py."""
    from browser import find_chromium, jupyterlab

    if find_chromium() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with jupyterlab() as running:
        yield running


@pytest.fixture(scope="session")
def _shell(tmp_path_factory):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path_factory.mktemp("ipython")))
    shell.display_formatter.active_types = shell.display_formatter.format_types
    return shell


@pytest.fixture
def cell(_shell):
    """Runs a cell in an IPython with the extension. The result has `error`, `text`, `html` and `variables`."""
    from IPython.utils.capture import capture_output

    def run(source):
        with capture_output() as captured:
            result = _shell.run_cell(source)
        text, html = (
            "\n".join(out.data.get(f"text/{kind}", "") for out in captured.outputs) for kind in ("plain", "html")
        )
        text += captured.stdout + captured.stderr
        return SimpleNamespace(error=result.error_in_exec, text=text, html=html, variables=_shell.user_ns)

    _shell.reset()
    _shell.user_ns["__spec__"] = None  # reset() took it from __main__, where multiprocessing looks for it
    _shell.run_line_magic("reload_ext", "mlirlab")  # pytest resets the hooks of `warnings` for each test
    return run
