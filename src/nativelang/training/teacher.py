"""The teacher of a `distilled` student: a method that is trained for the purpose, or a saved model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from nativelang.core.display.progress import log
from nativelang.core.documents import Documents
from nativelang.core.errors import InputError
from nativelang.core.method import Method
from nativelang.core.registry import is_registered, method_class
from nativelang.core.storage.overlap import count_seen
from nativelang.identifier import Identifier
from nativelang.model_cards.provenance import all_corpora
from nativelang.stacking.ensemble.held_out import score_texts
from nativelang.stacking.ensemble.members import parse_members

Teacher = Callable[[Sequence[str]], np.ndarray]


def _trained(name: str, student: Method, train: Documents) -> Teacher:
    (member,), work_dir = parse_members([name]), student.context.work_dir
    context = replace(student.context, work_dir=work_dir and work_dir / "teacher", training_arguments={})
    method = method_class(member.method)(student.labels, member.options, context)
    log.info("Training the teacher, %s.", member.name)
    method.fit(train, None, None)
    return partial(score_texts, method)


def _check_unseen(name: str, model: Identifier, held_out: Documents) -> None:
    seen = model.history.seen_hashes(model.training.get("data_digest", ""))
    if seen is None:
        log.warning(
            "Teacher %s has no record of its writers. If it learnt these, the figures are too high.", name
        )
    elif any(count_seen(held_out, seen).values()):
        raise InputError(
            f"Teacher {name} has learnt from writers who are to calibrate the student. Name its method "
            f"instead, as in --set teacher={model.method_name}, or add --set validation_share=0."
        )


def find_teacher(student: Method, train: Documents, held_out: Documents | None, corpora: set[str]) -> Teacher:
    """What scores texts in the student's order of L1s, and knows nothing of the held-out authors.

    The corpora of a saved teacher are added to `corpora`, since their terms bind the student too.
    """
    name = student.options.teacher
    if is_registered(name.partition(" ")[0]):
        return _trained(name, student, train)
    model = Identifier.from_pretrained(name)
    if unknown := [label for label in student.labels if label not in model.labels]:
        raise InputError(f"Teacher {name} does not know {', '.join(unknown)}. Leave them out with --labels.")
    if held_out:
        _check_unseen(name, model, held_out)
    corpora.update(all_corpora(model.training))
    columns = [model.labels.index(label) for label in student.labels]
    return lambda texts: score_texts(model.method, [*map(model.preprocessing, texts)])[:, columns]
