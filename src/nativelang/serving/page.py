"""The page beside the service. A Space launches it with the same settings."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr
from fastapi import FastAPI

from nativelang.serving import views
from nativelang.serving.answers import Served
from nativelang.serving.layout import build_page
from nativelang.serving.ready_models import ReadyModels

PAGE_SETTINGS: dict[str, Any] = {
    # The visitor's own fonts, so that the browser asks no other host for anything.
    "theme": gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]).set(
        block_info_text_color="*body_text_color", checkbox_border_color="*neutral_400"
    ),
    "css": views.style(),
    "head": f"<script>{views.script()}</script>",
    "footer_links": [],
    "max_file_size": "200mb",
    # Each of these is on by default, or could be turned on by an environment variable.
    "ssr_mode": False,
    "mcp_server": False,
    "run_history": False,
    "enable_monitoring": False,
}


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
def page_on(app: FastAPI, served: Served | ReadyModels) -> Iterator[None]:
    """Put the page at the root of `app`. Its uploads last as long as the block."""
    with _private_uploads():
        gr.mount_gradio_app(app, build_page(served), "", **PAGE_SETTINGS)
        yield
