import json
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support.fixtures import write_csv
from support.neural import few_learners, killed_after, run_script

from nativelang import Identifier
from nativelang.methods.registry import METHODS
from nativelang.metrics.score_files import read_scores
from nativelang.trainers import train_cls


@pytest.fixture
def script(bert, learners_csv, tmp_path, capsys):
    def run(*flags):
        base = ["--data", learners_csv, "--model", bert, "--output_dir", tmp_path / "model"]
        return run_script("train_cls", [*base, "--set", "batch_size=64", *flags]), *capsys.readouterr()

    return run


def test_a_fold_gets_the_scores_that_cv_gives_it(script, cli, bert, learners_csv, tmp_path):
    options = ["--method", "classifier", "--model", bert, "--set", "epochs=1", "--set", "batch_size=64"]
    outcome = cli("cv", learners_csv, "--out", tmp_path / "cv", "--fold", 1, *options)
    assert outcome.code == 0
    assert "{" not in outcome.out + outcome.err
    assert "LOAD REPORT" not in outcome.err
    assert script("--folds-file", tmp_path / "cv/folds.json", "--fold", 1, "--num_train_epochs", 1)[0] == 0
    expected, ours = (
        read_scores(tmp_path / "cv/scores.parquet"),
        read_scores(tmp_path / "model.work/fold.parquet"),
    )
    assert (ours.column("id"), ours.folds_digest) == (expected.column("id"), expected.folds_digest)
    np.testing.assert_allclose(ours.scores, expected.scores, atol=1e-5)
    raw = read_scores(tmp_path / "model.work/fold-raw.parquet")
    assert (raw.kind, raw.top_labels()) == ("logit", ours.top_labels())


def test_without_a_folder_the_model_goes_under_runs(bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        run_script(
            "train_cls", ["--data", "imitated:", "--max-per-label", 3, "--model", bert, "--max_steps", 1]
        )
        == 0
    )
    assert (tmp_path / "runs/classifier/nativelang.json").is_file()


def test_an_edited_copy_of_a_script_trains_its_own_class(bert, learners_csv, tmp_path):
    source, copy = Path(train_cls.__file__).read_text(), tmp_path / "mine.py"
    copy.write_text(source.replace("problem_type=", "classifier_dropout=0.25, problem_type="))
    flags = ["", "--data", learners_csv, "--model", bert, "--output_dir", tmp_path / "out", "--max_steps", 1]
    with mock.patch("sys.argv", flags), mock.patch.dict(METHODS), pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(copy), run_name="__main__")
    assert Identifier.from_pretrained(tmp_path / "out").method.model.config.classifier_dropout == 0.25


@pytest.mark.parametrize("name", ["train_dann", "train_distil", "train_lm"])
def test_each_script_trains_its_method(name, bert, tmp_path):
    data = write_csv(tmp_path / "data.csv", few_learners())
    flags = ["--data", data, "--target", data, "--model", bert, "--out", tmp_path / "out", "--max_steps", 1]
    assert run_script(name, flags) == 0
    assert type(Identifier.from_pretrained(tmp_path / "out").method).__module__.endswith(name)


def test_training_flags_reach_the_trainer_and_the_run_resumes(script, tmp_path):
    flags = ["--max_steps", 4, "--save_steps", 2, "--no_logging_nan_inf_filter"]
    with killed_after(3):
        assert script(*flags)[0] == 130
    assert "Pass --resume" in script(*flags)[2]
    with killed_after(2):
        code, _, err = script(*flags, "--resume_from_checkpoint", "True")
    assert code == 0
    assert "checkpoint-2" in err
    (state,) = tmp_path.glob("model.work/**/checkpoints/trainer_state.json")
    assert json.loads(state.read_text())["global_step"] == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--warmup_ratio", "0.1"], "Did you mean '--warmup_steps'?"),
        (["--max_steps", "many"], "invalid int value"),
        (["--fold", "0"], "go together"),
        (["--model", "nobody/no-such-checkpoint"], "no checkpoint folder nobody/no-such-checkpoint"),
        (["--resume_from_checkpoint", "elsewhere"], "not a checkpoint of"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(flags, message, script, tmp_path):
    code, out, err = script(*flags)
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert not list(tmp_path.iterdir())
