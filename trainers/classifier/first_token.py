"""BERT's kind of head reads only the first token, so most of the last layer's work is for nothing."""

from transformers import PreTrainedModel

_READ_THE_FIRST_TOKEN = ("bert", "roberta", "xlm-roberta")


def keep_first_token(classifier: PreTrainedModel) -> None:
    """Drop the other tokens once the last attention has read them. The logits stay the same."""
    config = classifier.config
    if config.model_type in _READ_THE_FIRST_TOKEN and not config.chunk_size_feed_forward:
        after_attention = classifier.base_model.encoder.layer[-1].attention.output
        after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))
