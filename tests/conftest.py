import os

import pytest


@pytest.fixture(scope="session")
def lab():
    """Real JupyterLab in Chromium; see browser.py."""
    from browser import find_chromium, jupyterlab

    if find_chromium() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with jupyterlab() as running:
        yield running
