"""Native language identification: tell a writer's first language from text in their second."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nativelang.core.errors import InputError
from nativelang.core.extras import require
from nativelang.core.version import VERSION as __version__
from nativelang.methods import registry as _registry

if TYPE_CHECKING:
    from nativelang.api import compare, cross_validate, evaluate, run, train, tune
    from nativelang.dataset_scripts.load import load_corpus
    from nativelang.identifier import Identifier, Prediction

__all__ = [
    "Identifier",
    "InputError",
    "Prediction",
    "__version__",
    "compare",
    "cross_validate",
    "evaluate",
    "load_corpus",
    "run",
    "train",
    "tune",
]

# Our own methods. Each is imported only when it is used.
_registry.METHODS |= {
    "ngram": "nativelang.stacking.linear.ridge:Ngram",
    "naive-bayes": "nativelang.stacking.linear.baselines:NaiveBayes",
    "svm": "nativelang.stacking.linear.baselines:Svm",
    "mlp": "nativelang.stacking.linear.baselines:Mlp",
    "ridge": "nativelang.stacking.linear.ridge:Ridge",
    "stack": "nativelang.stacking.ensemble.stack:Stack",
    "best": "nativelang.stacking.ensemble.stack:Best",
    "classifier": "nativelang.trainers.train_cls:Classifier",
    "distilled": "nativelang.trainers.train_distil:Distilled",
    "multi-lm": "nativelang.trainers.train_lm:MultiLM",
    "probe": "nativelang.trainers.probe:Probe",
    "adversarial": "nativelang.trainers.train_dann:Adversarial",
    "llm": "nativelang.llm.method:Llm",
}
_registry.TRANSFORMER_OPTIONS |= {
    "classifier": "nativelang.trainers.options:ClassifierOptions",
    "distilled": "nativelang.trainers.options:DistilledOptions",
    "multi-lm": "nativelang.trainers.options:MultiLMOptions",
    "probe": "nativelang.trainers.options:ProbeOptions",
    "adversarial": "nativelang.trainers.options:AdversarialOptions",
}

# Imported on first use, so that the command line starts without numpy or datasets.
_HOMES = {"Identifier": "identifier", "Prediction": "identifier", "load_corpus": "dataset_scripts.load"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'nativelang' has no attribute {name!r}")
    if name not in _HOMES:
        require("datasets")
    return getattr(import_module(f"nativelang.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
