"""Tiny BERT and GPT-2 checkpoints with random weights, built offline from the texts they will read.

By default they have no dropout, so that runs which should agree can be compared exactly.
"""

from collections import Counter

import torch
from tokenizers import normalizers, pre_tokenizers
from transformers import (
    BertConfig,
    BertForMaskedLM,
    BertTokenizer,
    GPT2Config,
    GPT2LMHeadModel,
    GPT2Tokenizer,
)

from nativelang.trainers.pretrained import save_checkpoint

_LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789.,!?'"


def _common_words(texts, splitter, count):
    words = Counter(word for text in texts for word, _ in splitter.pre_tokenize_str(text))
    return [word for word, _ in words.most_common(count)]


def _numbered(tokens):
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


def tiny_bert(folder, texts=(), width=32, layers=1, positions=64, words=600, dropout=0.0):
    """Write an uncased masked LM. Like the real BERT-tiny, it has no pooler and no length limit set."""
    lowered = map(normalizers.BertNormalizer().normalize_str, texts)
    known = _common_words(lowered, pre_tokenizers.BertPreTokenizer(), words)
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokenizer = BertTokenizer(vocab=_numbered([*special, *_LETTERS, *(f"##{c}" for c in _LETTERS), *known]))
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=2 * width,
        max_position_embeddings=positions,
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=dropout,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    save_checkpoint(BertForMaskedLM(config), tokenizer, folder)
    return str(folder)


def tiny_gpt2(folder, texts=(), width=32, layers=2, positions=64, words=300):
    """Write a causal LM with a byte-level tokenizer. Like the real GPT-2, it has no pad token."""
    known = _common_words(texts, pre_tokenizers.ByteLevel(add_prefix_space=False), words)
    # Each word is merged from left to right. Those after a space go first, so that they stay whole.
    known.sort(key=lambda word: not word.startswith("Ġ"))
    merges = list(dict.fromkeys((word[:end], word[end]) for word in known for end in range(1, len(word))))
    tokens = ["<|endoftext|>", *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    tokenizer = GPT2Tokenizer(vocab=_numbered(tokens), merges=merges)
    config = GPT2Config(
        vocab_size=len(tokenizer),
        n_embd=width,
        n_layer=layers,
        n_head=2,
        n_positions=positions,
        resid_pdrop=0.0,
        embd_pdrop=0.0,
        attn_pdrop=0.0,
        initializer_range=0.1,
        bos_token_id=0,
        eos_token_id=0,
    )
    torch.manual_seed(0)
    save_checkpoint(GPT2LMHeadModel(config), tokenizer, folder)
    return str(folder)
