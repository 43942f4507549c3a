from support.corpora import write
from support.loading import load

from nativelang import load_corpus

HEADER = """public_essay_id created_epoch created_timestamp public_prompt_id public_user_id user_prompt
essay_version_num is_first_version is_final_version language text wi_suspecttokens automarker_cefr_level
humannotator_cefr_level split"""
ROWS = [
    'e1|1|t|p1|u1|u1_p1|1|TRUE|FALSE|Spanish|"I goed.\nTo ""Rome""."||A2+|NA|NA',
    "e2|2|t|p1|u1|u1_p1|2|FALSE|TRUE|Spanish|I went.||B1|B1|train",
    "e3|3|t|p2|u2|u2_p2|1|TRUE|TRUE|Arabic|Once only.||NA|B2|dev",
    "e4|4|t|p2|u3|u3_p2|1|TRUE|TRUE|NA|No language.||B1|B1|train",
]


def test_write_and_improve_gives_first_versions_in_their_writers_splits(tmp_path):
    lines = "\n".join(["|".join(HEADER.split()), *ROWS]).replace("|", "\t")
    write(tmp_path / "whole-corpus/en-writeandimprove2024-corpus.tsv", lines)
    source = f"write-and-improve:{tmp_path}"
    (first,) = load(source)
    assert [first[field] for field in ("id", "text", "label", "author", "prompt", "proficiency")] == [
        "e1", 'I goed.\nTo "Rome".', "Spanish", "write-and-improve:u1", "p1", "A2+",
    ]  # fmt: skip
    assert load(source, "evaluate")["proficiency"][:] == [None]
    final = load_corpus(source, data_config="final-versions", proficiency_column="humannotator_cefr_level")
    assert (final["train"][0]["text"], final["validation"][0]["proficiency"]) == ("I went.", "B2")
