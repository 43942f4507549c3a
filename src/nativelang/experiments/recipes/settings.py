"""What one cell of a table does: the system that it trains, and the data that it trains and tests on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal

from nativelang.core.answers.shift import Adaptation
from nativelang.core.errors import InputError
from nativelang.core.options import build_options, option
from nativelang.core.registry import DEFAULT_METHOD, method_options
from nativelang.core.text.cleaning import clean
from nativelang.core.text.preprocessing import Preprocessing
from nativelang.dataset_scripts.load import asked_splits
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.protocols.named import Protocol, find_protocol
from nativelang.experiments.recipes.yaml_values import is_none, listed, mapping, text, texts
from nativelang.stacking.ensemble.members import FileOptions, all_members, parse_members
from nativelang.stacking.ensemble.stack import StackOptions
from nativelang.trainers.masked_lm.training import MaskedLMOptions
from nativelang.training.fit import Plan

Change = Callable[[Mapping[str, Any]], Mapping[str, Any]]

TEST = "test"  # as a target: the test texts themselves
IN_SAMPLE = "the meta-classifier learns from in-sample scores"


@dataclass(frozen=True)
class _Simple:
    """The keys that take one plain value."""

    method: str = DEFAULT_METHOD
    seed: int = option(0, "", low=0)
    mask: bool = False
    adapt: Literal["shift", "self-train", "none"] = "none"
    folds: int | None = option(None, "", low=2)
    draws: int | None = option(None, "", low=1)
    cut_words: int | None = option(None, "", low=1)
    trials: int = option(20, "", low=1)


KEYS = (*asdict(_Simple()), "options", "pretrain", "search", "data", "train", "test", "target")


@dataclass(frozen=True)
class CorpusChoice:
    corpora: tuple[str, ...]  # names, for which the user gives paths
    options: DataOptions

    @property
    def protocol(self) -> Protocol | None:
        return find_protocol(self.options.protocol) if self.options.protocol else None


@dataclass(frozen=True)
class Data:
    train: tuple[CorpusChoice, ...]
    test: CorpusChoice | None  # None tests on folds, or else on the training source's held-out side
    target: CorpusChoice | str | None
    folds: int | None
    draws: int | None  # only the first so many folds or draws
    cut_words: int | None
    seed: int

    @property
    def sources(self) -> list[CorpusChoice]:
        return [
            source for source in (*self.train, self.test, self.target) if isinstance(source, CorpusChoice)
        ]


def _parts(options: Any) -> list[Any]:
    """The options themselves, and those of a stack's members at any depth."""
    members = parse_members(options.members) if isinstance(options, StackOptions) else []
    return [options, *(member.options for member in all_members(members))]


def _changed(options: Any, change: Change) -> Any:
    if isinstance(options, StackOptions):
        members = (
            replace(one, options=_changed(one.options, change)) for one in parse_members(options.members)
        )
        options = replace(options, members=tuple(map(str, members)), model=None)
    return replace(options, **change(asdict(options)))


@dataclass(frozen=True)
class System:
    plan: Plan
    pretrain: MaskedLMOptions | None = None  # continued training of the checkpoint, before the method
    search: tuple[str, ...] = ()  # KEY=RANGE, searched on held-out training authors
    trials: int = 0

    @cached_property
    def options(self) -> Any:
        return method_options(self.plan.method, self.plan.options)

    def parts(self) -> list[Any]:
        """The options of everything that it trains."""
        parts = (part for part in _parts(self.options) if not isinstance(part, StackOptions))
        return [*parts, *filter(None, [self.pretrain])]

    def checkpoints(self) -> set[str]:
        return {part.model for part in self.parts() if hasattr(part, "model")}

    def changed(self, change: Change) -> System:
        """With new values, which `change` derives from the old, for the options of every part."""
        plan = replace(self.plan, options=asdict(_changed(self.options, change)))
        return replace(self, plan=plan, pretrain=self.pretrain and _changed(self.pretrain, change))

    def unsearched(self) -> Plan:
        """The plan with every option fixed but those to search."""
        searched = {setting.partition("=")[0] for setting in self.search}
        return replace(
            self.plan, options={k: v for k, v in asdict(self.options).items() if k not in searched}
        )

    def describe(self) -> dict[str, Any]:
        described = self.plan.settings()
        if self.pretrain:
            described["pretrain"] = asdict(self.pretrain)
        return described | ({"search": list(self.search), "trials": self.trials} if self.search else {})


def _source(value: Any, name: str, shared: Mapping[str, Any]) -> CorpusChoice:
    own = mapping(value, name) if isinstance(value, dict) else {"corpus": value}
    corpora = texts(own.pop("corpus", None), f"The corpus of {name}")
    if not corpora:
        raise InputError(f"{name} names no corpus. Add one, as in corpus: fce.")
    source = CorpusChoice(corpora, build_options(DataOptions, {**shared, **own}, name))
    clean("", source.options.cleaning)
    asked_splits(source.options)
    if source.options.protocol_fold or source.options.save_splits:
        raise InputError(f"A run goes through the folds and saves the splits. Drop that key from {name}.")
    if source.options.protocol:
        find_protocol(source.options.protocol)
    return source


def _data(values: Mapping[str, Any], simple: _Simple) -> Data:
    shared = {"data_seed": simple.seed} | mapping(values.get("data"), "data")
    train = tuple(_source(value, "train", shared) for value in listed(values.get("train")))
    test, target = (
        None if is_none(values.get(name)) else _source(values[name], name, shared)
        for name in ("test", "target")
    )
    if not train:
        raise InputError("Nothing is trained on. Add a corpus, as in train: fce.")
    if test and simple.folds:
        raise InputError("Both test and folds are given. Drop one of the two.")
    if not (test or simple.folds) and len(train) > 1:
        raise InputError("With several training corpora it is not clear what to test on. Add test or folds.")
    if not (test or simple.folds) and train[0].options.split:
        raise InputError("This would train and test on the same split. Add test or folds, or drop split.")
    own_texts = values.get("target") == TEST
    data = Data(
        train, test, TEST if own_texts else target, simple.folds, simple.draws, simple.cut_words, simple.seed
    )
    if len({source.options.cleaning for source in data.sources}) > 1:
        raise InputError("A model cleans all its texts alike. Give cleaning once, under data.")
    return data


def _system(values: Mapping[str, Any], simple: _Simple, data: Data) -> System:
    if simple.adapt != "none" and data.target is None:
        raise InputError(f"There is nothing to adapt to. Add target: {TEST}, or name a corpus as the target.")
    preprocessing = Preprocessing(data.train[0].options.cleaning, simple.mask)
    options = mapping(values.get("options"), "options")
    system = System(
        Plan(simple.method, options, simple.seed, preprocessing, adaptation=Adaptation(simple.adapt))
    )
    if any(isinstance(part, FileOptions) for part in system.parts()):
        raise InputError("A recipe trains all its members. Combine score files with nativelang stack.")
    if not is_none(values.get("pretrain")):
        if simple.method == "stack" or not system.checkpoints():
            raise InputError(f"Method {simple.method} has no checkpoint of its own. Drop pretrain.")
        chosen = mapping(values["pretrain"], "pretrain")
        if "model" in chosen:
            raise InputError("pretrain goes on from the method's checkpoint. Move model to options.")
        chosen["model"] = system.options.model
        system = replace(system, pretrain=build_options(MaskedLMOptions, chosen, "pretrain"))
    if ranges := mapping(values.get("search"), "search"):
        from nativelang.experiments.search_space import search_space

        search = (f"{key.replace('-', '_')}={','.join(texts(value, key))}" for key, value in ranges.items())
        system = replace(system, search=tuple(search), trials=simple.trials)
        search_space(system.unsearched(), system.search)
    return system


def build(values: Mapping[str, Any]) -> tuple[System, Data]:
    """Check and convert the keys of one cell."""
    simple = build_options(
        _Simple, {key: values[key] for key in asdict(_Simple()) if key in values}, "the cell"
    )
    data = _data(values, simple)
    return _system(values, simple, data), data


def known_leaks(system: System, data: Data) -> list[str]:
    """The leaks that follow from the settings, whether or not the recipe mentions them."""
    leaks = [source.protocol.leak for source in data.sources if source.protocol and source.protocol.leak]
    in_sample = any(getattr(part, "held_out", None) == "in-sample" for part in _parts(system.options))
    return leaks + [IN_SAMPLE] * in_sample


def merge(layers: list[Mapping[str, Any]]) -> dict[str, Any]:
    """Later layers win. `options` and `data` merge key by key, but a new method starts without options."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if "method" in layer:
            method = DEFAULT_METHOD if is_none(layer["method"]) else text(layer["method"], "method")
            if method != merged.get("method", method):
                merged.pop("options", None)
        for key in filter(layer.__contains__, KEYS):
            # An `options` or `data` with nothing under it adds nothing. Only the word unsets it.
            if key in ("options", "data") and layer[key] not in ("none", "null"):
                merged[key] = merged.get(key, {}) | mapping(layer[key], key)
            elif is_none(layer[key]):
                merged.pop(key, None)
            else:
                merged[key] = layer[key]
    return merged
