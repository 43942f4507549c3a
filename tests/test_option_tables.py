"""The manual's tables of options are those that docs/tables.py writes today."""

import runpy
from pathlib import Path

TABLES = runpy.run_path(str(Path(__file__).parents[1] / "docs/tables.py"))


def test_every_table_is_current():
    for path in TABLES["PAGES"]:
        page = path.read_text("utf-8")
        assert page == TABLES["with_tables"](page), f"{path.name} is outdated. Run: python docs/tables.py"


def test_an_outdated_table_is_rewritten_and_the_prose_is_kept():
    page = TABLES["with_tables"]("Before.\n<!-- options: batch -->\n| gone |\n<!-- end -->\nAfter.\n")
    assert page.startswith("Before.\n") and page.endswith("<!-- end -->\nAfter.\n")
    assert "gone" not in page and "| `--shard-rows N` |" in page and "(default: 20000)" in page
