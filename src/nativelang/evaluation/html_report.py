"""Results as one HTML page that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from nativelang.core.display.templating import render
from nativelang.evaluation.plots import coverage_figure, reliability_figure
from nativelang.evaluation.text_report import hint_sentences, label_sentences, masking_sentence


def _embedded(figure: Figure) -> str:
    """An address that holds the picture itself. The same figure always gives the same bytes."""
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "nativelang"}):
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"


def html_report(metrics: Mapping[str, Any], tree_png: bytes) -> str:
    """The page for the content of metrics.json, and the picture of its tree if it has one."""
    return render(
        "evaluation",
        "report.html.jinja",
        **metrics,
        hint_sentences=hint_sentences(metrics),
        label_sentences=label_sentences(metrics),
        masking_sentence=masking_sentence(metrics),
        tree_picture=f"data:image/png;base64,{base64.b64encode(tree_png).decode()}",
        reliability_picture=_embedded(reliability_figure(metrics["reliability"])),
        coverage_picture=_embedded(coverage_figure(metrics["accuracy_by_coverage"])),
    )
