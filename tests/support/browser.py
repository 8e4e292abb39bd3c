"""Drives real JupyterLab in headless Chromium. Tests get it as the `lab` fixture; a script can do this:

with jupyterlab() as lab:
    notebook = lab.open(["%load_ext mlirlab", "%%mlir\\n..."])
    notebook.run_all()
    notebook.theme("dark")
    notebook.screenshot("cell.png", cell=1)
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
SETTINGS = {
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none", "kernelShutdown": True},
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


class Notebook:
    """An open notebook. `page` is Playwright's; cells count from 0."""

    def __init__(self, page):
        self.page = page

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

    def close(self):
        self.page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.shutdown() }")
        self.page.close()


class Lab:
    def __init__(self, browser, folder, url, token):
        self.folder = folder  # where its notebooks live, and their kernels run
        self._browser, self._url, self._token = browser, url, token
        self._numbers = count()

    def open(self, cells, width=1200):
        """`cells` is a list of sources, or a notebook node, whose saved outputs then show as untrusted."""
        node = cells
        if isinstance(cells, list):
            node = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in cells])
        node.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        name = f"notebook{next(self._numbers)}"
        nbformat.write(node, self.folder / f"{name}.ipynb")
        page = self._browser.new_page(viewport={"width": width, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{self._url}lab/workspaces/{name}/tree/{name}.ipynb?token={self._token}")
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle' && {kernel}.connectionStatus === 'connected'")
        page.wait_for_selector("#jupyterlab-splash", state="detached")
        page.evaluate("jupyterapp.shell.collapseLeft()")
        return Notebook(page)


@contextmanager
def jupyterlab(**environment):
    """A server of its own on loopback, whose kernels import this checkout."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, sync_playwright() as playwright:
        home, token = Path(scratch), secrets.token_hex()
        server = _start_server(home, {"JUPYTER_TOKEN": token, **environment})
        try:
            browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
            yield Lab(browser, home / "notebooks", _address(server, home), token)
            browser.close()
        finally:
            server.terminate()
            server.wait()


def _start_server(home, environment):
    (home / "notebooks").mkdir()
    for plugin, values in SETTINGS.items():
        path = home / "JUPYTERLAB_SETTINGS_DIR" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    folders = "JUPYTER_CONFIG JUPYTER_DATA JUPYTER_RUNTIME JUPYTERLAB_SETTINGS JUPYTERLAB_WORKSPACES".split()
    private = {f"{name}_DIR": str(home / f"{name}_DIR") for name in folders} | {"IPYTHONDIR": str(home / "ipython")}
    flags = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser".split()
    flags += ["--LabApp.extension_manager=readonly", "--LabApp.news_url=", f"--ServerApp.root_dir={home}/notebooks"]
    with open(home / "server.log", "w") as log:
        variables = os.environ | private | {"PYTHONPATH": str(ROOT)} | environment
        return subprocess.Popen([sys.executable, "-m", "jupyterlab", *flags], env=variables, stdout=log, stderr=log)


def _address(server, home):
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        time.sleep(0.2)
        if "is running at" in (home / "server.log").read_text():
            return json.loads(next((home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")).read_text())["url"]
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'server.log').read_text()}")
