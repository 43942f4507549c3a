"""Parse the command line, run one command, and turn a user's mistake into one line and exit code 2."""

import argparse
import io
import logging
import os
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType

from nativelang.core import InputError, is_main_process, log
from nativelang.core.display import printable, printable_lines
from nativelang.core.errors import FULL_DISK, ModelCaution, is_full_disk
from nativelang.core.extras import MissingLibrary, naming_extras, require
from nativelang.core.progress import print_note, world_size
from nativelang.core.version import VERSION
from nativelang.storage.cache import remove_expired

# Each command's module and summary. The module has `NAME_flags(parser)` and `NAME(args)`.
COMMANDS = {
    "demo": ("demo", "try the ready model, and train one on synthetic text"),
    "models": ("models", "list the ready models, or build one"),
    "train": ("training", "train a model and save it"),
    "predict": ("predict", "label new texts"),
    "evaluate": ("training", "measure a saved model on labelled texts"),
    "cv": ("training", "cross-validate a method, keeping authors apart"),
    "stack": ("training", "combine score files with a meta-classifier, and measure the result"),
    "compare": ("training", "test whether one score file beats another, paired over authors"),
    "audit": ("analysis", "count the texts, and look for duplicates, leaks and confounds"),
    "export": ("publishing", "write data as a Hugging Face dataset, with pseudonyms and fixed splits"),
    "run": ("training", "run a recipe, and write its table of results"),
    "tune": ("training", "search a method's options on held-out training authors"),
    "markers": ("analysis", "list what the writers of each L1 overuse and underuse"),
    "errors": ("analysis", "list what the writers of each L1 get wrong, from error annotation"),
    "push": ("publishing", "upload a model or a dataset to the Hugging Face Hub"),
    "serve": ("serve", "label texts in your browser, or over HTTP"),
    "cache": ("models", "show or empty the cache, which holds copies of your texts"),
}
_WITHOUT_TRAIN = ("predict", "serve", "models", "push", "cache")  # the commands that need no [train]


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print_note(printable_lines(prefix + record.getMessage()))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """A library's warning may quote the user's text, as Matplotlib's does of a glyph that it lacks."""
    print_note(printable_lines(f"Warning: {message}"))


def _print_any_script() -> None:
    """Windows gives a pipe or file its legacy encoding, which cannot hold every label and id."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() not in ("utf-8", "utf8"):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")


def guarded(action: Callable[[], int | None]) -> int:
    """Run an entry point with notes shown, and return its exit code."""
    _print_any_script()
    handler, level = _Notes(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    warnings.simplefilter("ignore", ModelCaution)
    show, warnings.showwarning = warnings.showwarning, _show_warning
    try:
        remove_expired()
        with naming_extras():
            return action() or 0
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if not (isinstance(error, InputError | MissingLibrary | OSError) or is_full_disk(error)):
            raise
        if not is_main_process():
            # The launcher ends every process once one exits, so let the main one report first.
            time.sleep(10)
        print_note(f"nativelang: error: {printable(_explain(error))}")
        return 2
    except KeyboardInterrupt:
        print_note("nativelang: interrupted.")
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        warnings.showwarning = show


def run_script(path: str) -> None:
    """Import a training script and exit with its `main`, so that its own imports are guarded too."""
    script = sys.modules["training_script"] = ModuleType("training_script")
    script.__file__, load = path, SourceFileLoader(script.__name__, path).exec_module
    sys.exit(guarded(lambda: load(script)) or guarded(script.main))


def _explain(error: Exception) -> str:
    if isinstance(error, InputError | MissingLibrary):
        return str(error)
    place = f"{name}: " if (name := getattr(error, "filename", None)) else ""
    if is_full_disk(error):
        return f"{place}{FULL_DISK}. Free some space for the results, the cache and temporary files."
    return f"{place}{getattr(error, 'strerror', None) or error}. Check the path and its permissions."


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="nativelang", description="Tell a writer's first language (L1) from text in their second."
    )
    parser.add_argument("--version", action="version", version=f"nativelang {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # an abbreviation would break when a later flag shares it
        )
        if name in argv[:1]:
            resolve_name(f"nativelang.cli.{module}:{name}_flags")(command)
    args, left_over = parser.parse_known_args(argv)
    if left_over and argv[0] != args.command:
        parser.error(f"{argv[0]} must come after the command")
    if left_over:  # as when a flag stands between two files, which argparse allows only in this way
        return commands.choices[args.command].parse_intermixed_args(
            argv[1:], argparse.Namespace(command=args.command)
        )
    return args


def _run(argv: list[str]) -> int | None:
    if argv and argv[0] in COMMANDS and argv[0] not in _WITHOUT_TRAIN:
        require("datasets")  # or a smaller extra, which is not enough, might be named first
    args = _parse(argv)
    if getattr(args, "devices", 1) > 1 and world_size() == 1:
        from nativelang.cli.launch import launch

        return launch(args.devices, argv)
    module, _ = COMMANDS[args.command]
    return resolve_name(f"nativelang.cli.{module}:{args.command}")(args)


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(lambda: _run(sys.argv[1:] if argv is None else [str(argument) for argument in argv]))
