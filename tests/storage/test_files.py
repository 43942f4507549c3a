import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.locks import held_elsewhere

from nativelang import Identifier, InputError
from nativelang.storage.files import (
    check_new_folder,
    checksum,
    locked,
    new_file,
    new_folder,
    read_json,
    write_json,
)


def fill(path, text, overwrite=False, fail=False):
    with new_folder(path, overwrite, "marker") as folder:
        (folder / "marker").write_text(text)
        if fail:
            raise RuntimeError


def test_a_failed_write_keeps_the_earlier_result_and_leaves_nothing_behind(tmp_path):
    fill(tmp_path / "out", "first")
    with pytest.raises(RuntimeError):
        fill(tmp_path / "out", "second", overwrite=True, fail=True)
    with pytest.raises(RuntimeError), new_file(tmp_path / "file") as partial:
        partial.write_text("half")
        raise RuntimeError
    assert (tmp_path / "out/marker").read_text() == "first"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_result_is_replaced_only_on_request(tmp_path):
    fill(tmp_path / "out", "first")
    with pytest.raises(InputError, match="--overwrite"):
        fill(tmp_path / "out", "second")
    fill(tmp_path / "out", "third", overwrite=True)
    assert (tmp_path / "out/marker").read_text() == "third"


def test_overwriting_deletes_only_the_files_that_we_wrote(ngram_model, tmp_path):
    model, out = Identifier.from_pretrained(ngram_model), tmp_path / "model"
    (out / "member").mkdir(parents=True)
    (out / "member/earlier.safetensors").touch()
    write_json(out / "nativelang.json", {"files": {"member/earlier.safetensors": 0}}, 1)
    (out / "notes/empty").mkdir(parents=True)
    (out / "notes/mine.txt").write_text("mine")
    (out / "link").symlink_to(tmp_path)
    model.save_pretrained(out, overwrite=True)
    assert (out / "notes/mine.txt").read_text() == "mine" and (out / "notes/empty").is_dir()
    assert (out / "link").readlink() == tmp_path and not (out / "member").exists()
    assert "mine" not in (out / "nativelang.json").read_text()


def test_a_folder_of_the_users_own_files_is_never_replaced(tmp_path):
    (tmp_path / "thesis.docx").write_text("years of work")
    with pytest.raises(InputError, match="holds other files"):
        fill(tmp_path, "model", overwrite=True)
    assert (tmp_path / "thesis.docx").exists()


def test_another_tools_metrics_do_not_make_a_folder_ours(tmp_path):
    (tmp_path / "metrics.json").write_text('{"accuracy": 1}')
    with pytest.raises(InputError, match="holds other files"):
        check_new_folder(tmp_path, True, "metrics.json")
    write_json(tmp_path / "metrics.json", {"accuracy": 1}, format_version=1)
    check_new_folder(tmp_path, True, "metrics.json")


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a writable folder"):
        fill(tmp_path / "file/out", "model")


def test_json_from_a_later_release_is_refused(tmp_path):
    write_json(tmp_path / "stored.json", {"a": 1}, format_version=2)
    assert read_json(tmp_path / "stored.json", newest_format=2) == {"a": 1}
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        read_json(tmp_path / "stored.json", newest_format=1)


def test_an_output_has_one_writer_whose_partial_file_the_other_leaves_alone(tmp_path):
    (partial := tmp_path / ".partial-out").mkdir()
    with held_elsewhere(tmp_path / "out"):
        with pytest.raises(InputError, match="Another run is writing"):
            fill(tmp_path / "out", "second")
        with pytest.raises(InputError, match="Another run is writing"):
            write_json(tmp_path / "out", {}, 1)
    assert partial.exists()


def test_a_run_keeps_its_lock_after_writing_its_result(tmp_path):
    with locked(tmp_path / "out"):
        fill(tmp_path / "out", "first")
        assert (tmp_path / ".lock-out").exists()
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


def test_the_next_writer_clears_what_a_killed_one_left(tmp_path):
    killed = """
import os, pathlib
from nativelang.storage.files import new_file, new_folder
from nativelang.prediction.workbook import new_workbook
with new_folder(pathlib.Path("out"), False, "marker") as folder, new_file(pathlib.Path("book")) as path:
    with new_workbook(path) as book:
        book.add_worksheet().write(0, 0, "private")
        (folder / "half").touch()
        os._exit(9)
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path, env=environment).returncode == 9
    fill(tmp_path / "out", "whole")
    write_json(tmp_path / "book", {}, 1)
    assert {path.name for path in tmp_path.rglob("*")} == {"out", "marker", "book"}


@pytest.mark.parametrize("umask", [0o022, 0o007, 0o077])
def test_every_file_follows_the_umask(ngram_model, tmp_path, umask):
    before = os.umask(umask)
    try:
        Identifier.from_pretrained(ngram_model).save_pretrained(tmp_path / "model")
        with new_file(tmp_path / "file") as partial:
            partial.touch(0o600)
    finally:
        os.umask(before)
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o777 & ~umask), (False, 0o666 & ~umask)}


def test_weights_that_may_not_be_read_are_not_called_damaged(ngram_model, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).suffix != ".safetensors")
    with pytest.raises(InputError, match=r"safetensors may not be read.*chmod"):
        Identifier.from_pretrained(ngram_model)


def test_a_mounted_folder_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "is_mount", lambda path: path == tmp_path)
    with pytest.raises(InputError, match="a new one inside it"):
        check_new_folder(tmp_path, False, "marker")


@pytest.mark.parametrize(("name", "same"), [("config.json", True), ("model.safetensors", False)])
def test_a_checksum_passes_over_line_ends_only_in_text(tmp_path, name, same):
    (path := tmp_path / name).write_bytes(b"{\n}\n")
    before = checksum(path)
    path.write_bytes(b"{\r\n}\r\n")
    assert (checksum(path) == before) is same
