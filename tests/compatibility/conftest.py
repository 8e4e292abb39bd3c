import shutil
from pathlib import Path

import pytest

STORES = sorted(Path(__file__).parent.glob("version*.zip"))


@pytest.fixture(scope="session", params=STORES, ids=lambda path: path.stem)
def release(request, tmp_path_factory):
    """A folder of what store.py kept of one release. Version 1 is commit a8cd498."""
    folder = tmp_path_factory.mktemp(request.param.stem)
    shutil.unpack_archive(request.param, folder)
    return folder
