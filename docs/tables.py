"""Write the manual's tables of options from their declarations: `python docs/tables.py`.

A table stands between `<!-- options: NAME -->` and `<!-- end -->`. NAME is a method, or a key of FLAGS.
"""

import re
from argparse import ArgumentParser
from pathlib import Path

from nativelang.answers.verdict import PredictSettings
from nativelang.cli.flags import add_data_flags, add_options
from nativelang.cli.training import add_extra_flag, add_method_flags
from nativelang.core.options import describe_options
from nativelang.methods import MethodOptions
from nativelang.methods.registry import method_class
from nativelang.prediction.job import BatchOptions, PredictJob

PAGES = sorted(Path(__file__).parent.rglob("*.md"))
BLOCK = re.compile(r"(?ms)^(<!-- options: (\S+) -->\n).*?^(<!-- end -->)")
# The functions and classes that give each table its flags.
FLAGS = {
    "data": [add_data_flags],
    "training": [add_method_flags, add_extra_flag],
    "predict": [PredictSettings, PredictJob],
    "batch": [BatchOptions],
}


def table(header: list[str], rows: list[list[str]]) -> str:
    cells = [[re.sub(r"[|*]", r"\\\g<0>", cell) for cell in row] for row in (header, *rows)]
    lines = [f"| {' | '.join(row)} |\n" for row in cells]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def flag_table(name: str) -> str:
    parser, rows = ArgumentParser(add_help=False), []
    for source in FLAGS[name]:
        if isinstance(source, type):
            add_options(parser, source)
        else:
            source(parser)
    for action in parser._actions:
        value = "/".join(action.choices or ()) or action.metavar or ""
        flag = f"{action.option_strings[0]} {value}".strip()
        rows.append([f"`{flag}`", str(action.help).replace("%%", "%")])
    return table(["Flag", "Meaning"], rows)


def option_rows(options_class: type) -> list[list[str]]:
    return [
        [f"`{name}`", f"`{option.typed_default}`" if option.typed_default else "", option.help]
        for name, option in describe_options(options_class).items()
    ]


def with_tables(page: str) -> str:
    """A method's table leaves out the options that all methods have, and rows that stand higher up."""
    shown = option_rows(MethodOptions)

    def block(found: re.Match[str]) -> str:
        start, name, end = found.groups()
        if name in FLAGS:
            return start + flag_table(name) + end
        rows = [row for row in option_rows(method_class(name).options_class) if row not in shown]
        shown.extend(rows)
        return start + table(["Option", "Default", "Meaning"], rows) + end

    return BLOCK.sub(block, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")
