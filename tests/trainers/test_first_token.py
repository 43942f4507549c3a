import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from nativelang.trainers.train_cls import keep_first_token

SMALL = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.mark.parametrize(
    ("kind", "computed"), [("bert", 1), ("roberta", 1), ("xlm-roberta", 1), ("distilbert", 9), ("gpt2", 9)]
)
def test_the_last_layer_does_less_and_the_logits_stay(kind, computed):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, pad_token_id=1, initializer_range=0.5, **SMALL)
    model = AutoModelForSequenceClassification.from_config(config).eval()
    ids = torch.randint(2, 50, (3, 9))
    ids[0, 5:] = 1
    inputs = {"input_ids": ids, "attention_mask": ids != 1}
    before = model(**inputs).logits
    keep_first_token(model)
    torch.testing.assert_close(model(**inputs).logits, before)
    assert model.base_model(**inputs).last_hidden_state.shape[1] == computed
