from nativelang.dataset_scripts.corpora.catalog import known_corpora


def test_terms_are_found_by_the_rows_corpus():
    found = known_corpora(["merlin", "fce", "my-class", "fce"])
    assert [(corpus.name, corpus.restricted) for corpus in found] == [("fce", True), ("merlin", False)]
