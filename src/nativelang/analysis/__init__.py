"""What a data set shows without a model: the audit, markers and error profiles."""

import tomllib
from pathlib import Path

WORDINGS = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"))


def say(wording: str, **values: object) -> str:
    """A sentence of wordings.toml, with its values filled in."""
    return WORDINGS[wording].format(**values)
