"""Each builder, on invented text in the corpus's real layout."""

import json
import shutil
import tarfile
from collections import Counter

import pytest
from support import corpora
from support.corpora import write

from nativelang import InputError, load_corpus
from nativelang.dataset_scripts.corpora.catalog import CORPORA, known_corpora
from nativelang.dataset_scripts.corpora.reddit_flairs import flair_country
from nativelang.dataset_scripts.load import DataOptions, load_documents


def rows(source, **options):
    return load_corpus(source, **options)["train"].to_list()


def sizes(source, **options):
    return load_corpus(source, **options).num_rows


@pytest.mark.parametrize("name", CORPORA)
def test_a_wrong_folder_is_told_what_was_expected_and_where_to_get_it(tmp_path, name):
    write(tmp_path / "notes.txt", "Something else.")
    with pytest.raises(InputError, match=r"does not hold .* Expected .* Get it "):
        load_corpus(f"{name}:{tmp_path}")


def test_terms_are_found_by_the_rows_corpus():
    found = known_corpora(["merlin", "fce", "my-class", "fce"])
    assert [(corpus.name, corpus.restricted) for corpus in found] == [("fce", True), ("merlin", False)]


def test_fce_drops_nested_corrections_and_leaves_no_trace(tmp_path):
    marked = "A <NS><i>dream <NS><i>becames</i><c>become</c></NS></i><c>wish</c></NS>"
    marked += " for <NS><c>the</c></NS> me<NS><c>,</c></NS>!"
    write(tmp_path / "dataset/0100_2000_6/doc1.xml", corpora.fce_script("TR1", "Thai", marked, "Two."))
    (row,) = rows(f"fce:{tmp_path}")
    assert (row["text"], row["label"], row["author"]) == ("A dream becames for me!\nTwo.", "Thai", "fce:TR1")


def test_fce_is_whole_without_outliers_and_splits_as_the_paper_did(tmp_path):
    source = f"fce:{corpora.write_fce(tmp_path)}"
    assert sizes(source) == {"train": 18}
    assert sizes(source, protocol="paper") == {"train": 15, "test": 3}
    assert sizes(source, data_config="answers") == {"train": 36}


def test_fce_from_bea_joins_a_scripts_answers(tmp_path):
    data = load_corpus(f"fce:{corpora.write_fce_bea(tmp_path)}")
    assert data.num_rows == {"train": 12, "validation": 3, "test": 3}
    assert data["train"][0]["text"] == "\n".join(corpora.essay("fr", (1, question)) for question in (1, 2))
    assert set(data["test"]["label"]) == {"French", "German", "Spanish"}


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_builder_takes_the_archive_or_its_folder(tmp_path, kind):
    release = corpora.write_fce(tmp_path / "release")
    archive = shutil.make_archive(tmp_path / "downloads" / "fce", kind, release)
    assert rows(f"fce:{archive}") == rows(f"fce:{tmp_path / 'downloads'}") == rows(f"fce:{release}")


def test_an_archive_that_leaves_its_folder_is_refused(tmp_path):
    with tarfile.open(tmp_path / "fce.tar", "w") as archive:
        archive.add(write(tmp_path / "a.txt", "a"), "../a.txt")
    with pytest.raises(InputError, match="unsafe path"):
        load_corpus(f"fce:{tmp_path / 'fce.tar'}")


def test_merlins_languages_are_never_mixed(tmp_path, notes):
    corpora.write_merlin(tmp_path, languages=("german", "czech"))
    with pytest.raises(InputError, match=r"german, czech\. Choose one, as in --data-config german"):
        load_corpus(f"merlin:{tmp_path}")
    german = rows(f"merlin:{tmp_path}", data_config="german")
    assert german == rows(f"merlin:{tmp_path}/meta_ltext/german")
    assert Counter(row["label"] for row in german) == {"French": 6, "Polish": 6, "Russian": 6}
    assert (german[0]["text"], german[0]["proficiency"]) == (corpora.essay("French", 1), "B1")
    assert "skipped 6 text(s) whose L1 is not reported" in notes.text


@pytest.mark.parametrize("packaging", ["ldc", "2013", "2017"])
def test_toefl11_keeps_its_official_splits_and_never_takes_a_score_for_a_label(tmp_path, packaging):
    source = f"toefl11:{corpora.write_toefl11(tmp_path, packaging=packaging)}"
    data = load_corpus(source)
    assert data.num_rows == {"train": 24, "validation": 3, "test": 3}
    assert data["validation"]["label"][:] == ["Arabic", "German", "French"]
    assert set(data["test"]["label"]) == ({"Arabic", "German", "French"} if packaging == "ldc" else {None})
    first = data["train"][0]
    assert (first["id"], first["prompt"]) == (("00001", "P1") if packaging == "2017" else ("1", "P2"))
    assert (" ." in first["text"]) == (packaging == "2013")
    assert rows(source, data_config="tokenized")[0]["text"] == corpora.essay("ARA", 1)
    measured = load_documents([source], DataOptions(), "evaluate")
    assert measured["id"][:] == data["test" if packaging == "ldc" else "validation"]["id"][:]


def test_in_a_mix_each_corpus_takes_its_own_part_of_the_config(tmp_path):
    mix = [f"fce:{corpora.write_fce(tmp_path)}", f"pelic:{corpora.write_pelic(tmp_path)}"]
    found = rows(mix, data_config="answers,all-versions")
    assert Counter(row["corpus"] for row in found) == {"fce": 36, "pelic": 72}


def test_toefl11_with_a_missing_essay_is_refused(tmp_path):
    for file in corpora.write_toefl11(tmp_path).rglob("5.txt"):
        file.unlink()
    with pytest.raises(InputError, match=r"lacks 1 of its listed essays, such as 5\.txt"):
        load_corpus(f"toefl11:{tmp_path}")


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


FLAIRS = {
    "The Netherlands": "Dutch", "Czechia": "Czech", "Sverige": "Swedish", ":flag-de: Germany": "German",
    "Bavaria (Germany)": "German", "🇫🇷": "French", "Egypt": "Arabic", "India": "Hindi",
    "Scottish in Germany": None, "Croatia -> Austria": None, "Germany/Denmark": None, "Belgium": None,
    "Switzerland": None, "Catalonia (Spain)": None, "Georgia": None, ":flag-pl: Germany": None,
    "Croatia (Germany)": None, "South Korea": "Korean", "North Korea": None, "": None,
}  # fmt: skip


@pytest.mark.parametrize("flair", FLAIRS)
def test_only_a_flair_of_one_plain_country_gives_an_l1(flair):
    assert getattr(flair_country(flair), "language", None) == FLAIRS[flair]


def test_reddit_l21_finds_users_by_flair_and_then_all_their_posts(tmp_path):
    def post(key, author, body, flair=None, forum="europe", **more):
        return {
            "id": key,
            "author": author,
            "body": body,
            "author_flair_text": flair,
            "subreddit": forum,
            **more,
        }

    early = post("1", "ann", "&gt; quoted\nBefore [my flair](http://a.example)", forum="cats")
    corpora.write_dump(tmp_path / "RC_2020-01.zst", [early])
    comments = [
        early,
        post("2", "ann", "With flair", "Germany"),
        post("3", "ann", "[removed]"),
        post("4", "ann", "Gone later", _meta={"was_deleted_later": True}),
        post("5", "mover", "Here", "Spain"),
        post("6", "mover", "There", "France"),
        post("7", "fan", "A football flair", "Italy", forum="soccer"),
        post("8", "AutoModerator", "Rules", "Italy"),
        post("9", "[deleted]", "Who", "Italy"),
    ]
    corpora.write_dump(tmp_path / "europe_comments.zst", comments)
    submission = {"id": "1", "author": "ann", "title": "Title", "selftext": "Body", "created_utc": "1"}
    write(tmp_path / "RS_2020-01", json.dumps(submission) + '\n{"author": "ann", cut\n')
    found = rows(f"reddit-l2.1:{tmp_path}")
    assert [row["text"] for row in found] == ["Before my flair", "Title\nBody", "With flair"]
    assert {(row["author"], row["label"]) for row in found} == {("reddit:ann", "German")}


def test_lang8_reads_only_learners_of_english_and_counts_the_rest(tmp_path, notes):
    journals = [
        '["1","10","English,Japanese","Mandarin",["I goes\r home.","Bye\x0b"],[["I go home."]]]',
        '["2","11","English","Cantonese",["Hello."],[]]',
        '["3","12","Japanese","Korean",["Other."],[]]',
        '["4","13","English","Unknown",["Who."],[]]',
        '["5","14","English","Farsi",["Bad \\q escape."],[]]',
    ]
    (tmp_path / "lang-8-20111007-L1-v2.dat").write_bytes("\n".join(journals).encode())
    found = [(row["text"], row["label"], row["author"]) for row in rows(f"lang8:{tmp_path}")]
    assert found == [("I goes\nhome.\nBye", "Chinese", "lang8:10"), ("Hello.", "Cantonese", "lang8:11")]
    assert "skipped 1 line(s) that could not be read" in notes.text
    assert rows(f"lang8:{tmp_path}", data_config="varieties")[0]["label"] == "Mandarin"


@pytest.mark.parametrize("inside", ["", "entries.train"])
def test_lang8_without_l1s_is_refused_with_the_reason(tmp_path, inside):
    write(tmp_path / "entries.train", "0\t1\turl\t0\tA sentence .\n")
    with pytest.raises(InputError, match="does not give the L1"):
        load_corpus(f"lang8:{tmp_path / inside}")


def test_italki_keeps_its_overlapping_splits_and_warns(tmp_path, notes):
    corpora.write_italki(tmp_path)
    header = "document_id,author_id,L1,english_proficiency\n"
    write(tmp_path / "labels.test.csv", header)
    write(tmp_path / "labels.dev.csv", header + "100,1,french,3\n")
    data = load_corpus(f"italki:{tmp_path}")
    assert data.num_rows == {"train": 24, "validation": 1}
    assert (data["validation"][0]["id"], data["validation"][0]["label"]) == ("100#2", "French")
    assert "share 1 author(s) and 1 text(s)" in notes.text


def test_twitter11_cleans_tweets_and_joins_them_by_author(tmp_path):
    tweets = [("ann", "Japan", "@ben Hi https://t.example/a"), ("ben", "TEL", "Tea &amp; cake")]
    tweets += [("ann", "Japan", "RT @ben: Tea"), ("ann", "Japan", "Bye")]
    source = f"twitter11:{corpora.write_table(tmp_path / 't.csv', [('user', 'country', 'tweet'), *tweets])}"
    found = [(row["label"], row["text"]) for row in rows(source, label_column="country")]
    assert found == [("Japanese", "Hi\nBye"), ("Telugu", "Tea & cake")]
    assert sizes(source, label_column="country", data_config="posts") == {"train": 3}


def test_pelic_keeps_first_versions(tmp_path):
    source = f"pelic:{corpora.write_pelic(tmp_path)}"
    found = rows(source)
    assert [row["id"] for row in found] == [str(number) for number in range(1, 72, 2)]
    assert (found[0]["author"], found[0]["proficiency"]) == ("pelic:ab1", "4")
    assert sizes(source, data_config="all-versions") == {"train": 72}


def test_voice_follows_speakers_across_events_and_drops_foreign_speech(tmp_path):
    speakers = {"P1": ["ger-AT", "ger-DE"], "P2": ["eng-GY", "dut-NL"]}
    turns = [("P1", "we <emph>stress</emph>ing<pause/>it <foreign>genau</foreign>"), ("P2", "yes")]
    write(tmp_path / "EDcon1.xml", corpora.voice_event("EDcon1", speakers, turns))
    write(tmp_path / "LEint2.xml", corpora.voice_event("LEint2", speakers, [("P1", "again")]))
    assert [row["prompt"] for row in rows(f"voice:{tmp_path}")] == ["EDcon1", "LEint2"]
    (row,) = rows(f"voice:{tmp_path}", join_authors=True)
    assert (row["text"], row["label"], row["author"]) == ("we stressing it\nagain", "German", "voice:P1")
