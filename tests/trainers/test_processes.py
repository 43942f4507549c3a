import json
import os
import subprocess
import sys

import numpy as np
import pytest
from accelerate.utils.other import get_free_port
from support import process_checks
from support.fixtures import write_csv
from support.neural import few_learners
from support.process_checks import CHECKS, ROOT, make_inputs
from transformers import pipeline

from nativelang.cli.main import main
from nativelang.metrics.score_files import read_scores


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    """The folder of a real run by two launchers, which act as two machines, with the file that we ship."""
    folder = tmp_path_factory.mktemp("launch")
    make_inputs(folder)
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests"), "CUDA_VISIBLE_DEVICES": ""}
    if sys.platform == "linux":
        environment["GLOO_SOCKET_IFNAME"] = "lo"
    command = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--config_file",
        ROOT / "accelerate_config.yaml",
    ]
    command += f"--num_machines 2 --main_process_ip 127.0.0.1 --main_process_port {get_free_port()}".split()
    with (folder / "output.txt").open("w") as output:
        launchers = [
            subprocess.Popen(
                [*command, "--machine_rank", rank, "--module", process_checks.__name__, folder],
                env=environment,
                stdout=output,
                stderr=output,
            )
            for rank in "01"
        ]
    try:
        codes = [launcher.wait(timeout=900) for launcher in launchers]
    finally:
        for launcher in launchers:
            launcher.terminate()
    assert codes == [0, 0], (folder / "output.txt").read_text()
    return folder


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_two_processes_give_the_numbers_and_row_order_of_one(check, launched, tmp_path):
    expected = check(launched, tmp_path / "out")
    for process in (0, 1):
        found = np.load(launched / f"process-{process}-of-2.npz")[check.__name__]
        np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize("processes", [1, 2])
def test_the_route_from_a_script_through_its_logits_and_a_stack_to_the_hub(
    processes, launched, cli, hub, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    bert = launched / "train_cls_script" if processes == 2 else tmp_path / "bert"
    if processes == 1:
        process_checks.train_cls_script(launched, bert)
    test = write_csv(tmp_path / "test.csv", few_learners(seed=1).to_list())
    assert cli("evaluate", bert, test, "--out", "bert-test").code == 0
    for method in ("svm", "ngram"):  # the second holds out every writer in turn, and the others only some
        assert cli("train", launched / "data.csv", "--method", method, "--out", method).code == 0
        assert cli("evaluate", method, test, "--out", f"{method}-test").code == 0

    learning = [f"{model}.work/validation.parquet" for model in (bert, "svm", "ngram")]
    results = ["bert-test", "svm-test", "ngram-test"]
    stacked = cli("stack", *learning, "--test", *results, "--out", "stack")
    assert stacked.code == 0 and "member svm-test: accuracy" in stacked.out
    own = [json.loads((tmp_path / name / "metrics.json").read_text()) for name in ["stack", *results]]
    assert own[0]["members"] == [
        {"name": name, "accuracy": metrics["accuracy"], "macro_f1": pytest.approx(metrics["macro_f1"])}
        for name, metrics in zip(results, own[1:], strict=True)
    ]
    assert "svm-test" in (tmp_path / "stack/report.html").read_text()
    assert cli("compare", "stack", *results).code == 0

    assert cli("push", bert, "tester/l1").code == 0
    classify = pipeline("text-classification", "tester/l1", top_k=None, function_to_apply="none")
    logits = {row["label"]: row["score"] for row in classify([few_learners(seed=1)[0]["text"]])[0]}
    scores = read_scores(tmp_path / "bert-test/scores.parquet")
    np.testing.assert_allclose(scores.raw[0], [logits[label] for label in scores.labels], atol=1e-4)


def test_a_mistake_under_devices_is_one_line_and_exit_code_2(tmp_path, capfd):
    assert main(["train", "data.csv", "--out", tmp_path / "out", "--method", "nothing", "--devices", 2]) == 2
    err = capfd.readouterr().err
    assert "Launching 2 processes" in err
    assert err.count("There is no method 'nothing'") == 1
    assert len(err.splitlines()) == 2
