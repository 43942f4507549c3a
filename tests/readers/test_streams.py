import ast
import json
import re

import pytest
from support.corpora import write
from support.user_files import OBJECTS, fields, read

from nativelang import InputError
from nativelang.core import limits
from nativelang.readers import objects
from nativelang.readers.columns import Columns
from nativelang.readers.documents import read_document
from nativelang.readers.records import read_records
from nativelang.readers.streams import zstd


def test_a_windows_byte_after_a_long_plain_start_names_the_flag_that_reads_it(tmp_path):
    content = ("text,l1\n" + f"{'a' * 1000},de\n" * 300 + "café,fr\n").encode("cp1252")
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path, "late.csv", content)
    assert read(tmp_path, "late.csv", content, encoding="cp1252")[-1].document["text"] == "café"


@pytest.mark.parametrize(("text", "encoding"), [("I’m late", "cp932"), ("I live in Łódź", "cp1250")])
def test_a_guessed_code_page_is_named_with_a_word_as_it_was_read(tmp_path, notes, text, encoding):
    (record,) = read(tmp_path, "a.csv", f"text,l1\n{ESSAY.strip()} {text},de\n".encode(encoding))
    assumed, word = re.search(r"Assumed (\S+), .* such as (.+)\. If .*--encoding", notes.text).groups()
    assert ast.literal_eval(word) in record.document["text"]
    assert record.document["text"].endswith(text.encode(encoding).decode(assumed))


@pytest.mark.parametrize(("text", "encoding"), [("Привет", "windows-1251"), ("Łódź", "iso-8859-2")])
def test_a_declared_encoding_wins_without_a_warning(tmp_path, notes, text, encoding):
    page = f'<meta charset="{encoding}"><p>{ESSAY}{text}'.encode(encoding)
    assert read(tmp_path, "a.html", page, False)[0].document["text"].endswith(text)
    assert "--encoding" not in notes.text


@pytest.mark.parametrize("filler", [0, 300])
@pytest.mark.parametrize("line", [b"%s,de\n", b'{"text": "%s"}\n'], ids=["csv", "jsonl"])
def test_invalid_bytes_in_a_file_said_to_be_utf_8_spoil_only_their_own_row(tmp_path, filler, line):
    texts = [b"bad \xff\xfe\xe2\x80\xc3", *[b"a" * 1000] * filler, "café".encode(), b"late \xf0\x9f"]
    name, header = ("a.csv", b"text,l1\n") if b"de" in line else ("a.jsonl", b"")
    texts.append("it’s".encode())
    records = read(tmp_path, name, header + b"".join(line % text for text in texts), False, encoding="utf-8")
    found = [record.document["text"] for record in records]
    assert (len(found), found[-3], found[-1]) == (len(texts), "café", "it’s")


def test_windows_text_that_is_also_valid_utf_8_stays_windows(tmp_path):
    assert fields(read(tmp_path, "a.txt", "„Spaß“ für".encode("cp1252"), False), "text") == [["„Spaß“ für"]]


def test_a_long_packed_file_that_is_cut_short_is_called_damaged(tmp_path):
    with pytest.raises(InputError, match="is damaged"):
        read(tmp_path, "a.csv.zst", zstd.compress(b"text,l1\n" + (b"a" * 1000 + b",de\n") * 2000)[:-5])


def test_sizes_past_the_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 1000)
    monkeypatch.setattr(objects, "MAX_DOCUMENT_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 500)
    with pytest.raises(InputError, match="1,000 times its size"):
        read(tmp_path, "a.csv.zst", zstd.compress(b"text,l1\n" * 100_000))
    with pytest.raises(InputError, match="Save it as JSON lines"):
        read(tmp_path, "a.json", json.dumps(OBJECTS))
    with pytest.raises(InputError, match="a line of over 500"):
        read(tmp_path, "a.csv", "a" * 600)


ESSAY = "I don't know why the trains stop on Sundays.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["I’m here.", "A café here.", ESSAY + "It’s so."], ids=len)
@pytest.mark.parametrize("newline", ["\n", "\r"])
def test_one_character_beyond_ascii_is_read_right(tmp_path, text, encoding, newline):
    (tmp_path / "a.txt").write_text(text, encoding, newline=newline)
    assert read_document(tmp_path / "a.txt") == text


def test_utf_8_after_a_long_plain_start_is_read_without_a_warning(tmp_path, notes):
    (tmp_path / "a.txt").write_text(ESSAY * 8000 + "café", "utf-8")
    assert read_document(tmp_path / "a.txt").endswith("café") and not notes.text


def test_mac_roman_is_found(tmp_path):
    text = "José isn’t at home, and I don’t know why."
    assert fields(read(tmp_path, "a.txt", text.encode("mac-roman"), False), "text") == [[text]]


def test_a_named_encoding_reaches_tables_and_folders(tmp_path):
    (record,) = read(tmp_path, "a.csv", "text,l1\nIn Москва,ru\n".encode("cp1251"), encoding="cp1251")
    assert record.document["text"] == "In Москва"
    (tmp_path / "a.txt").write_text("In Łódź", "cp1250")
    assert fields(read_records(tmp_path, Columns(encoding="cp1250"), False), "text") == [["In Łódź"]]


@pytest.mark.parametrize(
    ("name", "message"),
    [("klingon", "no encoding 'klingon'"), ("hex", "no encoding 'hex'"), ("utf-16", "Check --encoding")],
)
def test_a_wrong_encoding_is_refused_in_one_line(tmp_path, cli, name, message):
    write(tmp_path / "a.csv", "text,l1\nab,de\n")
    refused = cli("train", tmp_path / "a.csv", "--encoding", name, "--out", tmp_path / "model")
    assert refused.code == 2 and message in refused.err and refused.err.count("\n") == 1
