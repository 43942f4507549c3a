from nativelang.core.documents import batches, from_rows, map_texts


def test_batches_of_long_texts_hold_few_rows():
    documents, sizes = from_rows([{"text": "a" * 900_000}] * 20), []
    changed = map_texts(documents, lambda texts: sizes.append(len(texts)) or texts, "Copying")
    assert sizes == [*map(len, batches(changed))] == [8, 8, 4]
