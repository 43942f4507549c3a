"""Fill the Jinja templates that a package keeps in its `templates` folder."""

import re
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, select_autoescape

from nativelang.core.display.printable import printable

# HTML allows none of these, and a terminal that shows the file would obey them.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    """A user's name for something, such as an L1, so that Markdown shows it and does not obey it."""
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(printable(str(text)).split()))


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        # Core has the frame that the pages share.
        loader=ChoiceLoader([PackageLoader(f"nativelang.{name}") for name in (package, "core")]),
        # Much of a page is the user's text, so every value is escaped unless the file is known to be no HTML.
        autoescape=select_autoescape([], ["md.jinja", "py.jinja", "txt.jinja"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        plain=plain, figure="{:.3f}".format, percent="{:.1%}".format, thousands="{:,}".format
    )
    return environment


def render(package: str, template: str, /, **values: Any) -> str:
    return _CONTROL.sub(" ", _environment(package).get_template(template).render(values))
