format_version: 3
title: Steinbakken, experiment 3, the stacks on Reddit
source: Steinbakken (2019)
notes:
  - The users and chunks are our own seeded sample, so they differ from the thesis's.
  - A leak-free meta-classifier learns from five inner folds of authors, so each member is trained six times.
  - All the stacks that have a member share one training of it.
metrics: [accuracy]

defaults:
  typography: kept
  data: {keep_all_words: true}
  pool_corpora: true
  method: stack
  options: {held_out: in-sample, validation_share: 0, balanced: false, min_writers: 1, meta: mlp}
  leak_free:
    options: {held_out: folds}

columns:
  - name: Reddit in-domain
    train: {corpus: reddit-l2, protocol: in-domain}
  - name: Reddit out-of-domain
    train: {corpus: reddit-l2, protocol: out-of-domain}

rows:
  - name: MLPs
    options:
      members: [thesis-mlp]
    published: {Reddit in-domain: .765, Reddit out-of-domain: .452}

  - name: MLPs and BERT
    options:
      members:
        - thesis-mlp
        - >-
          classifier model=google-bert/bert-base-uncased max_tokens=512 learning_rate=3e-5 epochs=5
          batch_size=16 warmup=0.1 class_weights=false validation_share=0 patience=0 input=raw
    published: {Reddit in-domain: .818, Reddit out-of-domain: .529}
