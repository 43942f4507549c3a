"""The teacher of a `distilled` student, and what a model inherits from a saved teacher or checkpoint."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nativelang.core import Documents, InputError, log
from nativelang.core.options import all_options, checkpoints
from nativelang.fitting.calibrate import HeldOutRows
from nativelang.fitting.extra import Extra, add_second_model
from nativelang.fitting.plan import Plan
from nativelang.identifier import Identifier
from nativelang.methods.contract import Method
from nativelang.methods.registry import is_registered, method_class
from nativelang.model_cards.history import History, all_corpora, read_record
from nativelang.splits.overlap import TrainingRecord, find_seen
from nativelang.stacking.ensemble.held_out import score_texts
from nativelang.stacking.ensemble.members import parse_members
from nativelang.storage.manifest import CHECKPOINT_RECORD, MANIFEST, read_manifest


def _sources(options: Any) -> Iterator[tuple[History, Any]]:
    """The history and training record of each saved teacher or checkpoint of ours in the options."""
    for folder in (Path(name).expanduser() for name in checkpoints(options)):
        if (folder / MANIFEST).is_file():
            record: Any = read_manifest(folder).training
        elif (folder / CHECKPOINT_RECORD).is_file():
            record = read_record(folder / CHECKPOINT_RECORD)
        else:
            continue
        yield History.of_folder(folder, record["data_digest"]), record
    for name in filter(None, (getattr(part, "teacher", None) for part in all_options(options))):
        if is_registered(name.partition(" ")[0]):
            yield from _sources(parse_members([name])[0].options)
        else:
            teacher = Identifier.from_pretrained(name)
            yield teacher.history, teacher.training


def inherited_histories(options: Any) -> list[History]:
    return [history for history, _ in _sources(options)]


def inherited_records(options: Any) -> list[TrainingRecord]:
    return [record for history in inherited_histories(options) for record in history.seen()]


def inherited_corpora(options: Any) -> list[str]:
    """The corpora that the teachers and checkpoints have learnt, whose terms bind the new model too."""
    return sorted({corpus for _, record in _sources(options) for corpus in all_corpora(record)})


def find_teacher(
    plan: Plan, extra: Extra | None, student: Method, train: Documents, held_out: Documents | None
) -> Callable[[Sequence[str]], np.ndarray]:
    """What scores texts in the student's order of L1s, and knows nothing of the held-out authors."""
    name = student.options.teacher
    if is_registered(name.partition(" ")[0]):
        (member,), work_dir = parse_members([name]), student.context.work_dir
        context = replace(student.context, work_dir=work_dir and work_dir / "teacher", training_arguments={})
        method = method_class(member.method)(student.labels, member.options, context)
        log.info("Training the teacher, %s.", member.name)
        method.fit(train, None, None)
        if extra and method.held_out_plan(train) == "own" and (second := extra.model(plan)):
            rows = HeldOutRows.of(train, method.held_out_rows(train), method.score_held_out)
            method, _, _ = add_second_model(method, second, extra, rows, None)
        return partial(score_texts, method)

    model = Identifier.from_pretrained(name)
    if unknown := [label for label in student.labels if label not in model.labels]:
        raise InputError(f"Teacher {name} does not know {', '.join(unknown)}. Leave them out with --labels.")
    overlap = find_seen(held_out, model.history.seen()) if held_out else None
    if overlap and overlap.rows.any():
        raise InputError(
            f"Teacher {name} has learnt from writers who are to calibrate the student. Name its method "
            f"instead, as in --set teacher={model.method_name}, or add --set validation_share=0."
        )
    if overlap and not overlap.is_checked:
        log.warning(
            f"Teacher {name} has no record of its writers. If it learnt these, the figures are too high."
        )
    columns = [model.labels.index(label) for label in student.labels]
    return lambda texts: score_texts(model.method, [*map(model.preprocessing, texts)])[:, columns]
