"""Writes ops.md from the op declarations: python docs/make_ops.py"""

from pathlib import Path

from mlirlab.api.reference import ops_by_dialect
from mlirlab.views.reference import ops_markdown

PAGE = Path(__file__).with_name("ops.md")
INTRODUCTION = """# Ops

Every op that mlirlab runs, with its other spellings and an example. An example that defines no function is the body
of one. In a notebook, `mlirlab.explain("linalg.generic")` shows an entry.

`python docs/make_ops.py` writes this page from the declarations in `mlirlab/dialects/`, and the tests run each example.

"""


def page() -> str:
    return INTRODUCTION + ops_markdown(ops_by_dialect())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
