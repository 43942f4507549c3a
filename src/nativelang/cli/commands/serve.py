"""`nativelang serve`."""

import argparse
import contextlib
import signal
import time
from importlib.util import find_spec

from nativelang.cli.flags.answers import add_answer_flags, predict_settings
from nativelang.cli.flags.common import add_licence_flag, build_if_needed
from nativelang.core.display.progress import log
from nativelang.core.errors import InputError


def _port(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "a ready model's name, a model's folder, or owner/name[@revision] (default: choose on the page)"
    parser.add_argument("model", nargs="?", metavar="MODEL", help=help)
    add_licence_flag(parser)
    parser.add_argument("--port", type=_port, metavar="N", help="default: the first free one from 7860")
    add_answer_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nativelang.identifier import Identifier
    from nativelang.serving.answers import Served
    from nativelang.serving.ready_models import ReadyModels

    if find_spec("gradio") is None:
        raise InputError('The page needs Gradio. In nativelang\'s folder, run: pip install ".[serve]"')
    served: Served | ReadyModels = ReadyModels(predict_settings(args), args.by_author, args.accept_licence)
    if args.model is not None:
        build_if_needed(args)
        served = Served(Identifier.from_pretrained(args.model), predict_settings(args), args.by_author)
        served.results([])  # a mistaken setting shows here, and not on the page

    from nativelang.serving.server import serving

    # Being stopped by a service manager must delete the uploads, as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(served, args.port) as address, contextlib.suppress(KeyboardInterrupt):
        print(f"The page is at {address}", flush=True)
        log.info("Only this machine can reach it. Press Ctrl+C to stop.")
        while True:
            time.sleep(3600)
