"""The page of `nativelang serve`, driven in headless Chromium."""

import csv
import os
import re
import shutil
import socket
import threading
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import pytest
from support import corpora
from support.corpus_site import corpus_site
from support.fixtures import write_csv
from support.paragraphs import FLUENT, LEARNER

from nativelang import Identifier, InputError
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
    expect(tab.locator("#answer .bar:visible")).to_have_count(5)
    for bar in tab.locator("#answer .bar").all():
        filled, whole = (bar.locator(part).bounding_box()["width"] for part in (".track span", ".track"))
        name = bar.locator(".name").inner_text()
        assert filled / whole == pytest.approx(expected.probabilities[name], abs=0.01)

    box.fill(f"{text} {MARKUP}")
    expect(tab.locator("#answer h2")).to_be_hidden()
    press(tab, "Identify and explain")
    expect(tab.locator("#explanation .essay").first).to_have_text(f"{text} {MARKUP}")
    expect(tab.locator("#explanation .essay mark.for").first).to_be_visible()
    shown = tab.locator("#explanation").inner_text()
    assert shown.startswith("The marks show") and not re.search(r"log odds|\d\.\d\d", shown) and fits(tab)

    box.fill("Only four words here.")
    press(tab, "Identify")
    expect(tab.locator("#answer .verdict:visible")).to_have_text("Too short")
    expect(tab.locator("#answer .bar, #explanation mark")).to_have_count(0)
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
    expect(results).not_to_contain_text("German")
    choose("Essay column", "Final")
    names.first.click()
    expect(results.locator(".why .essay:visible")).to_have_text(german[3])


def swaps_a_file_during_a_run(tab, text, folder, monkeypatch):
    """The first file's results arrive when the second is already there."""
    label_files, gates = answers.label_files, {name: threading.Event() for name in ("early", "late")}

    def held(served, paths, columns):
        gates[paths[0].stem].wait(PATIENCE_MS / 1000)
        return label_files(served, paths, columns)

    monkeypatch.setattr(answers, "label_files", held)
    early, late = (write_csv(folder / f"{name}.csv", [{"Student": name, "Essay": text}]) for name in gates)
    name = tab.locator("#table tr[data-row] button")
    tab.locator("#uploads").get_by_label("Clear").click()
    expect(name).to_have_count(0)  # or on a busy machine, the clearing's own run could be the one held
    with tab.expect_request(lambda request: re.search(r'early\.csv.*"Essay"', request.post_data or "")):
        upload(tab, early)
    expect(name).to_be_hidden()
    upload(tab, late)
    expect(tab.locator("#uploads")).to_contain_text("late")
    gates["early"].set()
    expect(name).to_have_text("early")
    assert not name.is_visible() and not tab.get_by_role("button", name="Download CSV").count()
    gates["late"].set()
    expect(name.filter(visible=True)).to_have_text("late")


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


def test_learner_is_ready_at_once_and_shows_no_bars_for_fluent_english(tab):
    with serving(ReadyModels()) as address:
        tab.goto(address)
        tab.get_by_label("Text", exact=True).fill(LEARNER)
        press(tab, "Identify")
        expect(tab.locator("#answer h2")).to_have_text("French")
        tab.get_by_label("Text", exact=True).fill(FLUENT)
        press(tab, "Identify and explain")
        expect(tab.locator("#answer")).to_contain_text("No clear sign of another first language")
        expect(tab.locator("#answer .bar, #explanation summary")).to_have_count(0)


def test_a_ready_model_is_built_once_its_licence_is_accepted_on_the_page(tab, tmp_path, monkeypatch):
    shutil.make_archive(tmp_path / "site" / "fce", "gztar", corpora.write_fce_bea(tmp_path / "release"))
    with corpus_site(tmp_path / "site", monkeypatch) as asked, serving(ReadyModels()) as address:
        tab.goto(address)
        tab.get_by_role("button", name="Choose another").click()
        tab.get_by_role("radio", name="fce").check()
        expect(tab.locator("#ready-model")).to_contain_text("non-commercial")
        press(tab, "Use this model")
        expect(tab.locator("#model [role=alert]")).to_contain_text("tick “I accept the licence”")
        assert not asked and not is_built("fce")
        tab.get_by_label("I accept the licence").check()
        press(tab, "Use this model")
        tab.get_by_label("Text", exact=True).fill(corpora.essay("French", 999))
        press(tab, "Identify")
        expect(tab.locator("#answer .bar:visible")).to_have_count(3)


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
