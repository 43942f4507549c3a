"""The page of `nativelang serve`, driven in headless Chromium."""

import csv
import hashlib
import os
import re
import shutil
import socket
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import pytest
from support import corpora
from support.corpus_site import corpus_site
from support.fixtures import write_csv
from support.paragraphs import FLUENT, LEARNER

from nativelang import Identifier, InputError
from nativelang.readers import folders
from nativelang.ready.catalog import is_built
from nativelang.serving import answers
from nativelang.serving.answers import ReadyModels, Served

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")

from nativelang.serving.page import build_page  # noqa: E402
from nativelang.serving.server import serving  # noqa: E402

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PATIENCE_MS = 120_000
expect = playwright.expect
SAVED = Path(__file__).with_name("libreoffice")  # synthetic essays and sheets, as LibreOffice saves them
MARKUP = "<b>Ana</b> {{name}} ${1+1} `x` & co"


@pytest.fixture(scope="module")
def served(ngram_model):
    return Served(Identifier.from_pretrained(ngram_model))


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser):
    """It may ask this machine for things, and no other host."""
    tab, outside = browser.new_page(viewport={"width": 320, "height": 700}), []
    tab.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    tab.route(
        lambda url: urlsplit(url).hostname != "127.0.0.1",
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    yield tab
    tab.close()
    assert not outside


def press(tab, caption):
    tab.get_by_role("button", name=caption, exact=True).click()


def upload(tab, *paths):
    if (clear := tab.locator("#uploads").get_by_label("Clear")).count():
        clear.click()
    tab.locator("#uploads > button input[type=file]").set_input_files(paths)


def download(tab, caption):
    with tab.expect_download() as started:
        press(tab, caption)
    return started.value.path()


def fits(tab):
    """Whether nothing is wider than the screen, or cut off inside its box."""
    return tab.evaluate("""[document.documentElement, ...document.querySelectorAll(".view :is(div, td, p)")]
        .every((part) => part.scrollWidth <= part.clientWidth + 1)""")


def pastes_a_text(tab, served, text):
    [expected], box = served.identifier.predict(text), tab.get_by_label("Text", exact=True)
    expect(tab.locator("#model")).to_contain_text("This model reads English")
    box.fill(text)
    press(tab, "Identify")
    expect(tab.locator("#answer h2")).to_have_text(expected.label)
    expect(tab.locator("#answer .answer .bar:visible")).to_have_count(5)
    for bar in tab.locator("#answer .answer .bar").all():
        filled, whole = (bar.locator(part).bounding_box()["width"] for part in (".track span", ".track"))
        name = bar.locator(".name").inner_text()
        assert filled / whole == pytest.approx(expected.probabilities[name], abs=0.01)

    box.fill(f"{text} {MARKUP}")
    expect(tab.locator("#answer h2")).to_be_hidden()
    press(tab, "Identify and explain")
    expect(tab.locator("#answer .essay mark.for").first).to_be_visible()
    expect(tab.locator("#answer .essay").first).to_have_text(f"{text} {MARKUP}")
    assert not re.search(r"log odds|\d\.\d\d", tab.locator("#answer").inner_text()) and fits(tab)
    expect(tab.locator("#answer .answer")).to_be_in_viewport()
    assert "Passage by passage" in download(tab, "Download the report").read_text("utf-8")

    box.fill("Only four words here.")
    press(tab, "Identify")
    expect(tab.locator("#answer .verdict:visible")).to_have_text("Too short")
    expect(tab.locator("#answer .bar, #answer mark")).to_have_count(0)
    expect(tab.get_by_role("button", name="Download CSV")).to_have_count(0)


def labels_her_class(tab, french, german, folder):
    book = openpyxl.Workbook()
    book.active.title = "Autumn"
    cells = [(MARKUP, "French", french[0]), (MARKUP, "French", french[1]), ("Bo", "Spanish", german[0])]
    body = [[*row, final] for row, final in zip(cells, german[3:6], strict=True)]
    for row in (["Class 9b"], [], ["Student", "L1", "Draft", "Final"], *body):
        book.active.append(row)
    spring = book.create_sheet("Spring")
    for row in (["Pupil", "Essay"], ["Cy", german[2]]):
        spring.append(row)
    book.save(folder / "class.xlsx")
    names, results = tab.locator("#table tr[data-row] button:visible"), tab.locator("#table")

    def choose(caption, entry):
        tab.get_by_label(caption, exact=True).click()
        tab.get_by_role("option", name=entry, exact=True).click()

    press(tab, "Identify all")
    expect(results.get_by_role("alert")).to_contain_text("no file yet")
    upload(tab, folder / "class.xlsx")
    expect(names).to_have_text(["Cy"])
    expect(tab.get_by_label("Sheet", exact=True)).to_have_value("Spring")
    choose("Sheet", "Autumn")
    expect(tab.locator("#question")).to_contain_text("Which column holds the essays")
    for caption, guess in {
        "Header row": "3",
        "Student column": "Student",
        "First language column": "L1",
    }.items():
        expect(tab.get_by_label(caption)).to_have_value(guess)
    expect(tab.locator("#preview td").first).to_have_text(MARKUP)
    expect(names).to_have_count(0)

    tab.get_by_label("Essay column").fill("Draft")
    tab.get_by_label("Essay column").press("Enter")
    expect(names).to_have_text([MARKUP, MARKUP, "Bo"])
    expect(results).to_contain_text("sheet 'Autumn'; header in row 3; text from 'Draft'")
    expect(results.locator(".accuracy")).to_contain_text("right for 2 of 3 essays with an answer (67%)")
    tab.get_by_label("Sheet", exact=True).click()  # and left as it is, which must undo nothing
    tab.get_by_role("heading", name="Your class").click()
    names.nth(1).click()
    expect(results.locator(".why .essay:visible")).to_have_text(french[1])
    assert fits(tab)
    with download(tab, "Download CSV").open(encoding="utf-8-sig") as saved:
        rows = [(row["Student"], row["L1"], row["Draft"], row["label"]) for row in csv.DictReader(saved)]
    assert rows == [(*row, label) for row, label in zip(cells, ("French", "French", "German"), strict=True)]
    with download(tab, "Download for Excel").open("rb") as saved:
        assert [row[:3] for row in openpyxl.load_workbook(saved).active.values][1:] == cells

    tab.get_by_label("Judge each student").check()
    expect(results.locator(".accuracy:visible")).to_contain_text("right for 1 of 2 students")
    tab.locator("#ticks").get_by_label("French").check()
    expect(results.get_by_role("alert")).to_contain_text("at least one more")
    tab.locator("#ticks").get_by_label("Spanish").check()
    expect(results.locator(".accuracy:visible")).to_contain_text("1 in 2")
    expect(results.locator(".rows")).not_to_contain_text("German")
    choose("Essay column", "Final")
    expect(results).to_contain_text("text from 'Final'")
    names.first.click()
    expect(results.locator(".why .essay:visible")).to_have_text(german[3])


def swaps_a_file_during_a_run(tab, text, folder, monkeypatch):
    """The first file's run holds up nothing, shows its progress, and is stopped by the second's."""
    label_files, stopped = answers.label_files, threading.Event()

    def endless(served, reading, tell):
        try:
            while reading.paths[0].stem == "early":
                tell(7, "essays read")
                time.sleep(0.05)
        except answers.Abandoned:
            stopped.set()
            raise
        return label_files(served, reading, tell)

    monkeypatch.setattr(answers, "label_files", endless)
    name = tab.locator("#table tr[data-row] button:visible")
    upload(tab, write_csv(folder / "early.csv", [{"Student": "early", "Essay": text}]))
    expect(tab.locator("#table-progress")).to_contain_text("7 essays read")
    expect(name).to_have_count(0)
    expect(tab.get_by_role("button", name="Download CSV")).to_have_count(0)
    upload(tab, write_csv(folder / "late.csv", [{"Student": "late", "Essay": text}]))
    expect(name).to_have_text("late")
    assert stopped.wait(PATIENCE_MS / 1000)


def test_a_teachers_visit_on_a_narrow_phone(tab, served, new_learners, tmp_path, monkeypatch):
    french, german = (
        [text for text in new_learners["text"] if served.identifier.predict(text)[0].label == l1]
        for l1 in ("French", "German")
    )
    with serving(served) as address:
        tab.goto(address)
        pastes_a_text(tab, served, french[0])
        tab.get_by_role("tab", name="Upload files").click()
        labels_her_class(tab, french, german, tmp_path)
        swaps_a_file_during_a_run(tab, french[0], tmp_path, monkeypatch)
        expect(tab.locator("#advice")).to_be_hidden()
    with serving(served, urlsplit(address).port):
        press(tab, "Download CSV")
        expect(tab.locator("#advice")).to_contain_text("was restarted. Reload")
    press(tab, "Identify all")
    expect(tab.locator("#advice")).to_contain_text("has stopped")


def tab_to(tab, target):
    """Press Tab until the target has the focus, which a trap would never allow."""
    for _ in range(80):
        tab.keyboard.press("Tab")
        if target.evaluate("part => part === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


def hands_in_pdfs_and_a_class_list(tab, monkeypatch):
    read, read_document = [], folders.read_document
    monkeypatch.setattr(folders, "read_document", lambda *given: read.append(1) or read_document(*given))
    names, results = tab.locator("#table tr[data-row] button:visible"), tab.locator("#table")
    upload(tab, *sorted(SAVED.glob("*.pdf")), SAVED / "class-list.ods")
    expect(names).to_have_text(["Chloé Martin", "Jonas Weber", "Lucía Ruiz"])
    expect(results.locator(".tally")).to_be_in_viewport()
    expect(results.locator(".lesson li", has_text="depends of")).to_contain_text("Chloé Martin, Lucía Ruiz")
    expect(results.locator(".summary")).to_contain_text(re.compile(r"\d\ssure, \s*\d\suncertain"))
    for l1 in ("French", "German", "Spanish"):
        tab.locator("#ticks").get_by_label(l1).press("Space")
    expect(results.locator(".accuracy:visible")).to_contain_text("1 in 3")
    tab_to(tab, names.first)
    tab.keyboard.press("Enter")
    digest = hashlib.sha256((SAVED / "chloe-martin.pdf").read_bytes()).hexdigest()
    expect(results.locator(".why:visible")).to_contain_text(re.compile(f"Reasons for French.*{digest}", re.S))
    assert len(read) == 3


def corrects_a_sheet_by_keyboard(tab, folder):
    names, row = tab.locator("#table tr[data-row] button:visible"), tab.get_by_label("Header row")
    tab.get_by_label("Judge each student").check()
    upload(tab, SAVED / "marias.xlsx")
    expect(names).to_have_text(["Maria Martin", "Maria Weber", "Maria Ruiz"])
    row.focus()
    tab_to(tab, tab.get_by_label("Student column"))
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.type("Name")
    tab.keyboard.press("Enter")
    expect(tab.locator("#table .notice:visible", has_text="may be by different people")).to_have_count(1)
    tab.keyboard.press("Tab")
    expect(tab.get_by_label("First language column")).to_be_focused()
    row.fill("9")
    row.press("Enter")
    expect(tab.locator(".problem:visible")).to_contain_text("Header row")
    expect(row).to_be_visible()

    (folder / "old.csv").write_bytes(f"Student,Essay\nŁucja,{LEARNER}".encode("cp1250"))
    upload(tab, folder / "old.csv")
    expect(tab.locator("#table .notice:visible", has_text="with “Encoding”")).to_have_count(1)
    for entry, name in (("cp1252 (Western Europe)", "£ucja"), ("cp1250 (Central Europe)", "Łucja")):
        tab.get_by_label("Encoding").click()
        tab.get_by_role("option", name=entry).click()
        expect(names).to_have_text([name])


def test_a_teachers_visit_on_a_laptop(tab, tmp_path, monkeypatch):
    tab.set_viewport_size({"width": 1280, "height": 800})
    with serving(ReadyModels()) as address:
        tab.goto(address)
        expect(tab.locator("#model .record")).to_contain_text(re.compile(r"from FCE, it got \d+"))
        tab.get_by_label("Text", exact=True).fill(LEARNER + "\n" * 40)
        tab_to(tab, tab.get_by_role("button", name="Identify", exact=True))
        tab.keyboard.press("Enter")
        expect(tab.locator("#answer h2")).to_have_text("French")
        for part in ("h2", ".reasons li"):
            expect(tab.locator(f"#answer {part}").first).to_be_in_viewport(ratio=1)
        tab.get_by_label("Text", exact=True).fill(FLUENT)
        press(tab, "Identify and explain")
        expect(tab.locator("#answer")).to_contain_text("No clear sign of another first language")
        expect(tab.locator("#answer .bar, #answer summary")).to_have_count(0)
        tab.get_by_role("tab", name="Upload files").press("Enter")
        hands_in_pdfs_and_a_class_list(tab, monkeypatch)
        corrects_a_sheet_by_keyboard(tab, tmp_path)


def test_a_ready_model_is_built_once_its_licence_is_accepted_on_the_page(tab, tmp_path, monkeypatch):
    shutil.make_archive(tmp_path / "site" / "fce", "gztar", corpora.write_fce_bea(tmp_path / "release"))
    with corpus_site(tmp_path / "site", monkeypatch) as asked, serving(ReadyModels()) as address:
        tab.goto(address)
        tab.get_by_role("button", name="Choose another").click()
        tab.get_by_role("radio", name="fce").check()
        expect(tab.locator("#ready-model")).to_contain_text("non-commercial")
        press(tab, "Use this model")
        expect(tab.locator("#model-problem")).to_contain_text("tick “I accept the licence”")
        assert not asked and not is_built("fce")
        tab.get_by_role("radio", name="pelic").check()
        expect(tab.locator("#model-problem")).to_have_text("")
        tab.get_by_role("radio", name="fce").check()
        expect(tab.locator("#ready-model")).to_contain_text("FCE")
        tab.get_by_label("I accept the licence").check()
        press(tab, "Use this model")
        expect(tab.locator("#model-progress")).to_contain_text("of 2 steps")
        expect(tab.get_by_role("button", name="Model: fce")).to_be_visible()
        tab.reload()
        expect(tab.get_by_role("button", name="Model: fce")).to_be_visible()
        tab.get_by_label("Text", exact=True).fill(corpora.essay("French", 999))
        press(tab, "Identify")
        expect(tab.locator("#answer .bar:visible")).to_have_count(3)


def test_a_build_that_is_abandoned_stops(tmp_path, monkeypatch):
    def abandon(*_):
        raise answers.Abandoned

    with corpus_site(tmp_path / "site", monkeypatch) as asked, pytest.raises(answers.Abandoned):
        ReadyModels().load("fce", True, abandon)
    assert not asked and not is_built("fce")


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
