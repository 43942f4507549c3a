"""The page's parts in Gradio, and what each control does."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any
from unittest.mock import patch

import gradio as gr
from fastapi import FastAPI
from gradio.utils import get_upload_folder

from nativelang.core import InputError, log
from nativelang.core.display import render
from nativelang.core.limits import MAX_UPLOAD_BYTES
from nativelang.readers.records import preview
from nativelang.ready.catalog import DEFAULT, MODELS, corpus_of, is_built
from nativelang.serving import answers, views
from nativelang.serving.answers import DOWNLOADS, Abandoned, Labelled, Reading, ReadyModels, Served, Tell
from nativelang.serving.choices import CAPTIONS, EACH, POOLED, chosen_columns, offers
from nativelang.serving.views import view

Load = Callable[[str], Served]  # by the name of the visitor's model

_PRIVATE: dict[str, Any] = {"api_visibility": "private", "trigger_mode": "multiple"}
_CLEAN_UP = (600, 3600)  # every ten minutes, uploads and results older than an hour are deleted
_PREVIEW_ROWS = 3
_TELLING_SECONDS = 0.3
_IN_USE = "Model: {}. Choose another"


@dataclass
class Visit:
    """What the server keeps for one open page."""

    turns: dict[str, float] = field(default_factory=dict)  # the latest request to each part of the page
    shown: Sequence[str] = ()  # the drop-downs
    reading: Reading | None = None
    labelled: Labelled | None = None  # what the table shows


def _html(html: str = "", name: str | None = None, script: str | None = None) -> gr.HTML:
    return gr.HTML(html, elem_classes="view", elem_id=name, padding=False, js_on_load=script)


def _on(when: Any, respond: Callable, inputs: Any, outputs: Any, **more: Any) -> Any:
    """`when` is one listener, a list of them, or None for the page's loading and any change of the inputs."""
    listen = when if callable(when) else partial(gr.on, when)
    # Requests run side by side, so that long work holds up no other visitor.
    settings = _PRIVATE | {"concurrency_limit": None, "show_progress": "hidden"} | more
    event = listen(respond, inputs, outputs, **settings)
    _in_browser(event.failure, "nativelang.fail()")
    return event


def _in_browser(when: Any, script: str) -> None:
    when(None, js=f"() => {{ {script} }}", **_PRIVATE)


class _Part:
    """A part of the page whose requests are numbered. A later one stops an earlier one."""

    def __init__(self, name: str, visit: gr.State) -> None:
        self._name, self._visit, self._turn = name, visit, gr.Number(0, visible=False)
        self._progress = gr.HTML(elem_id=f"{name}-progress", elem_classes="progress", padding=False)

    def ask_on(self, when: Any, respond: Callable, inputs: list[Any], outputs: list[Any]) -> Any:
        """`respond` takes the visit, the turn, a `Tell`, and then the inputs."""

        def in_turn(visit: Visit, turn: float, *values: Any) -> Any:
            visit.turns[self._name], told = max(turn, visit.turns.get(self._name, 0)), monotonic()

            def tell(count: int, counted: str) -> None:
                nonlocal told
                if visit.turns[self._name] != turn:
                    raise Abandoned
                if count and monotonic() - told > _TELLING_SECONDS:
                    told = monotonic()
                    gr.Progress()((count, None), unit=counted)

            try:
                result = respond(visit, turn, tell, *values)
                tell(0, "")
                return result
            except Abandoned:
                return gr.skip()

        turn = f"nativelang.newTurn('{self._name}')"
        js = f"(visit, _, ...all) => [visit, {turn}, ...all.slice(0, {len(inputs)})]"
        shown = {"js": js, "show_progress": "full", "show_progress_on": self._progress}
        return _on(when, in_turn, [self._visit, self._turn, *inputs], outputs, **shown)


def _download_buttons() -> list[gr.DownloadButton]:
    with gr.Row():
        return [gr.DownloadButton(caption, visible=False) for caption in DOWNLOADS]


def _results(html: str, turn: float, downloads: Sequence[Path] = ()) -> list[Any]:
    """The values of a view and its download buttons. page.js shows only the HTML of the latest turn."""
    buttons = [gr.update(value=str(path), visible=True) for path in downloads]
    hidden = [gr.update(value=None, visible=False) for _ in range(len(DOWNLOADS) - len(downloads))]
    return [f'<div data-turn="{int(turn)}">{html}</div>', *buttons, *hidden]


def _downloads(labelled: Labelled) -> list[Path]:
    if not any(prediction.probabilities for prediction in labelled.predictions):
        return []
    # Gradio serves the files in its own folder, and deletes them in time.
    Path(get_upload_folder()).mkdir(parents=True, exist_ok=True)
    return answers.write_downloads(labelled, Path(tempfile.mkdtemp(dir=get_upload_folder())))


def _text_tab(load: Load, model: gr.Textbox, visit: gr.State) -> None:
    def identify(explain: bool, _: Visit, turn: float, tell: Tell, text: str | None, name: str) -> list[Any]:
        try:
            labelled = answers.label_text(load(name), text, explain)
            downloads = _downloads(labelled)
            return _results(views.report_view(labelled, 0, labelled.served.settings.explain), turn, downloads)
        except InputError as error:
            return _results(views.error_view(error), turn)

    hint = "Paste what the learner wrote."
    text = gr.Textbox(label="Text", placeholder=hint, lines=5, max_lines=8, elem_id="pasted")
    with gr.Row():
        button = gr.Button("Identify", variant="primary", min_width=100)
        why = gr.Button("Identify and explain", min_width=200)
    part = _Part("answer", visit)
    with gr.Column(elem_id="answer-results", min_width=0):
        outputs = [_html(name="answer"), *_download_buttons()]
    part.ask_on([button.click, text.submit], partial(identify, False), [text, model], outputs)
    part.ask_on([why.click], partial(identify, True), [text, model], outputs)


def _preview(visit: Visit, turn: float, tell: Tell, uploads: list[str] | None, *kept: str) -> list[Any]:
    """The first rows, any question that must be answered before labelling, and the drop-downs.

    `kept` has the entries of the first drop-downs, which stay as they are. The others are guessed anew.
    """
    paths, seen, question = [Path(upload) for upload in uploads or []], None, ""
    try:
        with answers.collecting_notes([]):
            columns = chosen_columns(**dict(zip(CAPTIONS, kept, strict=False)))
            seen = preview(answers.uploaded(paths), columns, _PREVIEW_ROWS) if paths else None
        question = view("question.html", seen=seen) if seen and seen.unsure and seen.header else ""
    except InputError as error:
        question = views.error_view(error, visit.shown if kept else offers(None, paths))
    tell(0, "")
    offered, unchanged = offers(seen, paths), list(CAPTIONS)[: len(kept)]
    # With several tables, a drop-down lists only the first one's columns, so no message should point to it.
    useful = [name for name, (_, guess) in offered.items() if guess != EACH or name == "encoding"]
    visit.shown = [name for name in CAPTIONS if name in (visit.shown if name in unchanged else useful)]
    entries = (offered.get(name, ([], "")) for name in CAPTIONS if name not in unchanged)
    menus = (gr.update(choices=choices, value=guess, visible=bool(choices)) for choices, guess in entries)
    sample = view("preview.html", seen=seen, several=len(paths) > 1) if seen and seen.header else ""
    return [sample, question, *(gr.skip() for _ in kept), *menus]


def _files_tab(load: Load, model: gr.Textbox, visit: gr.State, first: Served) -> gr.CheckboxGroup:
    def identify(visit: Visit, turn: float, tell: Tell, uploads: list[str] | None, *controls: Any) -> Any:
        *entries, ticked, pooled, name = controls
        try:
            columns = chosen_columns(**dict(zip(CAPTIONS, entries, strict=True)))
            if (reading := Reading([Path(upload) for upload in uploads or []], columns)) != visit.reading:
                visit.reading = reading
            labelled = answers.label_files(load(name).for_class(ticked or [], pooled), visit.reading, tell)
            downloads = _downloads(labelled)
            tell(0, "")
            visit.labelled = labelled
            return _results(views.table_view(labelled, visit.shown), turn, downloads)
        except InputError as error:
            return _results(views.error_view(error, visit.shown), turn)

    def if_ready(visit: Visit, turn: float, tell: Tell, question: str, uploads: Any, *controls: Any) -> Any:
        if uploads and not question:
            return identify(visit, turn, tell, uploads, *controls)
        visit.reading = visit.labelled = None
        return _results("", turn)

    def explain(clicked: gr.EventData, visit: Visit) -> list[Any]:
        assert visit.labelled
        return [clicked.slot, views.report_view(visit.labelled, clicked.row)]

    _html(view("uploading.html"))
    uploads = gr.File(label="Files", show_label=False, file_count="multiple", elem_id="uploads")
    previewing = _Part("preview", visit)
    sample, question = _html(name="preview"), _html(name="question")
    with gr.Row(elem_id="choices"):
        shown = {"allow_custom_value": True, "visible": False, "min_width": 200}
        menus = [gr.Dropdown(label=caption, elem_id=name, **shown) for name, caption in CAPTIONS.items()]
    caption, hint = "First languages in your class", "Tick them, and the model chooses only among those."
    ticks = gr.CheckboxGroup(first.possible, label=caption, info=hint, elem_id="ticks")
    pooled = gr.Checkbox(first.by_author, label=POOLED)
    button = gr.Button("Identify all", variant="primary", elem_id="identify-all")
    # page.js presses these when one of the first drop-downs is changed, and that one for any other.
    changed = [gr.Button(visible="hidden", elem_id=f"new-{name}").click for name in list(CAPTIONS)[:3]]
    part = _Part("table", visit)
    with gr.Column(elem_id="table-results", min_width=0):
        buttons = _download_buttons()
        table = _html(name="table", script="nativelang.openRows(element, trigger)")

    controls, outputs = [uploads, *menus, ticks, pooled, model], [table, *buttons]
    for kept, trigger in enumerate([uploads.change, *changed]):
        _in_browser(trigger, f"nativelang.newTurn('table', {'false' if kept else 'true'})")
        previewed = previewing.ask_on(trigger, _preview, [uploads, *menus[:kept]], [sample, question, *menus])
        part.ask_on(previewed.success, if_ready, [question, *controls], outputs)
    part.ask_on([ticks.input, pooled.input], if_ready, [question, *controls], outputs)
    button.click(None, None, question, js="() => ''", **_PRIVATE)
    part.ask_on(button.click, identify, controls, outputs)
    explained = _on(table.click, explain, visit, opened := gr.JSON(visible=False))
    explained.success(None, opened, js="(opened) => nativelang.fillRow(...opened)", **_PRIVATE)
    return ticks


def _chooser(models: ReadyModels, page: gr.Blocks, visit: gr.State, shown: list[Any]) -> None:
    """`shown` has the parts that depend on the model: its name, the note on it, and the ticks."""

    def describe(name: str) -> list[Any]:
        about = view("ready_model.html", model=MODELS[name], corpus=corpus_of(name), built=is_built(name))
        return [about, gr.update(value=models.accept_licence, visible=not is_built(name)), ""]

    def use(_: Visit, turn: float, tell: Tell, name: str, accepted: bool = False) -> Any:
        try:
            chosen = models.load(name, accepted, tell)
        except InputError as error:
            return {problem: views.error_view(error)}
        closed = gr.update(label=_IN_USE.format(name), open=False)
        ticks = gr.update(choices=chosen.possible, value=[])
        return ["", closed, name, name, name, view("model.html", served=chosen), ticks]

    def remember(visit: Visit, turn: float, tell: Tell, name: str) -> Any:
        is_ready = name in MODELS.keys() - {DEFAULT} and is_built(name)
        return use(visit, turn, tell, name) if is_ready else gr.skip()

    with gr.Accordion(_IN_USE.format(DEFAULT), open=False) as choice:
        name = gr.Radio(list(MODELS), value=DEFAULT, label="Model")
        about, accepted = _html(name="ready-model"), gr.Checkbox(label="I accept the licence")
        with gr.Row():
            button, cancel = gr.Button("Use this model", variant="primary"), gr.Button("Cancel")
        problem = _html(name="model-problem")
    kept = gr.BrowserState(storage_key="nativelang-model", secret="nativelang")  # a model's name is no secret
    part, outputs = _Part("model", visit), [problem, choice, name, kept, *shown]
    _on(None, describe, name, [about, accepted, problem])
    _in_browser(shown[0].change, "nativelang.hideResults()")
    part.ask_on(button.click, use, [name, accepted], outputs)
    part.ask_on(cancel.click, lambda *_: ["", gr.update(open=False)], [], [problem, choice])
    part.ask_on(page.load, remember, [kept], outputs)


def build_page(served: Served | ReadyModels) -> gr.Blocks:
    load: Load = served.load if isinstance(served, ReadyModels) else lambda _: served
    with gr.Blocks(title="nativelang", analytics_enabled=False, delete_cache=_CLEAN_UP) as page:
        visit, model = gr.State(Visit()), gr.Textbox(DEFAULT, visible=False)
        _html(view("heading.html"))
        above = gr.Column(visible=isinstance(served, ReadyModels), min_width=0)
        about = _html(view("model.html", served=load(DEFAULT)), "model")
        with gr.Tab("Paste a text"):
            _text_tab(load, model, visit)
        with gr.Tab("Upload files"):
            ticks = _files_tab(load, model, visit, load(DEFAULT))
        if isinstance(served, ReadyModels):
            with above:
                _chooser(served, page, visit, [model, about, ticks])
    return page


PAGE_SETTINGS: dict[str, Any] = {
    # The visitor's own fonts, so that the browser asks no other host for anything.
    "theme": gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]).set(
        block_info_text_color="*body_text_color", checkbox_border_color="*neutral_400"
    ),
    "css": view("style.css") + render("prediction", "report.css"),
    "head": f"<script>{view('page.js')}</script>",
    "footer_links": [],
    "max_file_size": MAX_UPLOAD_BYTES,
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
        level = log.level
        log.setLevel(logging.INFO)  # the page shows the notes on how files were read
        try:
            gr.mount_gradio_app(app, build_page(served), "", **PAGE_SETTINGS)
            yield
        finally:
            log.setLevel(level)
