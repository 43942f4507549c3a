"""Each of our own parsers gives a result or an InputError for damaged input, and never another error."""

import gzip
import io
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import corpora
from support.damage import check_survives
from support.score_tables import table_of
from support.user_files import CSV, LIBREOFFICE, OBJECTS, delimited, rezipped, zipped

from nativelang import InputError
from nativelang.analysis.error_annotations import _bea_answers, _xml_answers, read_m2
from nativelang.core.documents import from_rows
from nativelang.dataset_scripts.archives import unpack
from nativelang.dataset_scripts.corpora.catalog import CORPORA
from nativelang.dataset_scripts.prepare.labelling import read_rules
from nativelang.identifier import Identifier
from nativelang.metrics.score_files import write_scores
from nativelang.metrics.score_loading import load_scores
from nativelang.readers import Columns, read_handed_in
from nativelang.recipes.recipe import read_recipe
from nativelang.splits.folds import read_folds, write_folds

TESTS = Path(__file__).parent
OFFICE = {path.name: path.read_bytes() for path in sorted(LIBREOFFICE.iterdir())}
LINES = "".join(json.dumps(row | {"meta": {"level": 3}}) + "\n" for row in OBJECTS).encode()


def parquet():
    names = json.dumps({"info": {"features": {"level": {"names": ["low", "high"]}}}})
    table = pa.Table.from_pylist([row | {"level": 1} for row in OBJECTS], metadata={"huggingface": names})
    pq.write_table(table, buffer := io.BytesIO(), compression="none", store_schema=True)
    return buffer.getvalue()


HANDED_IN = OFFICE | {
    "class.csv": CSV.encode(),
    "class.txt": delimited(separator="\t").encode("utf-16"),
    "class.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "class.jsonl": LINES,
    "class.json": json.dumps({"columns": ["id", "text"], "data": [[1, "One."], [2, "Two."]]}).encode(),
    "columns.json": json.dumps({"id": {"0": 1, "1": 2}, "text": {"0": "One.", "1": "Two."}}).encode(),
    "class.parquet": parquet(),
    "moodle.zip": zipped(
        {
            "essays/Zoë A_1_assignsubmission_file/essay.docx": OFFICE["essay.docx"],
            "essays/Ben B_2_assignsubmission_onlinetext/onlinetext.html": "<p>My town</p>",
        }
    ),
    "canvas.zip": zipped({f"essays/{name}_LATE_1_234_essay.txt": "My town" for name in ("ann", "ben")}),
    "classroom.zip": zipped({f"essays/{name} - My town.txt": "My town" for name in ("Ann", "Ben")}),
}
del HANDED_IN["tracked.rtf"]  # is refused when whole


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", HANDED_IN)
def test_files_of_texts(name, tmp_path):
    path = written(tmp_path / name, HANDED_IN[name])
    starts_a_process = path.suffix in (".pdf", ".rtf", ".xlsx", ".xls", ".ods")
    check_survives(lambda: list(read_handed_in([path], Columns())), [path], 6 if starts_a_process else 40)


@pytest.mark.parametrize("encoding", [b"UTD-8", b"Big5"])
def test_xml_in_an_unknown_encoding(encoding, tmp_path):
    path = written(tmp_path / "essay.odt", rezipped(OFFICE["essay.odt"], b"UTF-8", encoding))
    with pytest.raises(InputError, match="damaged"):
        list(read_handed_in([path], Columns()))


def test_m2(tmp_path):
    edits = (
        "A 1 2|||R:VERB|||go||went|||REQUIRED|||-NONE-|||0\nA -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||1"
    )
    path = written(tmp_path / "essay.m2", f"S I goes home .\n{edits}\n\n" * 2)
    check_survives(lambda: read_m2(path), [path], 200)
    with pytest.raises(InputError, match="line 2"):  # a pattern that tried every split would never end
        read_m2(written(path, "S a\nA 0 1" + "|||a" * 50_000))


def test_the_error_annotation_of_fce(tmp_path):
    marked = 'I <NS type="RV"><i>goes</i><c>go</c></NS> home.'
    xml = written(tmp_path / "doc1.xml", corpora.fce_script("TR1*0100*2000*01", "German", marked))
    answer = {"id": "TR1", "text": "I goes.", "edits": [[0, [[2, 6, "go", "RV"]]]]}
    bea = written(tmp_path / "fce.train.json", json.dumps(answer))
    check_survives(lambda: [*_xml_answers(xml), *_bea_answers(bea)], [xml, bea], 200)


def test_rules_for_labels(tmp_path):
    path = written(tmp_path / "labels.txt", "# Rules\nMandarin=Chinese # 12 texts\nde, fr=drop\n*=keep\n")
    check_survives(lambda: read_rules([str(path)]), [path], 100)


RECIPES = {
    "table": """
source: "B"
metrics: [accuracy]
defaults: {train: {corpus: fce, labels: [de, fr]}, folds: 2, seeds: 2, mask: true, data: {min_words: 5}}
columns: [{name: "C", retype: html}]
rows:
- {name: "D {penalty}", grid: {penalty: [1, 2]}, published: {C: [0.5, {macro_f1: 0.4}]}}
- {name: "E", method: stack, options: {members: [ngram, svm]}, leak: "F", leak_free: {seed: 1}}
- {name: "G", search: {penalty: ["0.1", "1"]}, target: test, adapt: shift, target_mix: {de: 0.6}}
""",
    "matrix": 'matrix: {corpora: {A: fce, B: {corpus: "pelic"}}, labels: [de, fr]}\nagainst: "A"',
    "curve": 'curve: {writers: [10, all]}\ncolumns: {name: "C", train: fce}\nrows: [{name: "D"}]',
}


@pytest.mark.parametrize("name", RECIPES)
def test_recipes(name, tmp_path):
    path = written(tmp_path / "recipe.yaml", f"format_version: 2\ntitle: A\n{RECIPES[name]}")
    check_survives(lambda: read_recipe(path), [path], 50)


def test_scores(tmp_path):
    ours, theirs = tmp_path / "scores.parquet", tmp_path / "scores.csv"
    write_scores(table_of(np.zeros((2, 4)), id=["1", "2"]), ours)
    written(theirs, "id,label,fold,words,German,French\ne1,de,0,9,0.7,0.3\ne2,fr,1,9,0.2,0.8\n")
    check_survives(lambda: [load_scores(ours), load_scores(theirs)], [ours, theirs], 100)


def test_folds(tmp_path):
    documents = from_rows({"id": id, "corpus": "essays", "author": id} for id in "abc")
    write_folds(documents, np.arange(3), path := tmp_path / "folds.json")
    check_survives(lambda: read_folds(documents, path), [path], 60)


def test_a_model_without_checksums(tmp_path):
    model = shutil.copytree(TESTS / "compatibility/format-1/models/ngram", tmp_path / "model")
    text = corpora.essay("German", 0)
    check_survives(lambda: Identifier.from_pretrained(model).predict([text]), [model / "nativelang.json"], 60)


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_archives_of_corpora(kind, tmp_path):
    path = written(tmp_path / f"corpus.{kind}", zipped({"essays/é.txt": "My town"}))
    if kind != "zip":
        with tarfile.open(path, "w:gz") as archive:
            archive.add(written(tmp_path / "1.txt", "My town"), "essays/1.txt")
    check_survives(lambda: unpack(path), [path], 40)


WRITERS = {
    "fce": corpora.write_fce,
    "fce bea": corpora.write_fce_bea,
    "merlin": corpora.write_merlin,
    "toefl11": corpora.write_toefl11,
    "reddit-l2": corpora.write_reddit_l2,
    "reddit-l2.1": corpora.write_reddit_dumps,
    "lang8": corpora.write_lang8,
    "italki": corpora.write_italki,
    "twitter11": corpora.write_twitter11,
    "pelic": corpora.write_pelic,
    "voice": corpora.write_voice,
    "europarl": corpora.write_europarl,
}


@pytest.mark.parametrize("name", WRITERS)
def test_corpora(name, tmp_path):
    WRITERS[name](tmp_path, writers=1)
    builder = CORPORA[name.split()[0]].open(tmp_path, None, Columns())
    check_survives(lambda: list(builder._generate_tables()), builder.files, 30)
