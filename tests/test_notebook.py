"""The manual's notebook runs from top to bottom in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[1] / "docs/walkthroughs/notebook.ipynb"


def test_the_notebook_runs_and_shows_its_results_as_tables(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.data for cell in notebook.cells for out in cell.get("outputs", []) if "data" in out]
    assert shown[0]["text/plain"] == "'German'"
    results = [data for data in shown if data["text/plain"].startswith(("<Result", "<Comparison"))]
    assert len(results) == 3 and all("<table" in data["text/html"] for data in results)
    assert shown[-1]["text/plain"].startswith("<Identifier ngram, 5 L1s")
    assert (tmp_path / "runs/notebook-cv/report.html").is_file()
