"""What results warn of."""

from nativelang.evaluation.warnings import collapse_warning, result_warnings


def test_warnings_name_missing_authors_and_a_collapse(table):
    (warning,) = result_warnings(table)
    assert "400 document(s) have no author id" in warning
    assert "100% are Thai" in collapse_warning(["Thai"] * 20, ["Thai", "German"] * 10)
    assert collapse_warning(["Thai"] * 20, ["Thai"] * 20) is None
