import json

import numpy as np
import pytest
from support.fixtures import write_csv
from support.neural import few_learners, fitted, killed_after, run_script
from transformers import pipeline

from nativelang import InputError
from nativelang.fitting.masked_lm import train_masked_lm
from nativelang.methods.contract import Context
from nativelang.trainers.language_modeling import mask_piece
from nativelang.trainers.options import MaskedLMOptions
from nativelang.trainers.tokenization import TextSplitter


def test_masks_hide_the_share_asked_for_and_spare_the_special_tokens(bert):
    splitter = TextSplitter(bert, 64)
    (piece,) = splitter.split(["it is a good park " * 8]).input_ids
    draws = [mask_piece(piece, splitter, 0.25, (0, draw)) for draw in range(50)]
    assert {len(chosen) for _, chosen in draws} == {10}
    assert {position for _, chosen in draws for position in chosen} == set(range(1, 41))
    hidden = [masked[chosen] == splitter.tokenizer.mask_token_id for masked, chosen in draws]
    assert np.mean(hidden) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("rank", [0, 4])
def test_the_script_learns_from_unlabelled_text_and_feeds_the_classifier(rank, bert, learners, tmp_path):
    data, out = tmp_path / "unlabelled.jsonl", tmp_path / "adapted"
    data.write_text("".join(json.dumps({"text": text}) + "\n" for text in learners["text"][:60]))
    flags = ["--data", data, "--model", bert, "--output_dir", out, "--set", f"lora_rank={rank}"]
    assert run_script("train_mlm", flags) == 0
    loss = json.loads((out / "masked_lm.json").read_text())["held_out_loss"]
    assert loss["after"] < loss["before"] - 0.1
    assert len(pipeline("fill-mask", str(out))("It is a [MASK] park.")) == 5
    assert fitted("classifier", str(out), epochs=0.1).score(["It is good."]).scores.shape == (1, 3)
    assert run_script("train_mlm", flags) == 2
    (out / "model.safetensors").write_bytes((out / "model.safetensors").read_bytes()[:-8] + b"\xff" * 8)
    with pytest.raises(InputError, match="has changed since it was saved"):
        fitted("classifier", str(out), epochs=0.1)


def test_it_reads_the_training_split_and_the_target(bert, tmp_path):
    rows = few_learners().to_list()
    (tmp_path / "corpus").mkdir()
    write_csv(tmp_path / "corpus/train.csv", rows[:10])
    write_csv(tmp_path / "corpus/test.csv", rows[10:16])
    flags = ["--data", tmp_path / "corpus", "--target", write_csv(tmp_path / "target.csv", rows[18:])]
    assert (
        run_script("train_mlm", [*flags, "--model", bert, "--output_dir", tmp_path / "out", "--max_steps", 1])
        == 0
    )
    assert json.loads((tmp_path / "out/masked_lm.json").read_text())["documents"] == 14


def test_a_killed_run_resumes_to_the_same_loss(bert_with_dropout, tmp_path):
    def loss(folder, resume=False):
        options = MaskedLMOptions(model=bert_with_dropout, epochs=2, batch_size=7, validation_share=0.1)
        return train_masked_lm(few_learners(), options, Context(), tmp_path / folder, resume)["after"]

    with pytest.raises(KeyboardInterrupt), killed_after(5):
        loss("killed")
    with killed_after(4):
        resumed = loss("killed", resume=True)
    assert resumed == pytest.approx(loss("whole"), abs=1e-6)


def test_a_causal_checkpoint_is_refused(gpt2, learners_csv, tmp_path, capsys):
    assert (
        run_script("train_mlm", ["--data", learners_csv, "--model", gpt2, "--output_dir", tmp_path / "out"])
        == 2
    )
    assert "wrong kind of model" in capsys.readouterr().err


def test_a_negative_seed_is_refused(bert, learners_csv, tmp_path, capsys):
    assert (
        run_script(
            "train_mlm",
            ["--data", learners_csv, "--model", bert, "--output_dir", tmp_path / "o", "--seed", -1],
        )
        == 2
    )
    assert "The seed cannot be -1" in capsys.readouterr().err
