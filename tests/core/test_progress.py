"""Progress never runs into a note, on a terminal or in a log."""

import io
import sys

import pytest

from nativelang.cli.main import guarded
from nativelang.core import progress
from nativelang.core.errors import InputError


def test_a_log_gets_whole_lines_with_the_time_left(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])

    def work():
        for items in (range(2000), iter(range(2000))):
            for item in progress.track(items, "Reading"):
                now[0] += 60 * (item == 1499)

    guarded(work)
    assert (
        capsys.readouterr().err == "Reading: 1,500 of 2,000, about 20 seconds left.\nReading: 1,500 so far.\n"
    )


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_the_bar_of_a_slow_data_step(cli, learners_csv, tmp_path, monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr("nativelang.dataset_scripts.prepare.steps._SLOW_BYTES", 0)
    data = tmp_path / "uncached.csv"
    data.write_text(learners_csv.read_text(encoding="utf-8") + "\n" * (1 + terminal), encoding="utf-8")
    assert cli("audit", data).code == 0
    assert ("Cleaning" in stream.getvalue()) == terminal


def test_an_error_does_not_follow_a_bar_on_its_line(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)

    def work():
        bar = progress.track(range(3), "Reading")
        steps = iter(bar)
        next(steps)
        bar.refresh()
        raise InputError("Stop.")

    assert guarded(work) == 2
    line = terminal.getvalue().split("\n")[0]
    assert "Reading" in line
    assert line.split("\r")[-1] == "nativelang: error: Stop."
