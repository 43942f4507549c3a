"""`predict --ray` gives the rows of a local run."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.fixtures import write_csv

from nativelang.readers import Columns, read_handed_in

# Ray reads these on import. With the last it keeps to loopback, and looks for no other address of its own.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
ray = pytest.importorskip("ray")

from nativelang.prediction.on_ray import _parts  # noqa: E402


@pytest.fixture
def inputs(new_learners, tmp_path, monkeypatch):
    """Tables with no ids. Only its first rows show which column of the Parquet file is the text."""
    monkeypatch.chdir(tmp_path)
    texts, folder = new_learners[:]["text"], tmp_path / "texts"
    folder.mkdir()
    swapped = {"Writing": texts + ["-"] * 80, "Other": ["-"] * 80 + texts}
    pq.write_table(pa.table(swapped), folder / "a.parquet", row_group_size=7)
    write_csv(folder / "b.csv", [{"text": text} for text in texts])
    (folder / "c.jsonl").write_text(f"{json.dumps({'text': texts[0]})}\n{{broken\n")
    (folder / "d.jsonl").touch()
    return folder.relative_to(tmp_path)


@pytest.mark.parametrize(("name", "count"), [(".", 11), ("a.parquet", 8), ("b.csv", 1)])
def test_the_parts_of_an_input_hold_its_records(inputs, name, count):
    parts = _parts(inputs / name, rows=20)
    assert len(parts) == count
    records = [record for part in parts for record in part.records(Columns())]
    assert records == list(read_handed_in([inputs / name], Columns()))


@pytest.mark.parametrize("flags", [["-"], ["fce"], ["texts", "--split", "test"], ["texts", "--by-author"]])
def test_an_input_that_the_nodes_cannot_divide_is_refused(cli, inputs, ngram_model, flags):
    outcome = cli("predict", ngram_model, *flags, "--out", "labels/", "--ray", "127.0.0.1:1")
    assert outcome.code == 2 and "--ray" in outcome.err and "No Ray cluster" not in outcome.err


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    """Two nodes of one core each."""
    from ray.cluster_utils import Cluster

    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))  # Ray keeps its token there
    # Even with the dashboard and the usage statistics off, that process would ask which cloud it is on.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    cluster = Cluster()
    try:
        cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False, no_monitor=True)
        yield cluster, cluster.add_node(node_ip_address="127.0.0.1")
    finally:
        cluster.shutdown()


def labelling_worker(node):
    [raylet] = node.all_processes["raylet"]
    workers = psutil.Process(raylet.process.pid).children()
    return next((worker for worker in workers if "_label" in " ".join(worker.cmdline())), None)


@pytest.mark.slow
def test_two_nodes_give_the_local_rows_though_a_worker_and_then_a_node_is_killed(
    cli, cluster, inputs, ngram_model, tmp_path
):
    cluster, second = cluster
    words = ["predict", os.path.relpath(ngram_model), inputs, "--keep-columns", "--shard-rows", "2"]
    assert cli(*words, "--out", "local.parquet", "--workers", 1).code == 0
    command = [sys.executable, "-m", "nativelang", *words, "--ray", cluster.address]
    with subprocess.Popen([*command, "--out", "labels/"]) as run:
        while not (any(tmp_path.glob("labels/part-*")) and (worker := labelling_worker(second))):
            assert run.poll() is None, "the second node never labelled"
            time.sleep(0.01)
        worker.send_signal(signal.SIGKILL)
        while (labelling_worker(second) or worker) == worker:
            assert run.poll() is None, "the killed worker was not replaced"
            time.sleep(0.01)
        cluster.remove_node(second, allow_graceful=False)
    assert run.returncode == 0
    assert pq.read_table("labels").equals(pq.read_table("local.parquet"))
    assert "--ray" in cli(*words, "--out", "labels/", "--resume").err

    (inputs / "e.parquet").write_text("PAR1 and no more")
    failed = subprocess.run([*command, "--out", "joined.csv"], capture_output=True, text=True)
    assert failed.returncode == 2 and "e.parquet" in failed.stderr and "Traceback" not in failed.stderr
    (inputs / "e.parquet").unlink()
    subprocess.run([*command, "--out", "joined.csv"], check=True)
    assert cli(*words, "--out", "local.csv", "--workers", 1).code == 0
    assert (tmp_path / "joined.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
