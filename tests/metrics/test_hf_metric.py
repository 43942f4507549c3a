"""The `evaluate` metric."""

from nativelang.metrics.hf_metric import NativeLanguageMetric
from nativelang.metrics.summary import outcomes


def test_the_evaluate_metric_gives_our_figures_however_authors_are_numbered(table, summary, tmp_path):
    truth, predicted, groups = outcomes(table)
    metric = NativeLanguageMetric(keep_in_memory=True, cache_dir=tmp_path)
    computed = metric.compute(predictions=predicted, references=truth, authors=7 * groups + 9, classes=4)
    names = ("accuracy", "accuracy_interval", "macro_f1", "macro_f1_interval", "confusion")
    assert computed == {name: summary[name] for name in names}
