from support import corpora
from support.loading import rows, sizes


def test_twitter11_cleans_tweets_and_joins_them_by_author(tmp_path):
    tweets = [("ann", "Japan", "@ben Hi https://t.example/a"), ("ben", "TEL", "Tea &amp; cake")]
    tweets += [("ann", "Japan", "RT @ben: Tea"), ("ann", "Japan", "Bye")]
    source = f"twitter11:{corpora.write_table(tmp_path / 't.csv', [('user', 'country', 'tweet'), *tweets])}"
    found = [(row["label"], row["text"]) for row in rows(source, label_column="country")]
    assert found == [("Japanese", "Hi\nBye"), ("Telugu", "Tea & cake")]
    assert sizes(source, label_column="country", data_config="posts") == {"train": 3}
