"""The methods by name. Each is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from nativelang.core.errors import InputError, suggest
from nativelang.core.options import build_options

if TYPE_CHECKING:
    from nativelang.core.method import Method, MethodOptions

DEFAULT_METHOD = "ngram"

METHODS = {
    "ngram": "nativelang.stacking.linear.ngram:Ngram",
    "naive-bayes": "nativelang.stacking.linear.naive_bayes:NaiveBayes",
    "svm": "nativelang.stacking.linear.svm:Svm",
    "mlp": "nativelang.stacking.linear.mlp:Mlp",
    "ridge": "nativelang.stacking.linear.ridge:Ridge",
    "stack": "nativelang.stacking.ensemble.stack:Stack",
    "classifier": "nativelang.trainers.classifier.method:Classifier",
    "multi-lm": "nativelang.trainers.multi_lm.method:MultiLM",
    "probe": "nativelang.trainers.probe.method:Probe",
    "adversarial": "nativelang.trainers.adversarial.method:Adversarial",
}


def method_class(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    module, _, attribute = METHODS[name].partition(":")
    return getattr(import_module(module), attribute)


def method_options(name: str, values: Mapping[str, Any]) -> MethodOptions:
    """The options of the method `name`, checked, with `values` in place of the defaults."""
    return build_options(method_class(name).options_class, values, f"Method {name}")
