"""The page of `nativelang serve`, driven in headless Chromium."""

import csv
import os
import shutil
import socket
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import pytest
from support.fixtures import write_csv

from nativelang import Identifier, InputError
from nativelang.serving.answers import Served

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")

from nativelang.serving.server import build_page, serving  # noqa: E402

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PATIENCE_MS = 120_000
MARKUP = "<b>Ana</b> {{name}} ${1+1} `x` & co"


@pytest.fixture(scope="module")
def served(ngram_model):
    return Served(Identifier.from_pretrained(ngram_model))


@pytest.fixture
def page(served):
    """A tab with the page open. It may ask the page's own server for things, and no other host."""
    if CHROMIUM is None:
        pytest.skip("chromium is not on the PATH")
    outside = []
    with serving(served) as address, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        tab = browser.new_page()
        tab.set_default_timeout(PATIENCE_MS)
        playwright.expect.set_options(timeout=PATIENCE_MS)
        tab.route(
            lambda url: not url.startswith(address),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        tab.goto(address)
        yield tab
        browser.close()
    assert not outside


def write_docx(path, text):
    with zipfile.ZipFile(path, "w") as archive:
        body = (
            f"<w:document xmlns:w='w'><w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body></w:document>"
        )
        archive.writestr("word/document.xml", body)
    return path


def download(page, caption):
    with page.expect_download() as started:
        page.get_by_role("button", name=caption).click()
    return started.value.path()


def test_a_visitor_pastes_a_text_then_uploads_files_and_downloads_the_results(
    page, served, new_learners, tmp_path
):
    expect, texts = playwright.expect, new_learners["text"][:3]
    expected = served.identifier.predict(texts)

    page.get_by_label("Text", exact=True).fill(texts[0])
    page.get_by_role("button", name="Identify", exact=True).click()
    expect(page.locator("#answer h2")).to_have_text(expected[0].label)
    expect(page.locator("#answer .status")).to_have_text("ok")
    for bar in (bars := page.locator("#answer .bar").all()):
        share = (
            bar.locator(".track span").bounding_box()["width"] / bar.locator(".track").bounding_box()["width"]
        )
        assert share == pytest.approx(expected[0].probabilities[bar.locator(".name").inner_text()], abs=0.01)
    assert len(bars) == 5
    expect(page.locator("#explanation mark")).to_have_count(0)
    page.get_by_label("Text", exact=True).fill(f"{texts[0]} {MARKUP}")
    page.get_by_role("button", name="Identify and explain").click()
    expect(page.locator("#explanation .essay").first).to_have_text(f"{texts[0]} {MARKUP}")
    expect(page.locator("#explanation .essay mark.for").first).to_be_visible()
    page.get_by_label("Text", exact=True).fill("Only four words here.")
    page.get_by_role("button", name="Identify", exact=True).click()
    expect(page.locator("#answer .status")).to_have_text("too_short")
    expect(page.locator("#answer .bar, #explanation mark")).to_have_count(0)

    page.get_by_role("tab", name="Upload files").click()
    page.get_by_role("button", name="Identify all").click()
    expect(page.locator("#table [role=alert]")).to_contain_text("no file yet")
    table = write_csv(tmp_path / "class.csv", [{"id": MARKUP, "text": texts[1]}, {"id": "blank", "text": ""}])
    page.locator("input[type=file]").first.set_input_files(
        [table, write_docx(tmp_path / "essay.docx", texts[2])]
    )
    expect(page.locator("#table .tally")).to_contain_text("3 texts: 2 ok, 1 empty")
    rows = [
        (f"class.csv: {MARKUP}", expected[1].label),
        ("class.csv: blank", ""),
        ("essay.docx", expected[2].label),
    ]
    assert page.locator("#table td:first-child").all_inner_texts() == [id for id, _ in rows]
    with download(page, "Download CSV").open(encoding="utf-8-sig") as saved:
        assert [(row["id"], row["label"]) for row in csv.DictReader(saved)] == rows
    with download(page, "Download for Excel").open("rb") as saved:
        assert openpyxl.load_workbook(saved).active.max_row == 4


def test_the_server_keeps_to_loopback_sends_no_telemetry_and_deletes_its_files(served, monkeypatch):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "True")
    assert build_page(served).analytics_enabled is False
    with serving(served) as address:
        uploads, port = Path(os.environ["GRADIO_TEMP_DIR"]), urlsplit(address).port
        assert urlsplit(address).hostname == "127.0.0.1"
        assert uploads.stat().st_mode & 0o077 == 0
    assert not uploads.exists()
    with (
        socket.create_server(("127.0.0.1", port)),
        pytest.raises(InputError, match=f"Port {port} is not free"),
        serving(served, port),
    ):
        pass
