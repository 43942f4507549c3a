from nativelang.core.documents import batches, from_rows, map_texts, with_column


def test_batches_of_long_texts_hold_few_rows():
    documents, sizes = from_rows([{"text": "a" * 900_000}] * 20), []
    changed = map_texts(documents, lambda texts: sizes.append(len(texts)) or texts, "Copying")
    assert sizes == [*map(len, batches(changed))] == [8, 8, 4]


def test_changing_a_column_of_selected_rows_draws_no_bar(capsys):
    rows = from_rows([{"text": "one"}, {"text": "two"}]).select([1, 0])
    assert with_column(rows, "label", ["German", None])["label"][:] == ["German", None]
    assert capsys.readouterr().err == ""
