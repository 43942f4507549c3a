"""A run's settings, apart from its data. Flags, Python keywords and recipe keys are all fields of `Plan`."""

import inspect
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from nativelang.answers.shift import Adaptation, Mode
from nativelang.core import InputError
from nativelang.core.options import all_options, build_options, describe_options, option, option_values
from nativelang.dataset_scripts.options import DataOptions
from nativelang.llm.method import UntrainedLlm, is_llm, llm_names, must_mask, server_digests
from nativelang.methods.contract import Method, check_seed
from nativelang.methods.own_code import only_allowed
from nativelang.methods.registry import DEFAULT_METHOD, METHODS, is_registered, method_class, method_options
from nativelang.ready.catalog import model_folder
from nativelang.stacking.ensemble.members import own_code, parse_members
from nativelang.storage.manifest import read_manifest
from nativelang.storage.resuming import digest
from nativelang.text.preprocessing import Preprocessing, Typography


def _teacher_options(teacher: str) -> Any:
    if is_registered(teacher.partition(" ")[0]):
        return parse_members([teacher])[0].options
    if is_llm(teacher):
        return UntrainedLlm.named(teacher).options
    manifest = read_manifest(model_folder(teacher))
    with only_allowed():
        return method_options(manifest.method, manifest.options)


@dataclass(frozen=True)
class Plan:
    method: Any = option(DEFAULT_METHOD, "a method's name, or module:name of your own")  # noqa: RUF009
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = option(0, "for splits and training")
    mask: bool = option(
        False, "hide names, places, nationalities and languages (default: only with --native)"
    )
    cleaning: str = "default"
    typography: Typography = option(  # noqa: RUF009
        "neutral", "neutral reads curly quotes, line breaks, HTML, Markdown and capitals as plain text"
    )
    pool_corpora: bool = option(
        False, "train on several corpora as one, though a genre may then stand for an L1"
    )
    adapt: Mode | None = option(  # noqa: RUF009
        None, "how scores are corrected for --target (default: shift; none for adversarial and distilled)"
    )
    target_mix: Mapping[str, float] | None = option(
        None, "the target's shares or counts of L1s (default: estimated)"
    )
    training_arguments: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Build the checked parts now, so that a mistake shows before any data is read."""
        _ = self.own_code, self.adaptation
        check_seed(self.seed)

    @cached_property
    def method_class(self) -> type[Method]:
        return method_class(self.method)

    @cached_property
    def method_options(self) -> Any:
        return build_options(self.method_class.options_class, self.options, f"Method {self.method_name}")

    @cached_property
    def own_code(self) -> dict[str, str]:
        return own_code(self.method_name, self.method_options)

    @property
    def method_name(self) -> str:
        return self.method if isinstance(self.method, str) else self.method_class.__name__

    @cached_property
    def llm_options(self) -> list[Any]:
        """Of the method's options and its teachers', those that send texts to a large language model."""
        if not os.environ.get("OPENAI_BASE_URL"):  # there is no server, so no teacher need be opened
            return []
        teachers = [part.teacher for part in all_options(self.method_options) if hasattr(part, "teacher")]
        return list(filter(llm_names, [self.method_options, *map(_teacher_options, teachers)]))

    @property
    def preprocessing(self) -> Preprocessing:
        mask = self.mask or any(map(must_mask, self.llm_options))
        return Preprocessing(self.cleaning, mask, self.typography)

    @property
    def adaptation(self) -> Adaptation:
        return Adaptation(self.adapt, self.target_mix)

    def with_options(self, **values: Any) -> "Plan":
        return replace(self, options={**self.options, **values})

    def settings(self) -> dict[str, Any]:
        """The plan as JSON, with every option spelt out."""
        settings = {
            "method": self.method_name,
            "options": option_values(self.method_options),
            "seed": self.seed,
            "preprocessing": self.preprocessing.to_json(),
            "training_arguments": dict(self.training_arguments),
            "adaptation": vars(self.adaptation),
            "pool_corpora": self.pool_corpora,
        }
        settings |= {"server": [*map(server_digests, self.llm_options)]} if self.llm_options else {}
        is_ours = self.method_name in METHODS and not self.own_code
        return settings | ({} if is_ours else {"code": self._code_digest()})

    def _code_digest(self) -> str:
        """A user's method can change under its name, and must then not be taken for finished work."""
        from datasets.fingerprint import Hasher  # it sees a function's code, and no order in a set

        parts = [self.own_code, Hasher.hash(getattr(self.method_class, "prototype", None))]
        with suppress(OSError, TypeError):  # what was typed into a notebook has no file
            parts.append(self.method if ":" in self.method_name else inspect.getsource(self.method_class))
        return digest(parts)


# The fields that users give by these names. Cleaning is among the options of the data.
PLAN_KEYS = ("options", *(name for name, declared in describe_options(Plan).items() if declared.help))


def make_plan(reading: DataOptions, has_target: bool, **given: Any) -> Plan:
    """The plan for what a user gave under PLAN_KEYS, where None leaves the default."""
    values = {key: value for key, value in given.items() if value is not None}
    values.setdefault("mask", bool(reading.native))  # writers name their own countries
    plan = build_options(Plan, values | {"cleaning": reading.cleaning}, "the run")
    if not has_target and (plan.target_mix or plan.adapt not in (None, "none")):
        raise InputError("There is nothing to adapt to. Add --target DATA, or drop --adapt and --target-mix.")
    return plan
