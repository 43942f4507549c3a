"""A full disk gives one line, whichever library meets it."""

import gc
import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import torch
from safetensors import SafetensorError
from support.fixtures import write_csv

from nativelang.cli.main import guarded
from nativelang.prediction.workbook import new_workbook

FULL = Path("/dev/full")
pytestmark = pytest.mark.skipif(not FULL.exists(), reason="needs a device that is always full")


def write_plainly():
    FULL.write_text("text")


def save_a_checkpoint():
    torch.save(torch.zeros(100_000), FULL)


def save_weights():
    # safetensors renames a file onto its target, so it must not be given the device itself.
    raise SafetensorError("Error while serializing: I/O error: No space left on device (os error 28)")


def write_inside_another_library():
    try:
        write_plainly()
    except OSError as error:
        raise RuntimeError("An error occurred while generating the dataset") from error


def save_a_workbook():
    with TemporaryDirectory() as folder, new_workbook(path := Path(folder, "full.xlsx")) as book:
        path.symlink_to(FULL)
        for sheet in (book.add_worksheet(), book.add_worksheet()):
            for number in range(5000):
                sheet.write(number, 0, number)


@pytest.mark.parametrize(
    "write", [write_plainly, save_a_checkpoint, save_weights, write_inside_another_library, save_a_workbook]
)
def test_a_full_disk_gives_one_line(write, capsys, monkeypatch):
    ignored = []
    gc.collect()
    monkeypatch.setattr(sys, "unraisablehook", ignored.append)
    assert guarded(write) == 2
    gc.collect()
    (line,) = capsys.readouterr().err.splitlines()
    assert "The disk is full" in line
    assert not ignored


def test_another_failure_is_not_taken_for_a_full_disk():
    with pytest.raises(ZeroDivisionError):
        guarded(lambda: 1 // 0)


@pytest.mark.parametrize("limit", [1000, 60_000])
@pytest.mark.parametrize("command", ["train", "export"])
def test_a_limit_on_the_size_of_files_gives_one_line(cli, learners, tmp_path, command, limit):
    data = write_csv(tmp_path / "data.csv", learners.to_list()[:: 1 if command == "export" else 3])
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        outcome = cli(command, data, "--out", tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert outcome.code == 2 and "ulimit -f" in outcome.err.splitlines()[-1]
    assert {path.name for path in tmp_path.iterdir()} <= {"data.csv", "out.work"}
