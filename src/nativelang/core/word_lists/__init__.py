"""The lists of words and names that lie beside this module, as text files."""

import re
from pathlib import Path


def read_list(name: str) -> str:
    """A list, without the lines that start with #."""
    return re.sub(r"(?m)^#.*\n", "", Path(__file__).with_name(f"{name}.txt").read_text("utf-8"))


def read_sections(name: str) -> dict[str, str]:
    """The parts of a list, by the [headings] above them."""
    return dict(re.findall(r"\[(\w+)\]([^[]*)", read_list(name)))
