"""Drives real JupyterLab and Notebook 7 in headless Chromium. Tests get it as the `lab` fixture; a script can do this:

with jupyterlab() as lab:
    notebook = lab.open(["%load_ext mlirlab", "%%mlir\\n..."])
    notebook.run_all()
    notebook.theme("dark")
    notebook.screenshot("cell.png", cell=1)
    notebook.save()
    lab.restart()
    notebook = lab.reopen(notebook.name, app="notebook")
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import nbformat
from paths import ROOT
from playwright.sync_api import sync_playwright

PATIENCE = 120  # seconds
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SERVER_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.expose_app_in_browser=True",
    "--JupyterNotebookApp.expose_app_in_browser=True",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=",
]
PRIVATE_FOLDERS = [
    "IPYTHONDIR",
    "JUPYTER_CONFIG_DIR",
    "JUPYTER_DATA_DIR",
    "JUPYTER_PATH",  # searched before the environment's own extensions
    "JUPYTER_RUNTIME_DIR",
    "JUPYTERLAB_SETTINGS_DIR",
    "JUPYTERLAB_WORKSPACES_DIR",
]
SETTINGS = {
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none", "kernelShutdown": True},
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


class Notebook:
    """An open notebook. `page` is Playwright's; cells count from 0."""

    def __init__(self, page, name):
        self.page, self.name = page, name

    def command(self, name, **arguments):
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run(self, cell, wait=True):
        self.page.evaluate("n => { jupyterapp.shell.currentWidget.content.activeCellIndex = n }", cell)
        if wait:
            self.command("notebook:run-cell")
        else:
            self.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-cell') }")

    def run_all(self):
        """One by one, so that a cell that fails does not stop the rest."""
        for cell in range(self.page.locator(".jp-Notebook .jp-Cell").count()):
            self.run(cell)

    def cell(self, cell):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(cell)

    def output(self, cell):
        return self.cell(cell).locator(".jp-Cell-outputArea")

    def theme(self, shade):
        name = f"JupyterLab {shade.title()}"
        self.command("apputils:change-theme", theme=name)
        self.page.wait_for_selector(f'body[data-jp-theme-name="{name}"]', state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def screenshot(self, path, cell=None):
        """Of one cell's output, or of the whole notebook. The window grows to hold it."""
        size = self.page.viewport_size
        height = self.page.evaluate("document.querySelector('.jp-WindowedPanel-viewport').scrollHeight")
        self.page.set_viewport_size({**size, "height": min(height + 200, 12000)})
        self.page.wait_for_timeout(400)
        target = self.page.locator(".jp-WindowedPanel-viewport") if cell is None else self.output(cell)
        target.screenshot(path=path)
        self.page.set_viewport_size(size)

    def save(self):
        self.page.evaluate("async () => { await jupyterapp.shell.currentWidget.context.save() }")

    def close(self):
        self.page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.shutdown() }")
        self.page.close()


class Lab:
    """One server, which offers both apps: "lab" and "notebook"."""

    def __init__(self, browser, server):
        self.folder = server.home / "notebooks"  # where its notebooks live, and their kernels run
        self._browser, self._server = browser, server
        self._numbers = count()

    def open(self, cells, width=1200, app="lab"):
        """`cells` is a list of sources, or a notebook node, whose saved outputs then show as untrusted."""
        node = cells
        if isinstance(cells, list):
            node = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in cells])
        node.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        name = f"notebook{next(self._numbers)}.ipynb"
        nbformat.write(node, self.folder / name)
        return self.reopen(name, width, app)

    def reopen(self, name, width=1200, app="lab"):
        """A notebook that is in `folder`, once its kernel is idle."""
        page = self.visit(name, width, app)
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle' && {kernel}.connectionStatus === 'connected'")
        return Notebook(page, name)

    def visit(self, name, width=1200, app="lab"):
        """A new page that shows any file of `folder`."""
        page = self._browser.new_page(viewport={"width": width, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        route = "notebooks" if name.endswith(".ipynb") else "edit"
        if app == "lab":
            route = f"lab/workspaces/page{next(self._numbers)}/tree"
        page.goto(f"{self._server.url}{route}/{name}?token={self._server.token}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.context?.isReady")
        page.wait_for_selector("#jupyterlab-splash", state="detached")
        if app == "lab":
            page.evaluate("jupyterapp.shell.collapseLeft()")
        return page

    def restart(self):
        """As overnight: every page and kernel goes, while files, settings and the trust in saved notebooks stay."""
        for context in self._browser.contexts:
            context.close()
        self._server.stop()
        self._server.start()


class Server:
    """A Jupyter server on loopback, with the Python package and the extension of this checkout."""

    def __init__(self, home, environment):
        self.home, self.token, self._environment = home, secrets.token_hex(), environment
        (home / "notebooks").mkdir()
        shutil.copytree(ROOT / "extension/bundle", home / "JUPYTER_PATH/labextensions/mlirlab")
        shutil.copytree(ROOT / "extension/server-config", home / "JUPYTER_CONFIG_DIR/jupyter_server_config.d")
        shutil.copy(ROOT / "binder/jupyter_server_config.json", home / "JUPYTER_CONFIG_DIR")  # it loads the magics
        for plugin, values in SETTINGS.items():
            path = home / "JUPYTERLAB_SETTINGS_DIR" / f"{plugin}.jupyterlab-settings"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(values))

    def start(self):
        variables = os.environ | {name: str(self.home / name) for name in PRIVATE_FOLDERS}
        variables |= {"PYTHONPATH": str(ROOT), "JUPYTER_TOKEN": self.token} | self._environment
        command = [sys.executable, "-m", "jupyterlab", *SERVER_FLAGS, f"--ServerApp.root_dir={self.home}/notebooks"]
        with open(self.home / "server.log", "w") as log:
            self._process = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
        self.url = self._address()

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _address(self):
        log = self.home / "server.log"
        deadline = time.monotonic() + PATIENCE
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)
            if "is running at" in log.read_text():
                details = self.home / "JUPYTER_RUNTIME_DIR" / f"jpserver-{self._process.pid}.json"
                return json.loads(details.read_text())["url"]
        raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")


@contextmanager
def jupyterlab(**environment):
    """A server of its own, and a browser."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, sync_playwright() as playwright:
        server = Server(Path(scratch), environment)
        try:
            server.start()
            browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
            yield Lab(browser, server)
            browser.close()
        finally:
            server.stop()
