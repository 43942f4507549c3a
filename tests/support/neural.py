"""Small data and quick fits for the tests of the transformer methods."""

from contextlib import contextmanager
from importlib import import_module
from unittest import mock

from nativelang.cli.main import guarded
from nativelang.core.documents import column, from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.methods.contract import Context
from nativelang.methods.registry import method_class, method_options
from nativelang.metrics.summary import quick_metrics

LABELS = ["French", "German", "Spanish"]
# Adam would hide a gradient that is too large by a constant factor, and so would clipping.
PLAIN_SGD = {"optim": "sgd", "learning_rate": 0.1, "max_grad_norm": 0}


def few_learners(seed=0):
    """22 synthetic documents of unequal length, with unequal L1s."""
    rows = synthetic_rows(writers=3, texts=2, sentences=2, labels=LABELS, seed=seed)
    return from_rows(
        rows + synthetic_rows(writers=2, texts=2, sentences=5, labels=["German"], seed=seed + 50)
    )


def fitted(name, checkpoint, validation=None, target=None, context=None, **options):
    """The method `name`, briefly trained on `few_learners`."""
    options = {"model": checkpoint, "epochs": 2, "batch_size": 8, "max_tokens": 32, **options}
    context = Context(metrics=quick_metrics, **(context or {}))
    method = method_class(name)(LABELS, method_options(name, options), context)
    method.fit(few_learners(), validation, target)
    return method


def new_scores(method):
    """The raw scores of the pieces of texts by other writers."""
    return method.score(column(few_learners(seed=1), "text")).scores


def run_script(name, flags):
    """The exit code of `trainers/NAME.py`."""
    return guarded(lambda: import_module(f"nativelang.trainers.{name}").main(flags))


@contextmanager
def killed_after(steps):
    """Interrupt training, as Ctrl-C would, once it has begun more than `steps` updates."""
    from nativelang.trainers.callbacks import Progress

    allowed = iter(range(steps))

    def begin_step(*args, **kwargs):
        if next(allowed, None) is None:
            raise KeyboardInterrupt

    with mock.patch.object(Progress, "on_step_begin", begin_step):
        yield
