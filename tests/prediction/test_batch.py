"""Sharded prediction: the same rows whatever the workers, kills and bad rows."""

import csv
import errno
import io
import json
import os
import socket
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest
from support.locks import held_elsewhere

from nativelang import Identifier
from nativelang.answers.verdict import FIELDS
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.prediction import shards as shard_writing
from nativelang.prediction.stream import in_batches
from nativelang.readers import Record

ROWS = [{"id": f"{n:03d}", "text": row["text"]} for n, row in enumerate(synthetic_rows(writers=8, seed=5))]


@pytest.fixture
def texts(tmp_path):
    path = tmp_path / "texts.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return path


@pytest.fixture(scope="module")
def expected(ngram_model):
    answers = Identifier.from_pretrained(ngram_model).predict([row["text"] for row in ROWS])
    return [
        {name: getattr(answer, name) for name in FIELDS} | {"id": row["id"]}
        for row, answer in zip(ROWS, answers, strict=True)
    ]


def read(path):
    return pq.read_table(path).to_pylist()


def fail_at_shard(monkeypatch, number, error):
    real = shard_writing.write_predictions

    def write(results, layout, path, overwrite):
        def failing():
            yield next(results)
            raise error

        real(failing() if path.stem.endswith(f"{number:06d}") else results, layout, path, overwrite)

    monkeypatch.setattr(shard_writing, "write_predictions", write)


@pytest.mark.parametrize(("workers", "shard_rows"), [(1, 1000), (1, 7), (2, 25)])
def test_workers_and_shard_size_change_no_row(
    cli, ngram_model, texts, expected, tmp_path, workers, shard_rows
):
    outcome = cli(
        "predict",
        ngram_model,
        texts,
        "--out",
        tmp_path / "out",
        "--workers",
        workers,
        "--shard-rows",
        shard_rows,
    )
    assert f"{sum(row['status'] == 'ok' for row in expected)} ok" in outcome.err
    assert read(tmp_path / "out") == expected
    assert (tmp_path / "out/_SUCCESS").exists()


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv", "tsv"])
def test_shards_join_into_one_file_and_leave_nothing_else(
    cli, ngram_model, texts, expected, tmp_path, suffix
):
    out = tmp_path / f"out.{suffix}"
    cli("predict", ngram_model, texts, "--out", out, "--workers", 1, "--shard-rows", 50)
    if suffix == "parquet":
        rows = read(out)
    elif suffix == "jsonl":
        rows = map(json.loads, out.read_text().splitlines())
    else:
        rows = csv.DictReader(
            out.read_text("utf-8-sig").splitlines(), delimiter="," if suffix == "csv" else "\t"
        )
    assert [(row["id"], row["label"] or None) for row in rows] == [
        (row["id"], row["label"]) for row in expected
    ]
    assert set(tmp_path.iterdir()) == {texts, out}
    assert "already exists" in cli("predict", ngram_model, texts, "--out", out, "--resume").err


def test_a_bad_or_oversized_row_gets_its_status_and_the_run_goes_on(cli, ngram_model, tmp_path):
    lines = [
        json.dumps(ROWS[0]),
        '{"text": broken',
        json.dumps({"text": "a " * 600_000}),
        json.dumps(ROWS[1]),
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    outcome = cli("predict", ngram_model, tmp_path / "in.jsonl", "--out", tmp_path / "out")
    assert [row["status"] for row in read(tmp_path / "out")] == ["ok", "empty", "too_long", "ok"]
    assert outcome.err.count("line 2") == 1


def test_a_full_disk_leaves_whole_shards_to_resume_from(
    cli, ngram_model, texts, expected, tmp_path, monkeypatch
):
    command = ("predict", ngram_model, texts, "--out", tmp_path / "out", "--workers", 1, "--shard-rows", 50)
    with monkeypatch.context() as patch:
        fail_at_shard(patch, 1, OSError(errno.ENOSPC, "No space left on device"))
        outcome = cli(*command)
    assert outcome.code == 2 and "The disk is full" in outcome.err
    assert read(tmp_path / "out") == expected[:50]
    assert not (tmp_path / "out/_SUCCESS").exists()

    fail_at_shard(monkeypatch, 0, AssertionError("a finished shard was made again"))
    assert cli(*command, "--resume").code == 0
    assert read(tmp_path / "out") == expected


@pytest.mark.parametrize("name", ["run-1.2", "labels.parquet"])
def test_a_closing_slash_names_a_folder(cli, ngram_model, texts, expected, tmp_path, name):
    cli("predict", ngram_model, texts, "--out", f"{tmp_path / name}/")
    assert read(tmp_path / name / "part-000000.parquet") == expected


def test_shards_inside_the_input_folder_are_not_read_back(cli, ngram_model, texts, expected, tmp_path):
    (day := tmp_path / "posts/day=1").mkdir(parents=True)
    texts.rename(day / "part-0.jsonl")
    (day / "_job.json").write_text('{"written by": "another tool"}')
    command = ("predict", ngram_model, day.parent, "--out", day.parent / "labels", "--resume")
    assert [cli(*command).code, cli(*command).code] == [0, 0]
    assert read(day.parent / "labels") == expected


def test_a_kill_while_joining_leaves_nothing_after_the_restart(cli, ngram_model, texts, expected, tmp_path):
    out = tmp_path / "out.parquet"
    command = ["predict", str(ngram_model), str(texts), "--out", str(out)]
    killed = (
        "import os, sys; from nativelang.cli.main import main; from nativelang.prediction import shards; "
        "shards.ShardFolder.join = lambda self, count, target: (target.write_text('half'), os._exit(9)); "
        "main(sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", killed, *command]).returncode == 9
    assert not out.exists()
    assert cli(*command).code == 0
    assert read(out) == expected
    assert set(tmp_path.iterdir()) == {texts, out}


def test_a_run_never_mixes_inputs_or_settings(cli, ngram_model, texts, tmp_path):
    command = ("predict", ngram_model, texts, "--out", tmp_path / "out", "--workers", 1, "--shard-rows", 50)
    cli(*command)
    assert "--overwrite" in cli(*command).err
    assert "differs in its settings" in cli(*command, "--resume", "--min-words", 3).err
    texts.write_text("".join(json.dumps(row) + "\n" for row in ROWS[:50]))
    assert "input has changed" in cli(*command, "--resume").err
    texts.write_text(json.dumps(ROWS[1]))
    assert "input has changed" in cli(*command, "--resume").err
    assert cli(*command, "--overwrite").code == 0
    assert [row["id"] for row in read(tmp_path / "out")] == ["001"]


def test_a_killed_run_leaves_no_worker_and_restarts_to_the_same_rows(
    cli, ngram_model, texts, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr("nativelang.storage.files._LOCK_SECONDS", 0)
    # The input is a pipe that stays open, so the run cannot finish before the kill.
    source, out = tmp_path / "pipe.jsonl", tmp_path / "out"
    lines = "".join(json.dumps(row) + "\n" for row in ROWS) * 10
    os.mkfifo(source)
    command = ["predict", str(ngram_model), str(source), "--out", str(out), "--shard-rows", "50"]
    command.append("--keep-all-words")  # or it would wait for the rows that shared passages are learnt from
    launched = [sys.executable, "-m", "nativelang", *command, "--workers", "2"]
    with subprocess.Popen(launched) as run, source.open("w") as pipe:
        pipe.write(lines)
        pipe.flush()
        while not (out / "part-000002.parquet").exists():
            assert run.poll() is None
            time.sleep(0.02)
        assert "Another run is writing" in cli(*command[:2], texts, "--out", out, "--overwrite").err
        workers = psutil.Process(run.pid).children()
        run.kill()
    assert len(workers) >= 2
    for worker in psutil.wait_procs(workers, timeout=3)[1]:
        assert worker.status() == psutil.STATUS_ZOMBIE

    source.unlink()
    source.write_text(lines)
    assert cli(*command, "--workers", 1).code == 0
    assert read(out) == expected * 10
    assert not [*out.rglob(".partial-*"), *out.rglob(".lock-*")]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_file_that_another_run_is_writing_is_refused(cli, ngram_model, texts, tmp_path, name):
    with held_elsewhere(tmp_path / name):
        assert "Another run is writing" in cli("predict", ngram_model, texts, "--out", tmp_path / name).err
    assert list(tmp_path.iterdir()) == [texts]


@pytest.mark.parametrize("flags", [[], ["--resume"]])
def test_a_restart_replaces_the_file_that_the_run_was_told_to(
    cli, ngram_model, texts, expected, tmp_path, monkeypatch, flags
):
    (out := tmp_path / "out.parquet").write_text("an earlier result")
    command = ("predict", ngram_model, texts, "--out", out, "--workers", 1, "--shard-rows", 50)
    with monkeypatch.context() as patch:
        fail_at_shard(patch, 1, KeyboardInterrupt())
        assert cli(*command, "--overwrite").code == 130
    fail_at_shard(monkeypatch, 0, AssertionError("a finished shard was made again"))
    assert cli(*command, *flags).code == 0
    assert read(out) == expected
    assert "already exists" in cli(*command, *flags).err


def test_a_file_that_appeared_after_the_interruption_is_kept(cli, ngram_model, texts, tmp_path, monkeypatch):
    command = ("predict", ngram_model, texts, "--out", out := tmp_path / "out.csv")
    fail_at_shard(monkeypatch, 0, KeyboardInterrupt())
    assert cli(*command, "--overwrite").code == 130
    out.write_text("newer work")
    assert "already exists" in cli(*command).err


def test_a_damaged_shard_is_made_again(cli, ngram_model, texts, expected, tmp_path):
    command = ("predict", ngram_model, texts, "--out", tmp_path / "out", "--resume")
    cli(*command)
    shard = tmp_path / "out/part-000000.parquet"
    shard.write_bytes(bytes(shard.stat().st_size))
    cli(*command)
    assert read(tmp_path / "out") == expected


def test_a_folder_needs_no_writable_parent(cli, ngram_model, texts, expected, tmp_path, monkeypatch):
    (out := tmp_path / "volume/out").mkdir(parents=True)
    before = out.parent.stat().st_mtime_ns
    monkeypatch.setattr(os, "access", lambda path, mode: path != out.parent)
    assert cli("predict", ngram_model, texts, "--out", out).code == 0
    assert read(out) == expected and out.parent.stat().st_mtime_ns == before


def test_batches_count_the_cells_beside_the_text():
    records = [Record({"text": "short"}, {"attachment": "a" * 10**6})] * 1000
    assert max(map(len, in_batches(records))) < 100


def test_two_machines_share_the_shards(ngram_model, texts, expected, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = (
        "-m accelerate.commands.launch --multi_gpu --num_machines 2 --num_processes 2 --mixed_precision no "
        f"--dynamo_backend no --main_process_ip 127.0.0.1 --main_process_port {port} --machine_rank"
    ).split()
    command = [
        "-m",
        "nativelang",
        "predict",
        ngram_model,
        texts,
        "--out",
        tmp_path / "out.parquet",
        "--shard-rows",
        "25",
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    machines = [subprocess.Popen([sys.executable, *launch, rank, *command], env=environment) for rank in "01"]
    try:
        assert [machine.wait(240) for machine in machines] == [0, 0]
    finally:
        for machine in machines:
            machine.terminate()
    assert read(tmp_path / "out.parquet") == expected


@pytest.mark.parametrize(
    "out", ["out.csv", "out.parquet", "out.jsonl", "out.xlsx", "out.json", "shards", None]
)
def test_a_column_or_a_problem_that_first_appears_late_is_kept(out, cli, ngram_model, tmp_path, monkeypatch):
    monkeypatch.setattr("nativelang.prediction.outputs._ROWS_PER_GROUP", 100)
    lines = [json.dumps({"text": "Too short.", "problem": "mine"})] * 250
    lines += [json.dumps({"text": "Too short.", "remark": "late"}), "{broken"]
    (data := tmp_path / "in.jsonl").write_text("\n".join(lines))
    monkeypatch.setattr("nativelang.prediction.batch.usable_cores", lambda: 1)
    flags = ("--out", tmp_path / out, "--shard-rows", 100) if out else ()
    outcome = cli("predict", ngram_model, data, "--keep-columns", *flags)
    readers = {".csv": pd.read_csv, ".xlsx": partial(pd.read_excel, engine="calamine"), ".json": pd.read_json}
    if out in (None, "out.jsonl"):
        table = pd.read_json(tmp_path / out if out else io.StringIO(outcome.out), lines=True)
    else:
        table = readers.get((tmp_path / out).suffix, pd.read_parquet)(tmp_path / out)
    assert len(table) == 252 and table["problem (input)"][0] == "mine"
    assert table["remark"][250] == "late" and "line 252" in table["problem"][251]
