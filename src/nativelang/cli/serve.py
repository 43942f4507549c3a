"""`nativelang serve`."""

import contextlib
import os
import signal
import threading
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from nativelang.answers.verdict import PredictSettings
from nativelang.cli import flags
from nativelang.core import InputError, log
from nativelang.core.extras import require
from nativelang.dataset_scripts.options import DataOptions
from nativelang.prediction.job import PredictJob

_TOKEN = "NATIVELANG_TOKEN"  # no flag, since every user of a machine can read a command line
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_SECONDS_TO_EXIT = 8  # Docker kills after 10


def _port(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def serve_flags(parser: ArgumentParser) -> None:
    help = "a ready model's name, a model's folder, or owner/name[@revision] (default: choose on the page)"
    parser.add_argument("model", nargs="?", metavar="MODEL", help=help)
    flags.add_options(parser, DataOptions, ["accept_licence"])
    parser.add_argument("--port", type=_port, metavar="N", help="default: the first free one from 7860")
    help = f"the address to listen on. 0.0.0.0 lets others in, with {_TOKEN} (default: 127.0.0.1)"
    parser.add_argument("--host", default=_LOOPBACK[0], metavar="H", help=help)
    parser.add_argument("--no-token", action="store_true", help=f"allow --host without {_TOKEN}")
    parser.add_argument("--no-page", action="store_true", help="only the JSON service, which needs no Gradio")
    answers = parser.add_argument_group("answers")
    flags.add_options(answers, PredictSettings)
    flags.add_options(answers, PredictJob, ["mask", "by_author", "allow_code"])


def _check(args: Namespace, token: str) -> None:
    if not (token or args.no_token or args.host in _LOOPBACK):
        raise InputError(
            f"--host {args.host} lets others in. Set {_TOKEN} to a secret that they must send, "
            "or add --no-token to let anyone in."
        )
    if args.no_page and args.model is None:
        raise InputError("With no page to choose on, the service needs a MODEL. Name one, such as learner.")
    if not args.no_page:
        require("gradio")


def _stop(*_: object) -> None:
    """Unwind, which deletes the uploads. Python would then wait for a busy thread, so a timer ends it."""
    timer = threading.Timer(_SECONDS_TO_EXIT, os._exit, [0])
    timer.daemon = True
    timer.start()
    raise KeyboardInterrupt


def serve(args: Namespace) -> None:
    _check(args, token := os.environ.get(_TOKEN, "").strip())

    from nativelang.serving.answers import ReadyModels, Served
    from nativelang.serving.server import serving, warm_up

    settings = flags.read_options(args, PredictSettings)
    models = ReadyModels(settings, args.by_author, args.accept_licence, args.mask)
    served: Served | ReadyModels = models
    if args.model is not None:
        flags.build_if_needed(args)
        served = models.open(args.model, args.allow_code or ())
        if args.no_page:
            warm_up(served.identifier)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    server = serving(served, args.port, args.host, token, page=not args.no_page)
    with contextlib.suppress(KeyboardInterrupt), server as url:
        if not args.no_page:
            print(f"The page is at {url}", flush=True)
        if args.model is not None:
            print(f"The JSON service is at {url}v1/predict, and is described at {url}docs", flush=True)
        who = "Only this machine" if args.host in _LOOPBACK else "Anyone on the network"
        log.info("%s can reach it%s. Press Ctrl+C to stop.", who, ", with the token" if token else "")
        while True:
            time.sleep(3600)
