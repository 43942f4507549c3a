from collections import Counter

import pytest
from support import corpora
from support.corpora import write
from support.loading import rows

from nativelang import InputError, load_corpus
from nativelang.dataset_scripts.corpora.reddit import own_words


def test_reddit_chunks_map_countries_to_l1s_and_ignore_tag_trees(tmp_path, notes):
    corpora.write_reddit_l2(tmp_path, 1, ("Austria", "NewZealand", "Mexico", "Belgium"), (1, 1), outsiders=0)
    write(tmp_path / "europe_data/reddit.Austria.txt.tok.clean/user_austria_0/char_ngram_chunk1", "tags")
    write(tmp_path / "europe_data/Finish/someone/chunk1", "From a derived copy .")
    found = rows(f"reddit-l2:{tmp_path}")
    assert Counter(row["label"] for row in found) == {"German": 2, "English": 2, "Spanish": 2, "Finnish": 1}
    assert {row["domain"] for row in found if row["author"] == "reddit:user_mexico_0"} == {
        "europe",
        "non-europe",
    }
    assert "skipped 2 file(s) of Belgium" in notes.text


def test_reddit_csv_undoes_escapes_and_drops_quotations_and_repeats(tmp_path):
    post = r"& gt ; their words\nMy caf\u00e9 & amp ; \ud83d\ude00 for / u / bob"
    posts = [("user", "post"), ("ann", post), ("ann", post), ("ben", "long " * 40_000)]
    corpora.write_table(tmp_path / "europe_data/reddit.France.tok.clean.csv", posts)
    first, second = rows(f"reddit-l2:{tmp_path}")
    assert (first["text"], first["author"], first["domain"]) == ("My café & 😀 for", "reddit:ann", "europe")
    assert len(second["text"]) == 199_999


def test_reddit_reads_every_country_of_the_corpus_that_has_one_main_language(tmp_path, notes):
    read = """Albania Armenia Australia Austria Bosnia Bulgaria Croatia Czech Denmark Estonia Finland France
    Georgia Germany Greece Hungary Iceland Ireland Israel Italy Latvia Lithuania Macedonia Mexico Montenegro
    Netherlands NewZealand Norway Poland Portugal Romania Russia Serbia Slovakia Slovenia Spain Sweden Turkey
    UK US Ukraine"""
    skipped = ["Belgium", "Canada", "Cyprus", "India", "Malta", "Moldova", "Switzerland"]
    for country in [*read.split(), *skipped]:
        write(tmp_path / f"reddit.{country}.txt.tok.clean", f"[{country}] [europe] {country}")
    labels = {row["text"]: row["label"] for row in rows(f"reddit-l2:{tmp_path}")}
    assert set(labels) == set(read.split())
    assert (labels["Denmark"], labels["Israel"], labels["UK"]) == ("Danish", "Hebrew", "English")
    assert all(f"of {country}, which does not tell one L1" in notes.text for country in skipped)


def test_the_protocols_keep_to_the_published_l1s(tmp_path):
    corpora.write_reddit_l2(tmp_path, countries=("France", "Germany", "Denmark"), chunks=(1, 1), outsiders=0)
    assert {row["label"] for row in rows(f"reddit-l2:{tmp_path}", protocol="in-domain")} == {
        "French",
        "German",
    }


def test_reddit_csv_undoes_double_escapes(tmp_path):
    post = r'It\\u2019s\\tso\r\n\\"good\\"'
    corpora.write_table(tmp_path / "reddit.France.tok.clean.csv", [("user", "post"), ("ann", post)])
    assert rows(f"reddit-l2:{tmp_path}")[0]["text"] == 'It’s so\n"good"'


@pytest.mark.parametrize(
    ("post", "words"),
    [
        (
            "See [ this ] ( https : //de.wikipedia.org/wiki/Bonn_ ( Stadt ) ) ( or not ) .",
            "See this ( or not ) .",
        ),
        ("See https : //a.de/M % C3 % BCll ? v=1 & amp ; t=2 now ? Yes", "See now ? Yes"),
        ("He [ sic ] ( really ) did .", "He [ sic ] ( really ) did ."),
    ],
)
def test_tokenised_links_go_and_their_words_stay(post, words):
    assert own_words(post) == words


def test_reddit_raw_takes_the_half_from_the_forum(tmp_path):
    lines = "[ann] [AskEurope] Mine .\n[ann] [europe] > Theirs .\n[ben] [cats] Also mine .\n"
    write(tmp_path / "reddit.Poland.txt.tok.clean", lines)
    found = [(row["text"], row["domain"]) for row in rows(f"reddit-l2:{tmp_path}")]
    assert found == [("Mine .", "europe"), ("Also mine .", "non-europe")]


def test_the_reddit_sample_has_no_authors_and_so_no_protocols(tmp_path):
    write(tmp_path / "reddit.Poland.txt.tok.clean.shf.500K.nometa.tc.noent.fw.url.lc", "a line .\n")
    assert [(row["label"], row["author"]) for row in rows(f"reddit-l2:{tmp_path}")] == [("Polish", None)]
    with pytest.raises(InputError, match="need user names"):
        load_corpus(f"reddit-l2:{tmp_path}", protocol="in-domain")
