"""The page's layout in Gradio, and a server for it that only this machine can reach."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from nativelang.core.errors import InputError
from nativelang.serving import views
from nativelang.serving.answers import (
    DOWNLOADS,
    Labelled,
    Served,
    label_files,
    label_text,
    named_columns,
    write_downloads,
)

LAUNCH_SETTINGS: dict[str, Any] = {
    # The visitor's own fonts, so that the browser asks no other host for anything.
    "theme": gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
    "css": views.style(),
    "footer_links": [],
    "max_file_size": "200mb",
    # Each of these is on by default, or could be turned on by an environment variable.
    "share": False,
    "ssr_mode": False,
    "mcp_server": False,
    "run_history": False,
    "enable_monitoring": False,
}

# One request at a time: the methods and the collection of notes are not made for threads.
_IN_TURN = {"concurrency_id": "model", "concurrency_limit": 1}
# Every ten minutes, uploads and results older than an hour are deleted.
_CLEAN_UP = (600, 3600)
_TABLE_OPTIONS = ("Text column", "Id column", "Author column", "Sheet")


def _view(html: str = "", name: str | None = None) -> gr.HTML:
    return gr.HTML(html, elem_classes="view", elem_id=name, padding=False, js_on_load=None)


def _outputs(name: str) -> list[Any]:
    """A view, and the download buttons under it."""
    view = _view(name=name)
    with gr.Row():
        return [view, *(gr.DownloadButton(caption, visible=False) for caption in DOWNLOADS)]


def _respond(served: Served, label: Callable[[], Labelled], view: Callable[[Labelled], str]) -> list[Any]:
    """New values for `_outputs`. A mistake clears the results of the request before."""
    # Gradio serves the files in its own folder, and deletes them in time.
    Path(get_upload_folder()).mkdir(parents=True, exist_ok=True)
    try:
        labelled = label()
        paths = write_downloads(served, labelled, Path(tempfile.mkdtemp(dir=get_upload_folder())))
    except InputError as error:
        return [views.error_view(str(error)), *(gr.update(value=None, visible=False) for _ in DOWNLOADS)]
    return [view(labelled), *(gr.update(value=str(path), visible=True) for path in paths)]


def _text_tab(served: Served) -> None:
    def identify(served: Served, text: str | None) -> list[Any]:
        labelled = label_text(served, text)
        return [*_respond(served, lambda: labelled, views.answer_view), views.explanation_view(labelled)]

    with gr.Row():
        with gr.Column():
            text = gr.Textbox(
                label="Text", placeholder="Paste what the learner wrote.", lines=9, max_lines=16
            )
            with gr.Row():
                button, why = gr.Button("Identify", variant="primary"), gr.Button("Identify and explain")
            explanation = _view(name="explanation")
        with gr.Column():
            outputs = [*_outputs("answer"), explanation]
    gr.on(
        [button.click, text.submit], partial(identify, served), text, outputs, api_name="identify", **_IN_TURN
    )
    why.click(partial(identify, served.explaining), text, outputs, api_name="explain", **_IN_TURN)


def _files_tab(served: Served) -> None:
    def identify(paths: list[str] | None, *names: str | None) -> list[Any]:
        files = [*map(Path, paths or [])]
        return _respond(served, lambda: label_files(served, files, named_columns(*names)), views.table_view)

    caption = "A table (CSV, xlsx, JSON, Parquet), or .docx and .txt files"
    uploads = gr.File(label=caption, file_count="multiple", height=170)
    with gr.Accordion("Table options", open=False), gr.Row():
        fields = [gr.Textbox(label=name, placeholder="guessed") for name in _TABLE_OPTIONS]
    button = gr.Button("Identify all", variant="primary")
    triggers, outputs = [button.click, uploads.upload], _outputs("table")
    gr.on(triggers, identify, [uploads, *fields], outputs, api_name="identify_files", **_IN_TURN)


def build_page(served: Served) -> gr.Blocks:
    with gr.Blocks(title="nativelang", analytics_enabled=False, delete_cache=_CLEAN_UP) as page:
        _view(views.heading_view(served))
        with gr.Tab("Paste a text"):
            _text_tab(served)
        with gr.Tab("Upload files"):
            _files_tab(served)
    return page


@contextmanager
def _private_uploads() -> Iterator[None]:
    """Gradio would keep the uploads in a folder that all users share, and leave them there."""
    before = os.environ.get("GRADIO_TEMP_DIR")
    with tempfile.TemporaryDirectory(prefix="nativelang-page-") as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder
        try:
            yield
        finally:
            del os.environ["GRADIO_TEMP_DIR"]
            os.environ.update({"GRADIO_TEMP_DIR": before} if before else {})


@contextmanager
def serving(served: Served, port: int | None = None) -> Iterator[str]:
    """Serve the page on loopback while the block runs, and yield its address."""
    with _private_uploads():
        page = build_page(served)
        place = {"server_name": "127.0.0.1", "server_port": port}
        try:
            page.launch(**place, **LAUNCH_SETTINGS, prevent_thread_lock=True, quiet=True)
        except OSError as error:
            taken = f"Port {port} is not free" if port else "None of the usual ports is free"
            raise InputError(f"{taken}. Choose another with --port.") from error
        try:
            yield page.local_url
        finally:
            page.close(verbose=False)
