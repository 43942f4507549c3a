"""`stack`: any of the methods as members, and a meta-classifier on their held-out scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from nativelang.answers.explanation import attribute
from nativelang.core import Documents, InputError, column, log
from nativelang.core.options import option, publishable_values
from nativelang.methods.attribution import Attribution, Tokens
from nativelang.methods.contract import Context, HeldOutPlan, Method, MethodOptions
from nativelang.methods.pieces import PieceScores, whole_texts
from nativelang.methods.registry import method_class
from nativelang.splits.authors import assign_folds, author_groups, choose_held_out, rows_fit_to_hold_out
from nativelang.stacking.ensemble.held_out import NEVER, HeldOutMeta, MemberJob, Trained, train_member
from nativelang.stacking.ensemble.members import FILE, SETS, Member, parse_members, uses_checkpoint
from nativelang.stacking.ensemble.meta import Meta, MetaOptions, fit_meta
from nativelang.storage.files import write_json

FORMAT_VERSION = 1
MEMBER = "member.json"  # its method and options, for readers of the folder


@dataclass(frozen=True)
class StackOptions(MetaOptions, MethodOptions):
    # The meta-classifier already learns how far to lean toward each L1.
    offsets: bool = False
    members: tuple[Member, ...] = option(
        ("linear",),  # type: ignore[arg-type] # parsed below
        f"methods with their options ('ngram,svm features=char4'), module:name, or {', '.join(SETS)}",
    )
    held_out: Literal["folds", "split", "in-sample"] = option(
        "folds", "what the meta-classifier learns from: folds, one split, or in-sample (which leaks)"
    )
    inner_folds: int = option(5, "folds for members that cannot leave an author out by themselves", low=2)
    split_share: float = option(0.2, "share of authors in the one split", low=0.01, high=0.5)
    model: str | None = option(None, "the checkpoint of members that name none")
    min_writers: int | None = option(None, "min_writers of members that name none", low=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        members = parse_members(
            self.members, input=self.input, model=self.model, min_writers=self.min_writers
        )
        object.__setattr__(self, "members", members)
        if self.model and not uses_checkpoint(self):
            raise InputError("No member of the stack uses a checkpoint. Add --set members=linear,classifier.")


class Stack(Method[StackOptions]):
    options_class = StackOptions

    meta: Meta

    def __init__(self, labels: Sequence[str], options: StackOptions, context: Context | None = None) -> None:
        super().__init__(labels, options, context)
        self.members = options.members
        self._forms = [member.input for member in self.members]
        if files := [member.name for member in self.members if member.method == FILE]:
            raise InputError(
                f"This stack cannot label new text, because its member {files[0]} has scores and no model. "
                "Measure it with cv or stack, or train a stack whose members are all methods."
            )

    @property
    def methods(self) -> list[Method]:
        """One per member."""
        return [trained.final for trained in self._trained]

    def tells_genres(self) -> bool:
        return all(method_class(one.method)(self.labels, one.options).tells_genres() for one in self.members)

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        return "refit" if self.options.held_out == "in-sample" else "own"

    def held_out_rows(self, train: Documents) -> np.ndarray:
        return self._rows

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        options, seed = self.options, self.context.seed
        labels, groups = column(train, "label"), author_groups(train)
        folds = self._inner_folds(labels, groups)
        self._rows = np.intersect1d(rows_fit_to_hold_out(train), np.flatnonzero(folds != NEVER))
        self._trained: list[Trained] = []
        for number, member in enumerate(self.members):
            if len(self.members) > 1:
                log.info("Member %d of %d: %s.", number + 1, len(self.members), member.name)
            work_dir = self.context.work_dir and self.context.work_dir / f"member-{number}-of-{len(train)}"
            context = replace(self.context, work_dir=work_dir, member_store=None)
            job = MemberJob(member, self.labels, train, validation, target, folds, self._rows, context)
            self._trained.append((self.context.member_store or train_member)(job))
        if options.held_out == "in-sample":
            log.warning(
                "The meta-classifier learns from in-sample scores, so it will trust members that memorise."
            )
            self._rows, self._raw = np.arange(len(train)), self.member_scores(column(train, "text"))
        else:
            self._texts = column(train.select(self._rows), "text")
            self._raw = self._members_held_out(self._texts, self._rows)
        truth = self.label_numbers(train)[self._rows]
        if unseen := [label for number, label in enumerate(self.labels) if number not in truth]:
            log.warning(
                "No writer of %s could be held out, so the stack may seldom say so.", ", ".join(unseen)
            )
        self.meta = fit_meta(self._raw, truth, self._forms, options, seed)
        self._held_out_meta = HeldOutMeta(self._raw, truth, groups[self._rows], self._forms, options, seed)

    def _inner_folds(self, labels: list[str], groups: np.ndarray) -> np.ndarray:
        options, seed = self.options, self.context.seed
        if options.held_out == "in-sample":
            return np.full(len(labels), NEVER)
        if options.held_out == "split":
            return np.where(choose_held_out(labels, groups, options.split_share, seed), 0, NEVER)
        writers = Counter(label for label, _ in set(zip(labels, groups.tolist(), strict=True)))
        only_writers = groups[[writers[label] == 1 for label in labels]]
        folds = assign_folds(labels, groups, options.inner_folds, seed)
        return np.where(np.isin(groups, only_writers), NEVER, folds)

    def _members_held_out(self, texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
        return np.stack([trained.held_out(texts, rows) for trained in self._trained], axis=1)

    def score_held_out(self, texts: Sequence[str], rows: np.ndarray) -> PieceScores:
        places = np.searchsorted(self._rows, rows)
        raw = self._raw[places]
        # Whole training texts were scored for the meta-classifier already. Excerpts of them were not.
        new = [number for number, text in enumerate(texts) if text != self._texts[places[number]]]
        raw[new] = self._members_held_out([texts[number] for number in new], rows[new])
        return whole_texts(self._held_out_meta.scores(raw, places), texts)

    def member_scores(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, members, L1s], pooled, where higher is better."""
        return np.stack([trained.score(texts) for trained in self._trained], axis=1)

    def score(self, texts: Sequence[str]) -> PieceScores:
        return whole_texts(self.meta.scores(self.member_scores(texts)), texts)

    def contributions(self, tokens: Tokens) -> Attribution | None:
        """The members' own attributions, through the meta-classifier. None if that is not linear."""
        if (maps := self.meta.linear_maps()) is None:
            return None
        parts = [attribute(method, tokens) for method in self.methods]
        total = np.sum([part.values @ matrix for part, matrix in zip(parts, maps, strict=True)], axis=0)
        kinds = {part.kind for part in parts}
        if len(kinds) == 1:
            return Attribution(total, kinds.pop())
        return Attribution(total, "mixed" if "occlusion" in kinds else "linear")

    def _member_folders(self, folder: Path) -> list[Path]:
        names = (member.method.replace(":", "-") for member in self.members)
        return [folder / "members" / f"{number}-{name}" for number, name in enumerate(names)]

    def save(self, folder: Path) -> None:
        self.meta.save(folder)
        places = self._member_folders(folder)
        for member, method, place in zip(self.members, self.methods, places, strict=True):
            place.mkdir(parents=True)
            method.save(place)
            record = vars(member) | {"options": publishable_values(member.options)}
            write_json(place / MEMBER, record, FORMAT_VERSION)

    def load(self, folder: Path) -> None:
        self.meta = Meta.load(folder, self.options.meta, self._forms)
        self._trained = [Trained(method_class(one.method)(self.labels, one.options)) for one in self.members]
        for method, place in zip(self.methods, self._member_folders(folder), strict=True):
            method.load(place)


@dataclass(frozen=True)
class BestOptions(StackOptions):
    members: tuple[Member, ...] = ("linear", "probes")  # type: ignore[assignment] # parsed as a stack's are


class Best(Stack):
    """The stack that was the most accurate on learners' essays."""

    options_class = BestOptions
    default_extra = "imitated:"
