import pytest
from oracles import package


@pytest.fixture(autouse=True)
def _needs_llvmlite():
    package("llvmlite")
