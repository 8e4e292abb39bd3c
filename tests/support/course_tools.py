"""Running nbgrader and otter as an instructor would."""

import os
import sysconfig

from paths import ROOT


def environment_for(folder):
    """As if this Python's environment were activated: the tools call `alembic` and `python` by name."""
    private = {f"JUPYTER_{name}_DIR": str(folder / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    return os.environ | private | {"PATH": path, "PYTHONPATH": str(ROOT), "IPYTHONDIR": str(folder / "ipython")}
