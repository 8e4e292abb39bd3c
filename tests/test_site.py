"""The README's examples run, and the static site builds with no broken link."""

import re
import subprocess
import sys

from paths import ROOT

from mlirlab.classroom.catalogue import UNITS


def test_the_readmes_cells_run_and_its_first_agrees_with_numpy(cell):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    results = [cell(source) for source in re.findall(r"(?ms)^```(?:python|mlir)\n(.*?)^```", text)]
    assert len(results) == 3 and not any(result.error for result in results)
    assert results[0].text.count("agrees with NumPy") == 3


def test_the_documented_command_builds_the_site_without_a_warning(tmp_path):
    command = re.search(
        r"(?m)^sphinx-build (.*) build/site$", (ROOT / "docs" / "course.md").read_text(encoding="utf-8")
    )
    flags = [*command[1].split(), tmp_path, "--quiet", "--fail-on-warning"]
    built = subprocess.run([sys.executable, "-m", "sphinx", *flags], cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr

    front = (tmp_path / "README.html").read_text(encoding="utf-8")
    pages = [f"notebooks/{one.notebook.removesuffix('.ipynb')}.html" for unit in UNITS.values() for one in unit]
    pages += [f"docs/{path.stem}.html" for path in (ROOT / "docs").glob("*.md")]
    assert [page for page in pages if f'href="{page}"' not in front] == []
    assert (tmp_path / "index.html").exists() and (tmp_path / ".nojekyll").exists()
    assert "coalesc" in (tmp_path / "searchindex.js").read_text(encoding="utf-8")
