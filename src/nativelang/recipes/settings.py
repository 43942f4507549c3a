"""What one cell of a table does: the system that it trains, and the data that it trains and tests on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from nativelang.core.errors import InputError, suggest
from nativelang.core.options import (
    Change,
    all_options,
    build_options,
    changed,
    checkpoints,
    option,
    option_values,
)
from nativelang.dataset_scripts.load import asked_splits
from nativelang.dataset_scripts.options import DataOptions
from nativelang.fitting.plan import PLAN_KEYS, Plan
from nativelang.methods.registry import DEFAULT_METHOD
from nativelang.recipes.yaml_values import is_none, listed, mapping, text, texts
from nativelang.splits.protocols import Protocol, find_protocol
from nativelang.stacking.ensemble.members import FileOptions
from nativelang.text.cleaning import clean
from nativelang.text.retyping import FORMS
from nativelang.trainers.options import MaskedLMOptions

TEST = "test"  # as a target: the test texts themselves
# The keys under `data` that reach extra data. The others choose and split the data that is tested on.
_FOR_EXTRA = ("cleaning", "merge_labels", "native", "accept_licence", "data_seed", "num_proc")
_MEANT_NONE = (("adapt", "none"), ("extra", "none"))  # elsewhere the word unsets a key
IN_SAMPLE = "the meta-classifier learns from in-sample scores"


@dataclass(frozen=True)
class _Own:
    """The keys that only a recipe has, and that take one plain value."""

    folds: int | None = option(None, "", low=2)
    draws: int | None = option(None, "", low=1)
    cut_words: int | None = option(None, "", low=1)
    retype: str | None = None
    all_labels: bool = False
    trials: int = option(20, "", low=1)
    seeds: int = option(1, "", low=1, high=100)
    train_writers: int | None = option(None, "", low=1)
    train_words: int | None = option(None, "", low=1)


KEYS = (
    *PLAN_KEYS,
    *asdict(_Own()),
    "pretrain",
    "search",
    "data",
    "train",
    "extra",
    "calibrate_on",
    "test",
    "target",
)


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
    retype: str | None = None  # the form in which the test texts are typed again
    all_labels: bool = False  # whether training keeps the L1s that another test corpus lacks
    extra: tuple[CorpusChoice, ...] = ()
    calibrate_on: tuple[CorpusChoice, ...] = ()
    seeds: int = 1  # how often the cell is run, with each seed from `seed` upwards
    train_writers: int | None = None  # per L1; the test side stays whole
    train_words: int | None = None
    matrix_labels: tuple[str, ...] = ()  # in a matrix, the L1s that both sides must have

    @property
    def sources(self) -> list[CorpusChoice]:
        return [
            source
            for source in (*self.train, *self.extra, *self.calibrate_on, self.test, self.target)
            if isinstance(source, CorpusChoice)
        ]


@dataclass(frozen=True)
class System:
    plan: Plan
    pretrain: MaskedLMOptions | None = None  # continued training of the checkpoint, before the method
    search: tuple[str, ...] = ()  # KEY=RANGE, searched on held-out training authors
    trials: int = 0

    @property
    def options(self) -> Any:
        return self.plan.method_options

    def parts(self) -> list[Any]:
        """The options of everything that it trains."""
        return [*all_options(self.options), *filter(None, [self.pretrain])]

    def checkpoints(self) -> list[str]:
        return checkpoints(self.options)

    def changed(self, change: Change) -> System:
        """With new values, which `change` derives from the old, for the options of every part."""
        plan = replace(self.plan, options=vars(changed(self.options, change)))
        return replace(self, plan=plan, pretrain=self.pretrain and changed(self.pretrain, change))

    def unsearched(self) -> Plan:
        """The plan with every option fixed but those to search."""
        searched = {setting.partition("=")[0] for setting in self.search}
        fixed = {key: value for key, value in option_values(self.options).items() if key not in searched}
        return replace(self.plan, options=fixed)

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


def _data(values: Mapping[str, Any], own_keys: _Own, plan: Plan) -> Data:
    seed, usual_extra = plan.seed, (plan.method_class.default_extra or "").rstrip(":")
    shared = {"data_seed": seed} | mapping(values.get("data"), "data")
    train = tuple(_source(value, "train", shared) for value in listed(values.get("train")))
    for_extra = {key: value for key, value in shared.items() if key.replace("-", "_") in _FOR_EXTRA}
    test, target = (
        None if is_none(values.get(name)) else _source(values[name], name, shared)
        for name in ("test", "target")
    )
    if not train:
        raise InputError("Nothing is trained on. Add a corpus, as in train: fce.")
    if test and own_keys.folds:
        raise InputError("Both test and folds are given. Drop one of the two.")
    if not (test or own_keys.folds) and len(train) > 1:
        raise InputError("With several training corpora it is not clear what to test on. Add test or folds.")
    if not (test or own_keys.folds) and train[0].options.split:
        raise InputError("This would train and test on the same split. Add test or folds, or drop split.")
    if own_keys.retype not in (None, *FORMS):
        raise InputError(
            f"There is no form {own_keys.retype!r} to retype in. {suggest(str(own_keys.retype), FORMS)}"
        )
    own_texts = values.get("target") == TEST
    data = Data(
        train,
        test,
        TEST if own_texts else target,
        own_keys.folds,
        own_keys.draws,
        own_keys.cut_words,
        seed,
        own_keys.retype,
        own_keys.all_labels,
        tuple(_source(value, "extra", for_extra) for value in listed(values.get("extra", usual_extra))),
        tuple(_source(value, "calibrate_on", for_extra) for value in listed(values.get("calibrate_on"))),
        own_keys.seeds,
        own_keys.train_writers,
        own_keys.train_words,
    )
    if len({source.options.cleaning for source in data.sources}) > 1:
        raise InputError("A model cleans all its texts alike. Give cleaning once, under data.")
    return data


def _system(values: Mapping[str, Any], plan: Plan, trials: int, data: Data) -> System:
    if (plan.target_mix or plan.adapt not in (None, "none")) and data.target is None:
        raise InputError(f"There is nothing to adapt to. Add target: {TEST}, or name a corpus as the target.")
    reading = data.train[0].options
    mask = plan.mask if "mask" in values else bool(reading.native)
    system = System(replace(plan, cleaning=reading.cleaning, mask=mask))
    if any(isinstance(part, FileOptions) for part in system.parts()):
        raise InputError("A recipe trains all its members. Combine score files with nativelang stack.")
    if not is_none(values.get("pretrain")):
        if hasattr(system.options, "members") or not system.checkpoints():
            raise InputError(f"Method {plan.method} has no checkpoint of its own. Drop pretrain.")
        chosen = mapping(values["pretrain"], "pretrain")
        if "model" in chosen:
            raise InputError("pretrain goes on from the method's checkpoint. Move model to options.")
        chosen["model"] = system.options.model
        system = replace(system, pretrain=build_options(MaskedLMOptions, chosen, "pretrain"))
    if ranges := mapping(values.get("search"), "search"):
        from nativelang.evaluation.tune import search_space

        search = (f"{key.replace('-', '_')}={','.join(texts(value, key))}" for key, value in ranges.items())
        system = replace(system, search=tuple(search), trials=trials)
        search_space(system.unsearched(), system.search)
    return system


def build(values: Mapping[str, Any]) -> tuple[System, Data]:
    """Check and convert the keys of one cell."""

    def given(keys: Iterable[str]) -> dict[str, Any]:
        return {key: values[key] for key in keys if key in values}

    own_keys = build_options(_Own, given(asdict(_Own())), "the cell")
    plan = build_options(Plan, given(PLAN_KEYS), "the cell")
    data = _data(values, own_keys, plan)
    return _system(values, plan, own_keys.trials, data), data


def known_leaks(system: System, data: Data) -> list[str]:
    """The leaks that follow from the settings, whether or not the recipe mentions them."""
    leaks = [source.protocol.leak for source in data.sources if source.protocol and source.protocol.leak]
    in_sample = any(getattr(part, "held_out", None) == "in-sample" for part in system.parts())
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
            elif is_none(layer[key]) and (key, layer[key]) not in _MEANT_NONE:
                merged.pop(key, None)
            else:
                merged[key] = layer[key]
    return merged
