"""Keeping the libraries' load reports and bars away from the user, who gets our notes instead."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from transformers.utils import logging as transformers_logging

from nativelang.core.display.progress import log, progress_bars


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the libraries for a block, unless our own logger is set to DEBUG. Download bars stay."""
    with ExitStack() as restore:
        if not log.isEnabledFor(logging.DEBUG):
            for name in ("transformers", "accelerate"):
                logger = logging.getLogger(name)
                restore.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.ERROR)
            previous = transformers_logging.set_tqdm_hook(
                lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True})
            )
            restore.callback(transformers_logging.set_tqdm_hook, previous)
            restore.enter_context(progress_bars(False))
            restore.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module=r"peft\.|accelerate\.")
        yield
