"""The page's parts in Gradio, and what each control does."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gradio as gr
from fastapi import FastAPI
from gradio.utils import get_upload_folder

from nativelang.core.display import render
from nativelang.core.errors import InputError
from nativelang.readers import Columns
from nativelang.readers.records import Preview, preview
from nativelang.ready.catalog import DEFAULT, MODELS, corpus_of, is_built
from nativelang.serving import answers, views
from nativelang.serving.answers import CAPTIONS, DOWNLOADS, Labelled, ReadyModels, Served
from nativelang.serving.views import view

NONE, EACH = "(none)", "(guess for each file)"
_AND = "  +  "  # between first and last names; no header has two spaces in a row
_ROWS_OFFERED = 10


def offers(seen: Preview, paths: Sequence[Path]) -> dict[str, tuple[list[str], str]]:
    """The entries of each drop-down that applies to these files, and the entry that is our guess."""
    if seen.of_files:
        return {}
    found = {}
    for field in ("text", "id", "author", "label"):
        guess = _AND.join(seen.chosen.get(field, ())) or NONE
        found[field] = list(dict.fromkeys([*seen.header, guess if field == "text" else NONE, guess])), guess
    if seen.sheet:
        found["sheet"] = seen.sheets, seen.sheet
    if seen.header_row is not None:
        found["header_row"] = [*map(str, range(seen.header_row + _ROWS_OFFERED))], str(seen.header_row)
    # The other tables need not be laid out as the first is.
    if (len(paths) > 1 or paths[0].suffix.lower() == ".zip") and not seen.unsure:
        return {field: ([EACH, *entries], EACH) for field, (entries, _) in found.items()}
    return found


def chosen_columns(**entries: str | None) -> Columns:
    """What the drop-downs say. A blank one is guessed."""
    named: dict[str, Any] = {}
    for field, given in entries.items():
        if (entry := (given or "").strip()) in ("", EACH) or (field, entry) == ("text", NONE):
            continue
        if field == "header_row":
            if not entry.isdecimal():
                raise InputError(
                    f"“{CAPTIONS[field]}” cannot be {entry}. Give a row's number, or 0 for none."
                )
            named[field] = int(entry)
        elif entry == NONE:
            named[field] = ""
        else:
            named[field] = tuple(entry.split(_AND)) if field in ("text", "author") else entry
    return Columns(**named)


Load = Callable[[str], Served]  # by the name of the visitor's model

# One request at a time, in order: the methods and the collection of notes are not made for threads.
_ONE_AT_A_TIME: dict[str, Any] = {"concurrency_id": "model", "concurrency_limit": 1}
_PRIVATE: dict[str, Any] = {
    "api_visibility": "private",
    "trigger_mode": "multiple",
    "show_progress": "hidden",
}
# Every ten minutes, uploads and results older than an hour are deleted.
_CLEAN_UP = (600, 3600)
_PREVIEW_ROWS = 3
_IN_USE = "Model: {}. Choose another"
_BUILDING = (
    '<p class="notice" role="status">Getting the model ready. The first time can take some minutes.</p>'
)


def _html(html: str = "", name: str | None = None, script: str | None = None) -> gr.HTML:
    return gr.HTML(html, elem_classes="view", elem_id=name, padding=False, js_on_load=script)


def _on(when: Any, respond: Callable, inputs: Any, outputs: Any, js: str | None = None) -> Any:
    """`when` is one listener, a list of them, or None for the page's loading and any change of the inputs."""
    listen = when if callable(when) else partial(gr.on, when)
    event = listen(respond, inputs, outputs, js=js, **_ONE_AT_A_TIME, **_PRIVATE)
    event.failure(None, js="() => { nativelang.fail() }", **_PRIVATE)
    return event


class _Results:
    """A part of the page that shows only the answer to the latest request, as page.js explains."""

    def __init__(self, name: str, script: str | None = None) -> None:
        self._name, self._turn = f"{name}-results", gr.Number(0, visible=False)
        with gr.Column(elem_id=self._name, min_width=0) as self.column:
            self.view = _html(name=name, script=script)
            with gr.Row():
                buttons = [gr.DownloadButton(caption, visible=False) for caption in DOWNLOADS]
        self.outputs = [self.view, *buttons]

    def ask_on(self, when: Any, respond: Callable, inputs: list[Any]) -> None:
        """`respond` takes the inputs and then the turn."""
        js = f"(...all) => [...all.slice(0, {len(inputs)}), nativelang.newTurn('{self._name}', true)]"
        _on(when, respond, [*inputs, self._turn], self.outputs, js)


def _outputs(html: str, turn: float | None, downloads: Sequence[Path] = ()) -> list[Any]:
    """The values of `_Results.outputs`. The HTML carries the number of the request that it answers."""
    hidden = [gr.update(value=None, visible=False) for _ in DOWNLOADS]
    buttons = [gr.update(value=str(path), visible=True) for path in downloads] or hidden
    return [f'<div data-turn="{int(turn or 0)}">{html}</div>', *buttons]


def _answer(labelled: Labelled, show: Callable[[Labelled], str], turn: float) -> list[Any]:
    downloads = []
    if any(prediction.probabilities for prediction in labelled.predictions):
        # Gradio serves the files in its own folder, and deletes them in time.
        Path(get_upload_folder()).mkdir(parents=True, exist_ok=True)
        downloads = answers.write_downloads(labelled, Path(tempfile.mkdtemp(dir=get_upload_folder())))
    return _outputs(show(labelled), turn, downloads)


def _text_tab(load: Load, model: gr.Textbox) -> None:
    def identify(explain: bool, text: str | None, name: str = "", turn: float = 0) -> list[Any]:
        try:
            labelled = answers.label_text(load(name).explaining if explain else load(name), text)
            return [*_answer(labelled, views.answer_view, turn), views.explanation_view(labelled)]
        except InputError as error:
            return [*_outputs(views.error_view(str(error)), turn), ""]

    text = gr.Textbox(label="Text", placeholder="Paste what the learner wrote.", lines=7, elem_id="pasted")
    with gr.Row():
        button, why = gr.Button("Identify", variant="primary"), gr.Button("Identify and explain")
    results = _Results("answer")
    with results.column:
        results.outputs.append(_html(name="explanation"))
    results.ask_on([button.click, text.submit], partial(identify, False), [text, model])
    results.ask_on([why.click], partial(identify, True), [text, model])


def _preview(uploads: list[str] | None, sheet: str | None = None, header_row: str | None = None) -> list[Any]:
    """The first rows, any question that must be answered before labelling, and the drop-downs."""
    paths = [Path(upload) for upload in uploads or []]
    sample, question, offered = "", "", {}
    try:
        if paths:
            with answers.collecting_notes():
                columns = chosen_columns(sheet=sheet, header_row=header_row)
                seen = preview(answers.uploaded(paths), columns, _PREVIEW_ROWS)
            sample = "" if seen.of_files else view("preview.html", seen=seen, several=len(paths) > 1)
            question = view("question.html", seen=seen) if seen.unsure else ""
            offered = offers(seen, paths)
    except InputError as error:
        question = views.error_view(str(error))
        if sheet or header_row:  # the drop-downs stay, so that the choice can be undone
            return ["", question, *(gr.skip() for _ in CAPTIONS)]
    entries = (offered.get(field, ([], "")) for field in CAPTIONS)
    menus = (gr.update(choices=choices, value=guess, visible=bool(choices)) for choices, guess in entries)
    return [sample, question, *menus]


def _files_tab(load: Load, model: gr.Textbox, by_author: bool, labels: list[str]) -> gr.CheckboxGroup:
    def job(uploads: list[str] | None, *controls: Any) -> tuple[Served, list[Path], Columns]:
        *entries, ticked, pooled, name = controls
        columns = chosen_columns(**dict(zip(CAPTIONS, entries, strict=True)))
        return load(name).for_class(ticked or [], pooled), [Path(upload) for upload in uploads or []], columns

    def identify(*values: Any) -> list[Any]:
        *controls, turn = values
        try:
            return _answer(answers.label_files(*job(*controls)), views.table_view, turn)
        except InputError as error:
            return _outputs(views.error_view(str(error)), turn)

    def if_ready(question: str, uploads: list[str] | None, *values: Any) -> list[Any]:
        return identify(uploads, *values) if uploads and not question else _outputs("", values[-1])

    def explain(clicked: gr.EventData, *controls: Any) -> list[Any]:
        return [clicked.slot, views.row_view(answers.explain_row(*job(*controls), clicked.row))]

    _html(
        "<p>Upload your class's sheet (Excel, ODS or CSV), their essays (Word, PDF, ODT, RTF, HTML or text), "
        "or the zip from Moodle, Canvas or Google Classroom.</p>"
    )
    uploads = gr.File(label="Files", show_label=False, file_count="multiple", elem_id="uploads")
    sample, question = _html(name="preview"), _html(name="question")
    with gr.Row(elem_id="choices"):
        shown = {"allow_custom_value": True, "visible": False, "min_width": 200}
        order = ("sheet", "header_row", "text", "author", "label", "id")
        menus = {field: gr.Dropdown(label=CAPTIONS[field], elem_id=field, **shown) for field in order}
    hint = "Tick them, and the model chooses only among those."
    ticks = gr.CheckboxGroup(labels, label="First languages in your class", info=hint, elem_id="ticks")
    pooled = gr.Checkbox(by_author, label="Judge each student on all of their essays together")
    button = gr.Button("Identify all", variant="primary", elem_id="identify-all")
    # page.js presses these when the sheet or the header row is changed, and that one for any other drop-down.
    new_sheet, new_header = (gr.Button(visible="hidden", elem_id=f"new-{field}") for field in order[:2])
    results = _Results("table", "nativelang.openRows(element, trigger)")

    sheet, header_row = menus["sheet"], menus["header_row"]
    in_order, opened = [menus[field] for field in CAPTIONS], gr.JSON(visible=False)
    controls = [uploads, *in_order, ticks, pooled, model]
    # New files are guessed anew, and so is whatever depends on a new sheet or header row.
    for trigger, kept in (
        (uploads.change, []),
        (new_sheet.click, [sheet]),
        (new_header.click, [sheet, header_row]),
    ):
        trigger(None, js="() => { nativelang.newTurn('table-results') }", **_PRIVATE)
        previewed = _on(trigger, _preview, [uploads, *kept], [sample, question, *in_order])
        results.ask_on(previewed.success, if_ready, [question, *controls])
    results.ask_on([ticks.input, pooled.input], if_ready, [question, *controls])
    button.click(None, None, question, js="() => ''", **_PRIVATE)
    results.ask_on(button.click, identify, controls)
    explained = _on(results.view.click, explain, controls, opened)
    explained.success(None, opened, js="(opened) => nativelang.fillRow(...opened)", **_PRIVATE)
    return ticks


def _chooser(models: ReadyModels) -> tuple[gr.Button, list[Any]]:
    """The button that takes a model into use, and the inputs of `ReadyModels.load`."""

    def describe(name: str) -> list[Any]:
        about = view("ready_model.html", model=MODELS[name], corpus=corpus_of(name), built=is_built(name))
        return [about, gr.update(value=models.accept_licence, visible=not is_built(name))]

    name = gr.Radio(list(MODELS), value=DEFAULT, label="Model")
    about, accepted = _html(name="ready-model"), gr.Checkbox(label="I accept the licence")
    _on(None, describe, name, [about, accepted])
    return gr.Button("Use this model", variant="primary"), [name, accepted]


def build_page(served: Served | ReadyModels) -> gr.Blocks:
    load: Load = served.load if isinstance(served, ReadyModels) else lambda _: served
    first = load(DEFAULT)

    def use(name: str, accepted: bool) -> Iterator[dict[Any, Any]]:
        assert isinstance(served, ReadyModels)
        yield {about: _BUILDING, work: gr.update(visible=False)}
        try:
            chosen = served.load(name, accepted)
            yield {
                about: views.model_view(chosen),
                ticks: gr.update(choices=chosen.possible, value=[]),
                choice: gr.update(label=_IN_USE.format(name), open=False),
                work: gr.update(visible=True),
                model: name,
            }
        except InputError as error:
            yield {about: views.error_view(str(error))}

    with gr.Blocks(title="nativelang", analytics_enabled=False, delete_cache=_CLEAN_UP) as page:
        _html(view("heading.html"))
        if isinstance(served, ReadyModels):
            with gr.Accordion(_IN_USE.format(DEFAULT), open=False) as choice:
                button, inputs = _chooser(served)
        about, model = _html(views.model_view(first), "model"), gr.Textbox(DEFAULT, visible=False)
        with gr.Tabs() as work:
            with gr.Tab("Paste a text"):
                _text_tab(load, model)
            with gr.Tab("Upload files"):
                ticks = _files_tab(load, model, served.by_author, first.possible)
        if isinstance(served, ReadyModels):
            button.click(None, js="() => { nativelang.hideResults() }", **_PRIVATE)
            _on(button.click, use, inputs, [about, ticks, choice, work, model])
    return page


PAGE_SETTINGS: dict[str, Any] = {
    # The visitor's own fonts, so that the browser asks no other host for anything.
    "theme": gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]).set(
        block_info_text_color="*body_text_color", checkbox_border_color="*neutral_400"
    ),
    "css": view("style.css") + render("prediction", "explanation.css"),
    "head": f"<script>{view('page.js')}</script>",
    "footer_links": [],
    "max_file_size": "200mb",
    # Each of these is on by default, or could be turned on by an environment variable.
    "ssr_mode": False,
    "mcp_server": False,
    "run_history": False,
    "enable_monitoring": False,
}


@contextmanager
def page_on(app: FastAPI, served: Served | ReadyModels) -> Iterator[None]:
    """Put the page at the root of `app`. Its uploads last as long as the block."""
    # Gradio would keep the uploads in a folder that all users share, and leave them there.
    with (
        tempfile.TemporaryDirectory(prefix="nativelang-page-") as folder,
        patch.dict(os.environ, GRADIO_TEMP_DIR=folder),
    ):
        gr.mount_gradio_app(app, build_page(served), "", **PAGE_SETTINGS)
        yield
