import doctest
import subprocess
import sys
from pathlib import Path

from nbclient import NotebookClient
from nbformat import read

import plainfilm


def test_the_notebook_runs_and_shows_a_film() -> None:
    notebook = read(Path(__file__).parents[1] / "examples/tour.ipynb", as_version=4)  # type: ignore[no-untyped-call]
    NotebookClient(notebook, timeout=300, startup_timeout=300).execute()
    shown = [it.get("data", {}) for cell in notebook.cells for it in cell.get("outputs", [])]
    assert any("<img" in it.get("text/html", "") for it in shown)
    assert any("image/png" in it for it in shown)


def test_the_packages_own_example_is_true() -> None:
    assert doctest.testmod(plainfilm) == (0, 3)


def test_the_native_stubs_match_the_library() -> None:
    check = [sys.executable, "-m", "mypy.stubtest", "plainfilm._native"]
    subprocess.run(check, check=True)
