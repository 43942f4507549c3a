"""One cell of a recipe's table: the system that it trains, and the data that it trains and tests on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from nativelang.core import InputError
from nativelang.core.options import Change, all_options, build_options, changed, option, option_values
from nativelang.dataset_scripts.load import asked_splits
from nativelang.dataset_scripts.options import DataOptions
from nativelang.evaluation.tune import search_space
from nativelang.fitting.plan import PLAN_KEYS, Plan
from nativelang.methods.registry import DEFAULT_METHOD
from nativelang.recipes.schema import NONE, known_name, listed
from nativelang.splits.protocols import Protocol, find_protocol
from nativelang.stacking.ensemble.members import FileOptions
from nativelang.text.cleaning import clean
from nativelang.text.retyping import FORMS
from nativelang.trainers.options import MaskedLMOptions

PUBLISHED, LEAK_FREE, BOTH = "published", "leak-free", "both"
TEST = "test"  # as a target: the test texts themselves
# The keys under `data` that reach extra data. The others choose and split the data that is tested on.
_FOR_EXTRA = (
    "cleaning",
    "keep_all_words",
    "merge_labels",
    "native",
    "accept_licence",
    "data_seed",
    "num_proc",
)
# The options of a smoke run. The points of a grid become alike, and so do a stack's feature types.
_SMOKE = {
    "epochs": 1,
    "learning_rate": None,
    "batch_size": 24,
    "features": "char2",
    "max_features": 300,
    "inner_folds": 2,
    "bags": 1,
    "directions": 8,
    "orders": 1,
}


@dataclass(frozen=True)
class CorpusChoice:
    corpora: tuple[str, ...]  # names, for which the user gives paths
    options: DataOptions

    @property
    def protocol(self) -> Protocol | None:
        return find_protocol(self.options.protocol) if self.options.protocol else None


@dataclass(frozen=True)
class CellData:
    """What a cell trains and tests on. Each field but the last is a recipe key."""

    train: tuple[CorpusChoice, ...]
    test: CorpusChoice | None  # None tests on folds, or else on the training source's held-out side
    target: CorpusChoice | str | None
    extra: tuple[CorpusChoice, ...]
    calibrate_on: tuple[CorpusChoice, ...]
    seed: int
    folds: int | None = option(None, "cross-validate on N folds", low=2)
    draws: int | None = option(None, "run only the first N folds or draws", low=1)
    seeds: int = option(1, "run the cell with N seeds, from `seed` upwards", low=1, high=100)
    cut_words: int | None = option(None, "cut every text into pieces of N words", low=1)
    retype: str | None = option(None, "type the test texts again in another form")
    all_labels: bool = option(False, "keep the L1s that the test corpus lacks")
    train_writers: int | None = option(None, "train on at most N writers of each L1", low=1)
    train_words: int | None = option(None, "train on about N words of each L1", low=1)
    matrix_labels: tuple[str, ...] = ()  # in a matrix, the L1s that both sides must have

    @property
    def sources(self) -> list[CorpusChoice]:
        sources = (*self.train, *self.extra, *self.calibrate_on, self.test, self.target)
        return [source for source in sources if isinstance(source, CorpusChoice)]


@dataclass(frozen=True)
class System:
    """What a cell trains."""

    plan: Plan
    pretrain: MaskedLMOptions | None = None  # continued training of the checkpoint, before the method
    search: tuple[str, ...] = ()  # KEY=RANGE, searched on held-out training authors
    trials: int = option(20, "the number of trials of the search", low=1)

    @property
    def options(self) -> Any:
        return self.plan.method_options

    def parts(self) -> list[Any]:
        """The options of everything that it trains."""
        return [*all_options(self.options), *filter(None, [self.pretrain])]

    def changed(self, change: Change) -> System:
        """A copy in which `change` has derived new options from the old, for every part."""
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


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    system: System
    data: CellData
    protocol: str  # PUBLISHED if it leaks, LEAK_FREE if it mends such a cell, and else BOTH
    leaks: tuple[str, ...]
    published: Mapping[str, float]  # by metric
    against: str  # the row of its paired test
    series: str  # the row's name without the size that a learning curve adds

    @property
    def name(self) -> str:
        joint = " to " if self.data.matrix_labels else ", "
        return f"{self.row}{joint}{self.column}" + ("" if self.protocol == BOTH else f" ({self.protocol})")

    @property
    def is_diagonal(self) -> bool:
        """Whether it is a cross-validated cell of a matrix."""
        return bool(self.data.matrix_labels and self.data.folds)

    def shrunk(self) -> Cell:
        """The cell for a smoke run."""
        system = self.system.changed(lambda options: {key: _SMOKE[key] for key in _SMOKE if key in options})
        search = tuple("epochs=1:2" if one.startswith("epochs=") else one for one in system.search)
        system = replace(system, search=search, trials=min(system.trials, 2))
        train, test = (
            tuple(map(_with_rare_l1s, self.data.train)),
            self.data.test and _with_rare_l1s(self.data.test),
        )
        data = replace(self.data, train=train, test=test, draws=1, seeds=min(self.data.seeds, 2))
        return replace(self, system=system, data=data)


def _with_rare_l1s(source: CorpusChoice) -> CorpusChoice:
    return replace(source, options=replace(source.options, min_authors=0))


_DATA_KEYS = tuple(field.name for field in fields(CellData) if field.metadata)
_SOURCE_KEYS = ("train", "test", "target", "extra", "calibrate_on")
CELL_KEYS = (*PLAN_KEYS, *_DATA_KEYS, *_SOURCE_KEYS, "data", "pretrain", "search", "trials")


def _source(value: Any, key: str, shared: Mapping[str, Any]) -> CorpusChoice:
    """From a corpus's name, alone or with any fields of DataOptions."""
    own = dict(value) if isinstance(value, dict) else {"corpus": value}
    if not (corpora := listed(own.pop("corpus", None))):
        raise InputError(f"{key} names no corpus. Add one, as in corpus: fce.")
    options = build_options(DataOptions, {**shared, **own}, key)
    if options.protocol_fold or options.save_splits:
        raise InputError(f"A run goes through the folds and saves the splits. Drop that key from {key}.")
    # Each of these refuses a mistyped name.
    clean("", options.cleaning)
    asked_splits(options)
    if options.protocol:
        find_protocol(options.protocol)
    return build_options(CorpusChoice, {"corpora": corpora, "options": options}, key)


def _check_data(data: CellData) -> None:
    if not data.train:
        raise InputError("Nothing is trained on. Add a corpus, as in train: fce.")
    if data.test and data.folds:
        raise InputError("Both test and folds are given. Drop one of the two.")
    if not (data.test or data.folds) and len(data.train) > 1:
        raise InputError("With several training corpora it is not clear what to test on. Add test or folds.")
    if not (data.test or data.folds) and data.train[0].options.split:
        raise InputError("This would train and test on the same split. Add test or folds, or drop split.")
    if data.retype:
        known_name(data.retype, FORMS, "form")
    if len({source.options.cleaning for source in data.sources}) > 1:
        raise InputError("A model cleans all its texts alike. Give cleaning once, under data.")


def _data(values: Mapping[str, Any], seed: int) -> CellData:
    shared = {"data_seed": seed} | values.get("data", {})
    for_extra = {key: value for key, value in shared.items() if key.replace("-", "_") in _FOR_EXTRA}
    keys = {key: values[key] for key in (*_DATA_KEYS, "matrix_labels") if key in values}
    for key, flags in (("train", shared), ("extra", for_extra), ("calibrate_on", for_extra)):
        keys[key] = [_source(one, key, flags) for one in listed(values.get(key))]
    test, target = values.get("test"), values.get("target")
    keys["test"] = test and _source(test, "test", shared)
    keys["target"] = target if target in (None, TEST) else _source(target, "target", shared)
    data = build_options(CellData, keys | {"seed": seed}, "the cell")
    _check_data(data)
    return data


def _system(plan: Plan, values: Mapping[str, Any]) -> System:
    search = values.get("search", {})
    ranges = [f"{key.replace('-', '_')}={','.join(map(str, listed(search[key])))}" for key in search]
    trials = {"trials": values["trials"]} if "trials" in values else {}
    system = build_options(System, {"plan": plan, "search": ranges, **trials}, "the cell")
    if any(isinstance(part, FileOptions) for part in system.parts()):
        raise InputError("A recipe trains all its members. Combine score files with nativelang stack.")
    if (given := values.get("pretrain")) is not None:
        if hasattr(system.options, "members") or not getattr(system.options, "model", None):
            raise InputError(f"Method {plan.method} has no checkpoint of its own. Drop pretrain.")
        if "model" in given:
            raise InputError("pretrain goes on from the method's checkpoint. Move model to options.")
        pretrain = build_options(MaskedLMOptions, given | {"model": system.options.model}, "pretrain")
        system = replace(system, pretrain=pretrain)
    if system.search:
        search_space(system.unsearched(), system.search)
    return system


def build(values: Mapping[str, Any]) -> tuple[System, CellData]:
    """Check and convert the merged keys of one cell."""
    plan = build_options(Plan, {key: values[key] for key in PLAN_KEYS if key in values}, "the cell")
    data = _data({"extra": (plan.method_class.default_extra or "").rstrip(":"), **values}, plan.seed)
    if (plan.target_mix or plan.adapt not in (None, "none")) and data.target is None:
        raise InputError(f"There is nothing to adapt to. Add target: {TEST}, or name a corpus as the target.")
    reading = data.train[0].options
    mask = plan.mask if "mask" in values else bool(reading.native)
    return _system(replace(plan, cleaning=reading.cleaning, mask=mask), values), data


def known_leaks(system: System, data: CellData) -> list[str]:
    """The leaks that follow from the settings, whether or not the recipe mentions them."""
    leaks = [source.protocol.leak for source in data.sources if source.protocol and source.protocol.leak]
    if any(getattr(part, "held_out", None) == "in-sample" for part in system.parts()):
        leaks.append("the meta-classifier learns from in-sample scores")
    return leaks


def merge(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Later layers win. `options` and `data` merge key by key, but a new method starts without options."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if "method" in layer and "method" in merged:
            method = DEFAULT_METHOD if layer["method"] in NONE else layer["method"]
            if method != merged["method"]:
                merged.pop("options", None)
        for key, value in layer.items():
            if key in ("options", "data", "pretrain", "search") and not (
                isinstance(value, dict) or value in NONE
            ):
                raise InputError(f"{key} cannot be {value!r}. Write it as keys with values.")
            if key in ("options", "data") and value not in ("none", "null"):
                merged[key] = merged.get(key, {}) | (value or {})
            elif value not in NONE or (key in ("adapt", "extra") and value == "none"):  # a choice of theirs
                merged[key] = value
            else:
                merged.pop(key, None)
    return merged
