"""Flags, made from declared options, and the arguments that several commands share."""

import sys
import textwrap
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from nativelang.core import InputError
from nativelang.core.options import Option, build_options, describe_options, split_commas, without_none
from nativelang.core.progress import world_size
from nativelang.dataset_scripts.options import DataOptions, PreparingOptions, ReadingOptions, SplittingOptions
from nativelang.ready.catalog import MODELS, LicenceNeeded, model_folder

T = TypeVar("T")
Parser = _ActionsContainer  # a parser, or one of its groups


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def shares(text: str, unstated: str = "") -> dict[str, str]:
    """L1s with their shares. One that stands alone has the share `unstated`, if there is one."""
    pairs = [entry.rsplit("=", 1) if "=" in entry else (entry, unstated) for entry in split_commas(text)]
    found = {name.strip(): value.strip() for name, value in pairs if name and value}
    if not pairs or len(found) < len(pairs):
        raise ArgumentTypeError("give each L1 once with its share, as in Spanish=0.6,French=30%")
    return found


def _flag_settings(option: Option) -> dict[str, Any]:
    """A flag with a value is None if left out, so the option's default applies. `build_options` checks it."""
    kind = without_none(option.kind)
    if kind is bool:
        return {"action": "store_true", "help": option.help}
    default = "" if option.default in (None, ()) else f" (default: {option.typed_default})"
    by_type: dict[Any, dict[str, Any]] = {
        Literal: {"choices": get_args(kind), "metavar": None},
        tuple: {"action": "extend", "type": split_commas, "metavar": option.metavar or "A,B"},
        Mapping: {"type": shares, "metavar": "A=P,B=P"},
    }
    metavar = option.metavar or {int: "N", float: "P"}.get(kind, "NAME")
    help = option.help.replace("%", "%%") + default
    return {"help": help, "metavar": metavar} | by_type.get(get_origin(kind), {})


def add_options(parser: Parser, cls: type, only: Iterable[str] = (), **changes: dict[str, Any]) -> None:
    """Add a flag for each option of `cls`, or `only` for some. `changes` are argparse's, by option."""
    options = describe_options(cls)
    for name in only or [name for name, option in options.items() if option.help]:
        flag = "--" + name.replace("_", "-")
        spellings = dict.fromkeys([flag, flag.replace("licence", "license")])
        parser.add_argument(*spellings, **_flag_settings(options[name]) | changes.get(name, {}))


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those of the flags that were given."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def read_options(args: Namespace, cls: type[T], **more: Any) -> T:
    """The options of `cls`, from their flags."""
    return build_options(cls, given(args, describe_options(cls)) | more, "the command")


def keywords(args: Namespace, without: str = "") -> dict[str, Any]:
    """The arguments of a command that is a shell over a function, whose parameters have the flags' names."""
    return given(args, vars(args).keys() - {"command", "devices", "set", without})


def add_data_flags(parser: ArgumentParser) -> None:
    add_options(parser.add_argument_group("reading the data"), ReadingOptions)
    add_options(parser.add_argument_group("preparing the data"), PreparingOptions)
    add_options(parser.add_argument_group("splitting the data"), SplittingOptions)


def data_options(args: Namespace) -> DataOptions:
    return read_options(args, DataOptions)


def add_data(parser: ArgumentParser, help: str = "a table, folder, Hub dataset or corpus:PATH") -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help=help)
    add_data_flags(parser)


def add_out_flags(parser: Parser, help: str, resumable: bool = False, required: bool = True) -> None:
    parser.add_argument("--out", required=required, type=user_path, metavar="DIR", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result")
    if resumable:
        parser.add_argument("--resume", action="store_true", help="go on with an interrupted run")


def add_devices_flag(parser: Parser) -> None:
    help = "GPUs or CPU processes, through Accelerate"
    parser.add_argument("--devices", type=positive, default=1, metavar="N", help=help)


def add_model_argument(parser: Parser) -> None:
    help = f"{', '.join(MODELS)}, a model's folder, owner/name[@revision], or llm:NAME"
    parser.add_argument("model", metavar="MODEL", help=help)


def add_set_flag(parser: Parser) -> None:
    help = "one of the method's options; may be repeated"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=help)


def set_values(args: Namespace) -> dict[str, str]:
    """The options from --set and --model."""
    values = {}
    for setting in args.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting} has no value. Write it as --set {key}=VALUE.")
        values[key.strip()] = value
    return values | given(args, ["model"])


def options_help(classes: dict[str, type]) -> str:
    """The options of each. One that an earlier section has already explained shows only its default."""
    sections, explained = [], set()
    for name, options_class in classes.items():
        lines, repeated = [f"--set options of {name}:"], []
        for key, option in describe_options(options_class).items():
            setting = f"{key}={option.typed_default}"
            if (key, option.help) in explained:
                repeated.append(setting)
            else:
                lines.append(f"  {setting:<28} {option.help}")
            explained.add((key, option.help))
        lines += textwrap.wrap("  ".join(repeated), 100, initial_indent="  ", subsequent_indent="  ")
        sections.append("\n".join(lines))
    return "\n\n".join(sections).replace("%(", "%%(")


def confirm(question: str, answers: Iterable[str] = ("y", "yes")) -> bool:
    """Ask a person at a terminal. With nobody to ask, the answer is no."""
    if not (sys.stdin and sys.stdin.isatty() and world_size() == 1):
        return False
    print(question, end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in answers


def agree(needed: LicenceNeeded) -> None:
    """Raise `needed`, unless the user sees its terms and accepts them."""
    if not (sys.stderr.isatty() and confirm(f"{needed.terms}\nDo you accept it? [y/N]")):
        raise needed


def build_if_needed(args: Namespace) -> None:
    """After this, MODEL loads with no question, in workers too."""
    if args.model in MODELS:
        try:
            model_folder(args.model, accept_licence=bool(args.accept_licence))
        except LicenceNeeded as needed:
            agree(needed)
            model_folder(args.model, accept_licence=True)
