"""Results as one HTML page that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from nativelang.evaluation.plots import coverage_figure, reliability_figure
from nativelang.evaluation.text_report import masking_sentence


def _embedded(figure: Figure) -> str:
    """An address that holds the picture itself. The same figure always gives the same bytes."""
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "nativelang"}):
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"


def render_page(template: str, **values: Any) -> str:
    """Fill a template of this package. Every value is escaped, because much of it is the user's text."""
    environment = Environment(
        loader=PackageLoader("nativelang.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,}".format, share="{:.3f}".format, percent="{:.1%}".format)
    return environment.get_template(template).render(values)


def html_report(metrics: Mapping[str, Any]) -> str:
    """The page for the content of metrics.json."""
    return render_page(
        "report.html.jinja",
        **metrics,
        masking_sentence=masking_sentence(metrics),
        largest_share=max(row["n"] for row in metrics["per_label"].values()) / metrics["n"],
        reliability_picture=_embedded(reliability_figure(metrics["reliability"])),
        coverage_picture=_embedded(coverage_figure(metrics["accuracy_by_coverage"])),
    )
