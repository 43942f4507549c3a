"""Stacks of score files. They measure a combination, and have no model to label new text with."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from nativelang.answers.calibration import fit_temperature, relative
from nativelang.core import Documents, InputError, column, log, track
from nativelang.evaluation.results import METRICS, Result
from nativelang.fitting.plan import Plan
from nativelang.methods.pieces import log_softmax
from nativelang.metrics.score_files import ScoreTable, describe_rows, recorded_leaks
from nativelang.metrics.score_loading import check_same, load_scores, match_scores, score_paths
from nativelang.metrics.summary import known_rows, outcomes, quick_metrics
from nativelang.splits.authors import assign_folds
from nativelang.splits.folds import folds_digest
from nativelang.stacking.ensemble.held_out import HeldOutMeta
from nativelang.stacking.ensemble.members import FILE, FileOptions, Input, Member
from nativelang.stacking.ensemble.meta import MetaOptions, fit_meta
from nativelang.storage.files import check_new_folder
from nativelang.storage.manifest import Manifest


def _on_one_scale(train: ScoreTable, test: ScoreTable, form: Input) -> tuple[np.ndarray, np.ndarray]:
    """A member's two sets of scores, where one file may be calibrated and the other not."""
    pair = (train, test)
    both_have_raw = all(table.raw is not None for table in pair)
    one_is_raw = any(a.raw is None and a.kind == b.raw_kind for a, b in (pair, pair[::-1]))
    if one_is_raw or (both_have_raw and form == "raw"):
        train, test = train.uncalibrated(), test.uncalibrated()
    if train.kind == test.kind:
        return train.logits(), test.logits()
    # The temperature between the two is not on record, so their spreads stand for it.
    seen, new = relative(train.logits()), relative(test.logits())
    return seen, new * seen.std() / (new.std() or 1.0)


def _learn_and_score(
    train: Sequence[ScoreTable],
    test: Sequence[ScoreTable],
    forms: Sequence[Input],
    options: MetaOptions,
    seed: int,
) -> np.ndarray:
    """Log-probabilities for `test`, from a meta-classifier and a temperature that know only `train`."""
    known = [*map(known_rows, train)]
    truth, _, groups = outcomes(known[0])
    seen, new = (np.stack(side, axis=1) for side in zip(*map(_on_one_scale, known, test, forms), strict=True))
    held_out = HeldOutMeta(seen, truth, groups, forms, options, seed).scores(seen, np.arange(len(seen)))
    scores = fit_meta(seen, truth, forms, options, seed).scores(new)
    return log_softmax(scores / fit_temperature(held_out, truth))


def _combined(tables: Sequence[ScoreTable], names: Sequence[str], scores: np.ndarray) -> ScoreTable:
    """The members' documents with the stack's scores. Scores that leak still do when they are combined."""
    table = tables[0].with_columns(**dict.fromkeys(("pieces", "pieces_correct"), [None] * len(scores)))
    origin = "unchecked" if any(one.origin == "unchecked" for one in tables) else table.origin
    members = [
        {"name": name, **quick_metrics(*outcomes(known_rows(one))[:2])}
        for name, one in zip(names, tables, strict=True)
    ]
    details = recorded_leaks(tables) | {"members": members}
    return replace(table, scores=scores, kind="log-probability", origin=origin, details=details, raw=None)


def _rows(tables: Sequence[ScoreTable], mask: np.ndarray) -> list[ScoreTable]:
    return [table.select(np.flatnonzero(mask)) for table in tables]


def _matched(tables: Sequence[ScoreTable], names: Sequence[str]) -> list[ScoreTable]:
    """Methods hold out more or fewer of their training writers, so a stack takes those that all held out."""
    ids = [table.column("id") for table in tables]
    shared, most = set.intersection(*map(set, ids)), len(set().union(*ids))
    if any(table.origin == "held-out" for table in tables) and 0 < len(shared) < most:
        log.info(f"Using the {len(shared):,} of {most:,} texts that every member has scored.")
        tables = [table.select(np.flatnonzero(np.isin(table.column("id"), [*shared]))) for table in tables]
    return match_scores(tables, names)


def _refuse_in_sample(tables: Sequence[ScoreTable], names: Sequence[str]) -> None:
    for table, name in zip(tables, names, strict=True):
        if table.origin == "in-sample":
            raise InputError(
                f"{name} scores texts that its model was trained on, so a stack cannot be measured on it. "
                "Give scores from cv, or add held-out scores with --test."
            )


def cross_validate_scores(
    tables: Sequence[ScoreTable],
    names: Sequence[str],
    options: MetaOptions,
    forms: Sequence[Input] = (),
    folds: int = 5,
    seed: int = 0,
    only: Sequence[int] = (),
) -> ScoreTable:
    """The stack's out-of-fold scores: on the members' folds, or `only` some, or else on new ones."""
    _refuse_in_sample(tables, names)
    tables = _matched(tables, names)
    first, forms = tables[0], forms or [options.input] * len(tables)
    fold_of = np.array(first.column("fold"))
    if len(set(fold_of.tolist())) < 2:
        groups = first.writers()
        if not 2 <= folds <= groups.max() + 1:
            raise InputError(f"{names[0]} has {groups.max() + 1} writer(s). Give --folds from 2 up to that.")
        fold_of = assign_folds(first.column("label"), groups, folds, seed)
        log.info("The scores are one held-out set, so the stack is measured on %d new folds of it.", folds)
    scores, chosen = np.empty(first.scores.shape), only or np.unique(fold_of).tolist()
    for fold in track(chosen, "Stacking"):
        held = fold_of == fold
        scores[held] = _learn_and_score(_rows(tables, ~held), _rows(tables, held), forms, options, seed)
    # The members' own folds stay in the table, so that it can be compared with theirs.
    scored = np.isin(fold_of, chosen)
    table = _combined(_rows(tables, scored), names, scores[scored])
    return table if first.rows["fold"].null_count else replace(table, origin="out-of-fold")


def apply_to_test(
    train: Sequence[ScoreTable],
    test: Sequence[ScoreTable],
    names: Sequence[str],
    test_names: Sequence[str],
    options: MetaOptions,
    seed: int = 0,
) -> ScoreTable:
    """The stack's scores of test documents, after learning from each member's scores of other authors."""
    if len(train) != len(test):
        raise InputError(
            f"There are {len(train)} members but {len(test)} test files. Give one each, in order."
        )
    _refuse_in_sample(test, test_names)
    remedy = "Test on other writers, or drop --test to cross-validate."
    train, test = _matched(train, names), match_scores(test, test_names)
    if shared := _writers(train[0]) & _writers(test[0]):
        found = f"{len(shared):,} writer(s) or text(s), such as {min(shared)!r}"
        raise InputError(f"{names[0]} and {test_names[0]} share {found}. {remedy}")
    for one, other, name, test_name in zip(train, test, names, test_names, strict=True):
        check_same("L1", set(one.labels), set(other.labels), name, test_name)
        if one.origin == "in-sample":
            log.warning("%s is in-sample, so the meta-classifier will trust that member too much.", name)
        # Tables with no authors or corpus may number their rows alike, so equal ids alone prove nothing.
        if one.column("id") == other.column("id") and np.array_equal(one.scores, other.scores):
            raise InputError(f"{name} and {test_name} hold the same scores. {remedy}")
    scores = _learn_and_score(train, test, [options.input] * len(test), options, seed)
    table = _combined(test, test_names, scores)
    protocol = {key: leak for key, leak in recorded_leaks(train).items() if key == "splits"}
    return replace(table, details={**protocol, **table.details})


def _writers(table: ScoreTable) -> set[str]:
    """The authors, and for a text with none its corpus and id, where the corpus is known."""
    rows = zip(*map(table.column, ("author", "corpus", "id")), strict=True)
    return {author or f"{corpus}:{id}" for author, corpus, id in rows if author or corpus}


def stack_files(
    sources: Sequence[str],
    out: Path,
    options: MetaOptions,
    *,
    test: Sequence[str] = (),
    folds: int = 5,
    seed: int = 0,
    overwrite: bool = False,
) -> Result:
    """The result is saved in `out`."""
    members = [Member(FILE, FileOptions(path=source), options.input) for source in sources]
    plan = Plan("stack", asdict(options) | {"members": members}, seed)
    for source in (*sources, *test):
        if any(path.resolve().is_relative_to(out.resolve()) for path in score_paths(source)):
            raise InputError(f"{out} holds the input {source}, which would be lost. Choose another --out.")
    check_new_folder(out, overwrite, METRICS)
    tables, tested = [*map(load_scores, sources)], [*map(load_scores, test)]
    if test:
        table = apply_to_test(tables, tested, sources, test, options, seed)
    else:
        table = cross_validate_scores(tables, sources, options, folds=folds, seed=seed)
    table = replace(table, details={**plan.settings(), **table.details})
    result = Result(table, manifest=Manifest("stack", table.labels, table.details["options"], {}, {}))
    result.save(out, overwrite=overwrite)
    return result


def has_file_members(plan: Plan) -> bool:
    return any(member.method == FILE for member in getattr(plan.method_options, "members", ()))


def out_of_fold_with_files(
    documents: Documents,
    folds: np.ndarray,
    only: Sequence[int],
    plan: Plan,
    run: Callable[[Plan, str], ScoreTable],
) -> ScoreTable:
    """Cross-validate each method among the members with `run(plan, name)`, then stack all the scores."""
    members, labels = plan.method_options.members, sorted(set(column(documents, "label")))
    files = {m: load_scores(m.options.path) for m in members if isinstance(m.options, FileOptions)}
    names = [member.name for member in files]
    # The files are checked against the data before any member is trained.
    blank = np.zeros((len(documents), len(labels)))
    digest = folds_digest(column(documents, "id"), folds)
    data = ScoreTable(describe_rows(documents, fold=folds), labels, blank, "logit", "out-of-fold", digest)
    _refuse_in_sample([*files.values()], names)
    files = dict(zip(files, match_scores([data, *files.values()], ["the data", *names])[1:], strict=True))
    tables = [
        files[member]
        if member in files
        else run(replace(plan, method=member.method, options=vars(member.options)), f"member-{number}")
        for number, member in enumerate(members)
    ]
    names, forms = [member.name for member in members], [member.input for member in members]
    table = cross_validate_scores(tables, names, plan.method_options, forms, seed=plan.seed, only=only)
    return replace(table, details={**plan.settings(), **table.details, "folds": len(set(folds.tolist()))})
