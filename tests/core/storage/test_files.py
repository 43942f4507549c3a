import pytest

from nativelang import InputError
from nativelang.core.storage.files import check_new_folder, new_file, new_folder, read_json, write_json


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
