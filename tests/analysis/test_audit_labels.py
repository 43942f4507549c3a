"""The audit finds dirty labels, and the rules that it writes mend them."""

import json

import pytest
from support.loading import load, table

DIRTY = ["23", "#2", "=1+1", "O\x1bther", "English, Spanish", "Mandarin", "Germna"]


@pytest.fixture(params=[2, 12], ids=["files", "shards"])
def export(tmp_path, request):
    for number in range(request.param):
        rows = [(f"{label}{number}", label, f"{label} {number}") for label in ("Chinese", "German", "Hmong")]
        table(tmp_path / "export", *rows, name=f"class-{number}.csv")
    shifted = [("sound", "German", "A whole essay. " * 40), *((label, label, label) for label in DIRTY)]
    table(tmp_path / "export", *shifted, name="shifted.csv")
    return tmp_path / "export"


def test_dirty_labels_are_found_with_their_files_and_mended_by_the_saved_rules(export, tmp_path, cli):
    rules = tmp_path / "labels.txt"
    findings = json.loads(cli("audit", export, "--json", "--save-labels", rules).out)["findings"]
    found = {finding["kind"]: finding for finding in findings if finding["files"]}
    assert {kind: set(finding["examples"]) for kind, finding in found.items()} == {
        "not_a_language": {"23", "#2", "=1+1", "O ther"},
        "several_languages": {"English, Spanish"},
        "varieties": {"Mandarin ~ Chinese"},
        "similar_labels": {"Germna ~ German"},
    }
    assert {file.rpartition("/")[2] for one in found.values() for file in one["files"]} == {"shifted.csv"}
    mended = load(str(export), merge_labels=(str(rules),))
    assert set(mended["label"]) == {"Chinese", "German", "Hmong"}
    assert set(mended["text"]) & set(DIRTY) == {"Mandarin", "Germna"}


def test_edited_rules_are_not_replaced_unasked(tmp_path, cli):
    data, rules = table(tmp_path, ("a", "de", "Words")), tmp_path / "labels.txt"
    rules.write_text("edited")
    assert (cli("audit", data, "--save-labels", rules).code, rules.read_text()) == (2, "edited")
    assert cli("audit", data, "--save-labels", rules, "--overwrite").code == 0
    assert "German = keep" in rules.read_text()
