import re
from collections import Counter

from nativelang import Identifier
from nativelang.dataset_scripts.synthetic import synthetic_rows


def test_the_generator_is_seeded_and_plants_its_errors():
    rows = synthetic_rows()
    assert rows == synthetic_rows()
    assert not {row["author"] for row in rows} & {row["author"] for row in synthetic_rows(seed=1)}
    articles = Counter()
    for row in rows:
        articles[row["label"]] += len(re.findall(r"\b(the|a)\b", row["text"]))
    assert articles.pop("Russian") < 0.6 * min(articles.values())


def test_the_demo_shows_the_shipped_model_and_trains_its_own(cli, tmp_path):
    outcome = cli("demo", "--out", tmp_path / "demo")
    assert outcome.code == 0
    assert "The ready model learner says:\nFirst language: probably German." in outcome.out
    assert "near chance on fluent writers" in outcome.out
    assert "on that text: First language: probably German." in outcome.out
    assert "on synthetic text: accuracy" in outcome.out
    assert len(Identifier.from_pretrained(tmp_path / "demo/ngram").labels) == 5
