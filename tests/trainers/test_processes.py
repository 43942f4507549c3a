import os
import subprocess
import sys

import numpy as np
import pytest
from accelerate.utils.other import get_free_port
from support import process_checks
from support.process_checks import CHECKS, ROOT, make_inputs

from nativelang.cli.main import main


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


def test_a_mistake_under_devices_is_one_line_and_exit_code_2(tmp_path, capfd):
    assert main(["train", "data.csv", "--out", tmp_path / "out", "--method", "nothing", "--devices", 2]) == 2
    err = capfd.readouterr().err
    assert "Launching 2 processes" in err
    assert err.count("There is no method 'nothing'") == 1
    assert len(err.splitlines()) == 2
